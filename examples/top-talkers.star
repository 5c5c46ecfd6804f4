#!/usr/bin/env madsh
# Lists the ten adapter ports that send the most, measured over some seconds
# (default 1). It resets nothing, and exits 1 if a port's rate is unknown.

seconds = float(args[0]) if args else 1
ports = counters(fabric = True, only = "PortXmitData", watch = "%fs" % seconds, count = 1, check = False)
partial = failed(ports)
if partial:
    notice("the list is partial: " + ports.error)
    ports = ports.partial or []

rows = []
for p in ports:
    if p.type != "adapter":
        continue
    if p.xmit_bytes_per_second == None:
        notice("the list is partial: %s (LID %d) has no rate, as its counter is saturated or was reset" % (p.name, p.lid))
        partial = True
    else:
        rows.append([p.name, p.lid, round(p.xmit_bytes_per_second / 1e6)])

table(sorted(rows, key = lambda row: -row[2])[:10], ["NODE", "LID", "MB/s"])
exit(1 if partial else 0)
