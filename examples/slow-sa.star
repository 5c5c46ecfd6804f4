#!/usr/bin/env madsh
# Reads a capture, and lists which hosts asked the SA for what, how long they
# waited at worst, and how often no answer came. Argument: the capture.

assert(args, "give a capture file")

seen = {}
for frame in decode(args[0], filter = "class == SA && (response || unanswered && !cutoff)"):
    if not frame.method.endswith("Resp"):
        count, worst, lost = seen.get((frame.slid, frame.attr), (0, 0, 0))
        seen[(frame.slid, frame.attr)] = (count, worst, lost + 1)
    elif frame.get("request"):
        count, worst, lost = seen.get((frame.dlid, frame.attr), (0, 0, 0))
        seen[(frame.dlid, frame.attr)] = (count + 1, max(worst, frame.latency_us), lost)

table([
    [lid, attr, count, round(worst / 1000, 3) if count else None, lost]
    for (lid, attr), (count, worst, lost) in sorted(seen.items(), key = lambda entry: -entry[1][0] - entry[1][2])
], ["LID", "ATTRIBUTE", "ANSWERS", "WORST ms", "UNANSWERED"])
