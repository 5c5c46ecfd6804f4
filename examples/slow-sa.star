#!/usr/bin/env madsh
# Reads a capture, and lists which hosts asked the SA for what, how long they
# waited at worst, and how often no answer came. Argument: the capture.

assert(args, "give a capture file")

seen = {}
for t in transactions(args[0], filter = "class == SA"):
    if t.outcome not in ["answered", "refused", "unanswered"]:
        continue
    key = (int(t["from"]) if t["from"].isdigit() else t["from"], t.attr)
    count, worst, lost = seen.get(key, (0, 0, 0))
    if t.outcome == "unanswered":
        seen[key] = (count, worst, lost + 1)
    else:
        seen[key] = (count + 1, max(worst, t.latency_us or 0), lost)

table([
    [lid, attr, count, round(worst / 1000, 3) if count else None, lost]
    for (lid, attr), (count, worst, lost) in sorted(seen.items(), key = lambda entry: -entry[1][0] - entry[1][2])
], ["LID", "ATTRIBUTE", "ANSWERS", "WORST ms", "UNANSWERED"])
