#!/usr/bin/env madsh
# Lists the pairs of adapter ports whose path is missing, or slower or of a smaller
# MTU than most. Exits 3 if there is one, and 1 if the audit or its list is partial.
#
# Switches route by destination, so ports on one switch with the same link and the
# same P_Keys have the same paths, and the SA is asked for one port of each such
# group. If a QoS policy singles ports out, give the argument "each" to ask for all.

assert(list(args) in [[], ["each"]], 'the only argument is "each"')

NO_PATH = ("no path", None)
gaps = []

def most_common(counts, part):
    totals = {}
    for outcome, count in counts.items():
        if outcome != NO_PATH:
            totals[outcome[part]] = totals.get(outcome[part], 0) + count
    return max(sorted(totals), key = totals.get)

def amount(words):
    return float(words.split(" ")[0])

def cabled_ports():
    nodes = discover(check = False)
    if failed(nodes):
        gaps.append(nodes.error)
        nodes = nodes.partial or []
    return [p for node in nodes if node.type == "adapter" for p in node.ports if p.peer_name]

def group_of(lid):
    p = by_lid.get(lid)
    if args or not p or p.peer_type != "switch":
        return lid
    blocks = smp.get("P_KeyTable", lid, check = False)
    if failed(blocks):
        return lid
    return (p.peer_node_guid, p.state, p.width, p.speed, p.mtu, tuple([key for b in blocks for key in b.P_Key if key]))

def paths_from(lid):
    start = time.now()
    paths = sa.table("PathRecord", SLID = lid, NumbPath = 1, check = False)
    sleep((time.now() - start).seconds)  # the SA has at least half of its time for others
    return paths

# The SA lists only the ports that share a partition with this one. A discovery finds them all.
hosts = {n.LID: n.NodeString for n in sa.table("NodeRecord", NodeType = "CA")}
ports = cabled_ports()
by_lid = {p.lid: p for p in ports if p.lid in hosts}
if len(by_lid) < len(ports):
    gaps.append("%d of %d adapter ports have no LID of their own, or the SA hides them: run this on a full member of every partition" %
                (len(ports) - len(by_lid), len(ports)))

lids = sorted(hosts)
groups = {}
for lid, group in zip(lids, pmap(group_of, lids)):
    groups.setdefault(group, []).append(lid)

# Of each outcome, every pair is counted, and no more than this are kept.
most_listed = max(1000, 10 * len(lids))
counts, listed = {}, {}
failures = 0
for members in groups.values():
    paths = paths_from(members[0])
    if failed(paths):
        gaps.append("no paths from %s: %s" % (hosts[members[0]], paths.error))
        failures += 1
        if failures == 3:
            gaps.append("the SA is not asked again")
            break
        continue
    outcomes = {p.DLID: (p.meaning.Rate, p.meaning.MTU) for p in paths}
    sources = []
    for b in lids:
        if sources:
            outcome = outcomes.get(b, NO_PATH)
            counts[outcome] = counts.get(outcome, 0) + len(sources)
            pairs = listed.setdefault(outcome, [])
            if len(pairs) < most_listed:
                pairs.extend([(a, b) for a in sources])
        if b in members:
            sources.append(b)

def finish(status):
    for gap in gaps:
        notice("the audit is partial: " + gap)
    exit(1 if gaps else status)

if not [outcome for outcome in counts if outcome != NO_PATH]:
    gaps.append("the SA gave no path between two adapter ports")
    finish(1)

rate, mtu = most_common(counts, 0), most_common(counts, 1)
poor = [o for o in counts if o == NO_PATH or amount(o[0]) < amount(rate) or amount(o[1]) < amount(mtu)]
rows = sorted([(a, b) + outcome for outcome in poor for a, b in listed[outcome]])
table([["%s (%d)" % (hosts[a], a), "%s (%d)" % (hosts[b], b), r, m] for a, b, r, m in rows], ["FROM", "TO", "RATE", "MTU"])

below = sum([counts[outcome] for outcome in poor])
notice("%d of %d paths are below the usual %s and %s" % (below, sum(counts.values()), rate, mtu))
if len(groups) < len(lids):
    notice("the SA was asked for the paths of %d of %d ports; each other has the switch, link and P_Keys of one of those" %
           (len(groups), len(lids)))
if len(rows) < below:
    gaps.append("only %d of those paths are listed" % len(rows))
finish(3 if below else 0)
