#!/usr/bin/env madsh
# Serves a fabric whose switch misbehaves, to test a subnet manager:
#   madsh --demo=no-sm --allow-write examples/bad-switch.star fixture &
#   IBSIM_SOCKNAME=fixture ibsim-run opensm -f opensm.log

override("switch", "NodeDescription", {"NodeString": "bad switch"})
override("switch", "SwitchInfo", delay = 0.05)
override("switch", "PortInfo", False, method = "Get", port = 4, times = 1)  # silence
override("switch", "LinearForwardingTable", 0x1c, method = "Set", times = 2)  # invalid field
serve(args[0] if args else "fixture")
