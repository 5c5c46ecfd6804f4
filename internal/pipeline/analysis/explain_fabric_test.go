package analysis

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/model/names"
	"madsh/internal/pipeline"
	"madsh/internal/render"
	"madsh/internal/test/testenv"
)

// The small fabric: the SM runs on the switch "top" (LID 1), whose ports 1 and 2 lead to those of "leaf" (LID 2),
// whose ports 3 and 4 lead to "host3" and "host4" (LIDs 13 and 14).

func (s *scene) routed(method decode.Method, attribute string, modifier uint32, route ...uint8) decode.MAD {
	m := s.mad(decode.ClassSMP, method, attribute)
	m.SetRoute(route)
	m.SetModifier(modifier)
	return m
}

func (s *scene) ask(m decode.MAD, answer ...string) {
	s.exchange(decode.PermissiveLID, decode.PermissiveLID, m, 0, answer...)
}

func (s *scene) lose(m decode.MAD) { s.send(decode.PermissiveLID, decode.PermissiveLID, m) }

func (s *scene) node(name, kind string, lid, ports, entry int, route ...uint8) {
	s.ask(s.routed(decode.MethodGet, "NodeInfo", 0, route...), "NodeType="+kind, fmt.Sprint("NumPorts=", ports),
		fmt.Sprint("NodeGUID=", lid), fmt.Sprint("PortGUID=", lid), fmt.Sprint("LocalPortNum=", entry))
	s.ask(s.routed(decode.MethodGet, "NodeDescription", 0, route...), "NodeString="+name)
	s.ask(s.routed(decode.MethodGet, "PortInfo", 0, route...), fmt.Sprint("LID=", lid), "PortState=Active",
		"PortPhysicalState=LinkUp", "CapabilityMask=0x4a")
}

// port reads a switch's port, in the state Active, Initialize, Polling or Disabled.
func (s *scene) port(number uint32, state string, route ...uint8) {
	settings := []string{"PortState=Down", "PortPhysicalState=" + state}
	if state == "Active" || state == "Initialize" {
		settings = []string{"PortState=" + state, "PortPhysicalState=LinkUp"}
	}
	s.ask(s.routed(decode.MethodGet, "PortInfo", number, route...), settings...)
}

// sweep is frames 1 to 42.
func (s *scene) sweep() {
	s.node("top", "Switch", 1, 2, 0)
	s.port(1, "Active")
	s.port(2, "Active")
	s.node("leaf", "Switch", 2, 4, 2, 2)
	s.node("leaf", "Switch", 2, 4, 1, 1)
	s.port(3, "Active", 1)
	s.port(4, "Active", 1)
	s.node("host3", "CA", 13, 1, 1, 1, 3)
	s.node("host4", "CA", 14, 1, 1, 1, 4)
	s.port(1, "Active", 1)
	s.port(2, "Active", 1)
}

func (s *scene) linkTrap(lid decode.LID) { s.trap(lid, "128", "LinkStateChange.LIDADDR="+lid.String()) }

func (s *scene) handOver(from, to decode.LID) {
	request := s.mad(decode.ClassSMP, decode.MethodSet, "SMInfo", "GUID="+from.String(), "SMState=Master")
	request.SetModifier(1)
	s.exchange(from, to, request, 0, "GUID="+to.String(), "SMState=Standby", "Priority=9")
}

func (s *scene) nodeAt(lid decode.LID, guid int) {
	s.exchange(hostA, lid, s.mad(decode.ClassSMP, decode.MethodGet, "NodeInfo"), 0,
		"NodeType=CA", "NumPorts=1", "LocalPortNum=1", fmt.Sprint("NodeGUID=", guid), fmt.Sprint("PortGUID=", guid))
}

