#!/usr/bin/env madsh
# Compares the fabric's cables with a plan, whose lines are: node, port, node, port, and any remarks.
# With no plan, it prints the cables as one. Exits 3 if they differ, and 1 if the check is partial.

gaps = []

def cable(name, port, peer_name, peer_port):
    return tuple(sorted([(plain(name), port), (plain(peer_name), peer_port)]))

def plain(name):
    return name.replace('"', "").strip()

def quoted(name):
    return '"%s"' % name if "," in name or name.startswith("#") else name

def cells_of(line, separator):
    cells = [""]
    for i, part in enumerate(line.split('"')):
        pieces = [part] if i % 2 else part.split(separator)  # the odd parts are inside quotes
        cells[-1] += pieces[0]
        cells += pieces[1:]
    return [cell.strip() for cell in cells if cell.strip()]

def read_cable(line):
    # A switch's name may hold a semicolon, as in MF0;leaf-1:MQM8700/U1, so each separator is tried alone.
    for separator in ["\t", ",", ";"]:
        cells = cells_of(line, separator)
        peer_port = cells[3].split("#")[0].strip() if len(cells) >= 4 else ""
        if peer_port.isdigit() and cells[1].isdigit():
            return cable(cells[0], int(cells[1]), cells[2], int(peer_port))
    return None

def read_plan(file):
    plan = []
    for number, line in enumerate(read_text(file).replace("\u00a0", " ").split("\n"), 1):
        if not line.strip(' \t,;"') or line.strip().startswith("#"):
            continue
        found = read_cable(line)
        if found:
            plan.append(found)
        else:
            notice("%s:%d is not node, port, node, port, and is left out" % (file, number))
            if plan:  # before the first cable, it is a heading
                gaps.append("line %d of the plan was not checked" % number)
    if not plan:
        fail("%s has no line of the form: node, port, node, port" % file)
    return set(plan)

cables = links()
actual = set([cable(l.name, l.port, l.peer_name, l.peer_port) for l in cables])
if not args:
    for a, b in sorted(actual):
        print(quoted(a[0]), a[1], quoted(b[0]), b[1], sep = ", ")
    exit()

guids = {}
for l in cables:
    guids.setdefault(plain(l.name), set()).add(l.node_guid)
    guids.setdefault(plain(l.peer_name), set()).add(l.peer_node_guid)
for name, nodes in sorted(guids.items()):
    if len(nodes) > 1:
        gaps.append("%d nodes are named %s, so a swap between them is not seen: --node-name-map names them" % (len(nodes), name))

planned = read_plan(args[0])
rows = [["missing", a[0], a[1], b[0], b[1]] for a, b in sorted(planned - actual)]
rows += [["unplanned", a[0], a[1], b[0], b[1]] for a, b in sorted(actual - planned)]
table(rows, ["CABLE", "NODE", "PORT", "PEER", "PEER PORT"])
notice("%d of %d planned cables are in place" % (len(planned & actual), len(planned)))
for gap in gaps:
    notice("the check is partial: " + gap)
exit(1 if gaps else 3 if rows else 0)
