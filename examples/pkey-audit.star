#!/usr/bin/env madsh
# Reads every adapter port's P_Key table from the port itself, and lists each
# partition's members. With a P_Key as its argument, it lists the ports that
# lack it instead, and exits 3 if any does. It exits 1 if a port was not read.

FULL_MEMBER = 0x8000
gaps = []

# The SA would list only the ports that share a partition with this one. SMPs reach them all.
nodes = discover(check = False)
if failed(nodes):
    gaps.append(nodes.error)
    nodes = nodes.partial or []
ports = [struct(name = n.name, lid = p.lid) for n in nodes if n.type == "adapter" for p in n.ports if p.peer_name]

owners = {}
for lid in [p.lid for p in ports] + [n.lid for n in nodes if n.type == "switch"]:
    owners[lid] = owners.get(lid, 0) + 1

def keys_of(p):
    """Returns a port's P_Keys, and why there are none if it was not read."""
    if not p.lid or owners[p.lid] > 1:
        return None, "it has no LID of its own"
    blocks = smp.get("P_KeyTable", p.lid, check = False)
    if failed(blocks):
        return None, blocks.error
    return [key for block in blocks for key in block.P_Key if key & ~FULL_MEMBER], None

read = []
members = {}
for p, (keys, error) in zip(ports, pmap(keys_of, ports)):
    if error:
        gaps.append("%s: %s" % (p.name, error))
        continue
    read.append(p)

    # A port can have a key in both forms, and is then a full member.
    for key in sorted(keys):
        members.setdefault(key & ~FULL_MEMBER, {})[p.lid] = bool(key & FULL_MEMBER)

outside = []
if args:
    wanted = members.get(int(args[0], 16) & ~FULL_MEMBER, {})
    outside = [[p.name, p.lid] for p in read if p.lid not in wanted]
    table(outside, ["NOT A MEMBER", "LID"])
else:
    table([
        [hex(key, 4), len([1 for full in lids.values() if full]), len([1 for full in lids.values() if not full])]
        for key, lids in sorted(members.items())
    ], ["PARTITION", "FULL", "LIMITED"])

for gap in gaps:
    notice("the audit is partial: " + gap)
exit(1 if gaps else 3 if outside else 0)