var fabricScenes = []faultScene{
	{"one link, again and again", kindFlapping, 46, "port 3 of LID 2 (leaf), to host3, went down 3 times; up again", func(s *scene, bad bool) {
		s.sweep()
		for range choose(bad, 3, 0) {
			s.linkTrap(2)
			s.port(3, "Polling", 1)
			s.linkTrap(2)
			s.port(3, "Active", 1)
			s.node("host3", "CA", 13, 1, 1, 1, 3)
		}
		s.sweep()
	}},
	{"two hosts, once each", kindLinkDown, 44, "ports 3 and 4 of LID 2 (leaf), to host3 and host4, each went down once", func(s *scene, bad bool) {
		s.sweep()
		s.port(3, choose(bad, "Polling", "Active"), 1)
		s.port(4, choose(bad, "Polling", "Active"), 1)
	}},
	{"a port is disabled", kindLinkDown, 44, "the port was disabled (frame 44)", func(s *scene, bad bool) {
		s.sweep()
		s.port(3, choose(bad, "Disabled", "Active"), 1)
	}},
	{"what a lost host leaves undone", kindLinkDown, 47, "1 Report that a port left (frame 48), 2 unanswered requests (frames 43, 50), 1 query for a path", func(s *scene, bad bool) {
		if s.sweep(); !bad {
			return
		}
		s.lose(s.routed(decode.MethodGet, "NodeInfo", 0, 1, 3))
		s.linkTrap(2)
		s.port(3, "Polling", 1)
		s.exchange(1, 14, s.mad(decode.ClassSA, decode.MethodReport, "Notice", "IsGeneric=1", "IssuerLID=1", "TrapNumber=65", "GIDEvent.GIDADDR=fe80::d"), 0)
		s.send(14, 13, s.mad(decode.ClassPMA, decode.MethodGet, "PortCounters"))
		s.exchange(14, 1, s.pathQuery("DLID=13"), decode.StatusNoRecords)
		s.goOn()
	}},
	{"a dead switch", kindSwitchLost, 47, "the switch LID 2 (leaf) went out of reach: the links from top port 1 and top port 2 went down, which cut off 2 nodes (host3 and host4)", func(s *scene, bad bool) {
		if s.sweep(); bad {
			s.linkTrap(1)
			s.lose(s.routed(decode.MethodGet, "SwitchInfo", 0, 1))
			s.port(1, "Polling")
			s.port(2, "Polling")
		}
		s.goOn()
	}},
	{"a switch restarts between two sweeps", kindSwitchLost, 44, "LID 2 (leaf) went out of reach: the links from", func(s *scene, bad bool) {
		s.sweep()
		state := choose(bad, "Initialize", "Active")
		s.port(1, state)
		s.port(2, state)
		s.port(3, state, 1)
		s.port(4, state, 1)
	}},
	{"a hung switch", kindSwitchLost, 43, "(leaf) stopped answering after frame 42, by 2 of its links; it serves 2 nodes", func(s *scene, bad bool) {
		if s.sweep(); bad {
			s.lose(s.routed(decode.MethodGet, "NodeInfo", 0, 1))
			s.lose(s.routed(decode.MethodGet, "NodeInfo", 0, 2))
			s.lose(s.routed(decode.MethodGet, "NodeInfo", 0, 1, 3))
		}
		s.goOn()
	}},
	{"OpenSM starts again", kindRestart, 45, "the subnet manager at LID 1 (top) restarted", func(s *scene, bad bool) {
		s.sweep()
		s.ask(s.routed(decode.MethodGet, "SMInfo", 0), "GUID=1", "SMState=Master")
		s.tid = choose[decode.TID](bad, 0x1233, 0x2233)
		s.sweep()
	}},
	{"a handover that works", kindHandover, 5, "handed the fabric over to the one at LID 24 the other has the higher priority, 9 against 0 (frames 4 and 5)", func(s *scene, bad bool) {
		s.smInfo(sm, "Master")
		s.exchange(hostA, hostB, s.mad(decode.ClassSMP, decode.MethodGet, "SMInfo"), 0, "GUID=24", "SMState=Standby", "Priority=9")
		if bad {
			s.handOver(sm, hostB)
			s.smInfo(sm, "Standby")
			s.smInfo(hostB, "Standby")
			s.wait(2 * time.Second)
			s.smInfo(hostB, "Master")
			s.smInfo(sm, "Standby")
		}
	}},
	{"a handover that fails", kindNoMaster, 3, "both went to Standby, and there is no master", func(s *scene, bad bool) {
		if s.smInfo(sm, "Master"); bad {
			s.handOver(sm, hostB)
			s.wait(2 * time.Second)
			s.smInfo(sm, "Standby")
		}
		s.smInfo(hostB, "Standby")
	}},
	{"a master stops", kindNoMaster, 4, "stopped, and the capture shows none taking over", func(s *scene, bad bool) {
		s.smInfo(sm, "Master")
		s.portInfo(sm, choose(bad, "CapabilityMask=0x48", "CapabilityMask=0x4a"))
	}},
	{"polls of a dead master", kindHandover, 5, "LID 3 stopped answering, and the one at LID 24 took over", func(s *scene, bad bool) {
		if s.smInfo(sm, "Master"); bad {
			s.send(hostB, sm, s.mad(decode.ClassSMP, decode.MethodGet, "SMInfo"))
			s.smInfo(hostB, "Master")
		}
		s.goOn()
	}},
	{"two masters", kindTwoMasters, 2, "LID 3 and LID 24 were both the master", func(s *scene, bad bool) {
		s.smInfo(sm, "Master")
		s.smInfo(hostB, choose(bad, "Master", "Standby"))
		s.smInfo(sm, "Master")
	}},
	{"two masters, unless in two subnets", kindTwoMasters, 2, "both the master", func(s *scene, bad bool) {
		s.smInfo(sm, "Master")
		s.smInfo(hostB, "Master")
		s.smInfo(sm, "Master")
		s.packets[2].Port = choose(bad, "", "other")
		s.packets[3].Port = s.packets[2].Port
	}},
	{"errors that rise, and not old ones or traffic", kindErrors, 2, "port 1 of LID 24: SymbolErrorCounter by 4", func(s *scene, bad bool) {
		s.counters(decode.MethodGet, "SymbolErrorCounter=5")
		s.counters(decode.MethodGet, "PortXmitPkts=9", choose(bad, "SymbolErrorCounter=9", "SymbolErrorCounter=5"))
	}},
	{"a LID with two GUIDs, unless it was given anew", kindDuplicateLID, 2, "LID 24 answered with two GUIDs", func(s *scene, bad bool) {
		if s.nodeAt(hostB, 0x10); !bad {
			s.portInfo(hostB, "LID=25", "PortPhysicalState=LinkUp")
		}
		s.nodeAt(hostB, 0x20)
	}},
}

