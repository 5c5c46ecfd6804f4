#!/usr/bin/env madsh
# Plays an SA with 500 made-up nodes, on a port that has no subnet manager:
#   madsh --allow-write examples/fake-sa.star

def respond(request):
    if request.attr == "NodeRecord" and request.method == "GetTable":
        return [{"LID": lid, "NodeString": "node %d" % lid} for lid in range(1, 501)]
    if request.attr == "ServiceRecord" and request.method == "Set":
        return {"ServiceLease": 60}  # the other fields are the request's
    if request.attr == "PathRecord":
        sleep(0.2)
        return 0x0100  # no resources
    return 0x000c  # unsupported

server = answer("SA", ["Get", "Set", "GetTable"], respond)
notice("answering until Ctrl-C")
server.wait()
