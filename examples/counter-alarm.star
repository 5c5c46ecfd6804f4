#!/usr/bin/env madsh
# Watches every cabled switch port, and exits 3 as soon as an error counter
# rises. Arguments: seconds between looks (default 10), and how many looks
# (default: until Ctrl-C). It exits 1 if none rose but some ports were not watched.

ERRORS = ["SymbolErrorCounter", "LinkErrorRecoveryCounter", "LinkDownedCounter", "PortRcvErrors", "PortXmitDiscards"]

interval = float(args[0]) if args else 10
looks = int(args[1]) if len(args) > 1 else -1

gaps = []

def gap(text):
    if text not in gaps:
        gaps.append(text)
        notice("the watch is partial: " + text)

nodes = discover(check = False)
if failed(nodes):
    gap(nodes.error)
    nodes = nodes.partial or []
watched = [(node.name, node.lid, p.port) for node in nodes if node.type == "switch" for p in node.ports if p.peer_name]

def look():
    return pmap(lambda w: pma.get("PortCounters", w[1], port = w[2], check = False), watched)

def rise(old, new):
    return new - old if new >= old else new  # it was reset, and has counted since

last = look()
for (name, _, number), now in zip(watched, last):
    if not now:
        gap("the counters of %s cannot all be read" % name)
        continue
    for counter in ERRORS:
        if now.meaning[counter] == "saturated":
            notice("%s port %d: %s is saturated, and cannot rise" % (name, number, counter))

while looks != 0:
    looks -= 1
    sleep(interval)
    alarms = []
    current = look()
    for (name, _, number), old, new in zip(watched, last, current):
        if old and not new:
            alarms.append([name, number, "stopped answering", None])
        elif old:
            alarms += [[name, number, c, rise(old[c], new[c])] for c in ERRORS if rise(old[c], new[c])]
    if alarms:
        table(alarms, ["SWITCH", "PORT", "WHAT", "RISE"])
        exit(3)
    last = current

print("no error counter rose on %d ports" % len([now for now in last if now]))
exit(1 if gaps else 0)