func TestSilenceBeforeALossIsAnotherFault(t *testing.T) {
	s := newScene()
	s.sweep()
	s.send(14, 13, s.mad(decode.ClassPMA, decode.MethodGet, "PortCounters"))
	s.sweep()
	s.port(3, "Polling", 1)
	s.goOn()
	var kinds []string
	for _, f := range results[found](t, s, explain, "") {
		kinds = append(kinds, f.Kind)
	}
	same(t, kinds, "link-down", "unanswered")
	same(t, []int{len(results[found](t, s, explain, "class == CM"))}, 0)
}

func TestALiveViewTellsALossOnceAndAtOnce(t *testing.T) {
	s := newScene()
	s.sweep()
	s.port(3, "Polling", 1)
	s.port(4, "Active", 1)
	var out bytes.Buffer
	directory := names.New(nil)
	output := render.NewOutput(&out, render.Text, false, directory)
	view := NewExplain(Options{Sink: output, Names: directory, Live: true})
	defer view.Close()
	if err := feed(view, pipeline.Pipeline{Source: s, Names: directory}); err != nil {
		t.Fatal(err)
	}
	early := view.Found
	if view.Finish() != nil || output.Flush() != nil || early != 1 || strings.Count(out.String(), "link-down") != 1 {
		t.Errorf("%d before the end:\n%s", early, &out)
	}
}

func TestFabricFaultsInCaptures(t *testing.T) {
	for file, want := range map[string][]string{
		"sm-bringup.pcapng.gz":         nil,
		"snapshot-balanced.pcapng.gz":  nil,
		"relid.pcap":                   nil,
		"sm-three-hosts-off.pcapng.gz": {"link-down: ports 1, 2 and 3 of LID 3 (leaf2), to node09"},
		"sm-failover.pcapng.gz":        {"(spine-1) stopped, and the one at LID 114 (node-07) took over", "SA Report"},
		"sm-handover-failed.pcapng.gz": {"to leaf-2 port 7", "to node-12", `"cause_frames":[2313,2469,2470]`},
		"errors-rising.pcap":           {"errors-rising: error counters rose on port 1 of LID 5"},
		"dup-lid.pcap":                 {"duplicate-lid: LID 5"},
		"mkey-level1.pcap":             {"the Set in frame 3 had the wrong M_Key"},
	} {
		t.Run(file, func(t *testing.T) {
			source, err := capture.OpenFile(testenv.Data(t, "cases/"+file))
			if err != nil {
				t.Fatal(err)
			}
			var out bytes.Buffer
			run(t, source, &out, render.JSON, explain, "")
			text := strings.ReplaceAll(out.String(), `","summary":"`, ": ")
			lines := strings.Split(text, "\n")
			if len(lines)-1 != len(want) {
				t.Fatal(text)
			}
			for i, words := range want {
				if !strings.Contains(lines[i], words) {
					t.Errorf("want %q in %s", words, lines[i])
				}
			}
		})
	}
}
