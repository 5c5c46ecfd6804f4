package analysis

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"madsh/decode"
)

type found struct {
	Kind, Summary, Cause string
	Count                int
	Frames               []int
	CauseFrames          []int `json:"cause_frames"`
	Symptoms             []string
}

// choose gives a scene's faulty value, or the nearby one that is healthy.
func choose[T any](isFaulty bool, faulty, healthy T) T {
	if isFaulty {
		return faulty
	}
	return healthy
}

const broadcast = "MGID=ff12:401b:ffff::ffff:ffff"

func (s *scene) portInfo(lid decode.LID, settings ...string) {
	s.exchange(hostA, lid, s.mad(decode.ClassSMP, decode.MethodGet, "PortInfo"), 0, append([]string{
		"LID=" + lid.String(), "CapabilityMask=0x48", "PortState=Active", "LinkWidthActive=4X", "LinkSpeedActive=QDR", "MTUCap=4096", "MasterSMLID=3",
	}, settings...)...)
}

func (s *scene) path(to int, mtu, rate string) {
	s.exchange(hostA, sm, s.pathQuery("SLID=22", fmt.Sprint("DLID=", to)), 0, fmt.Sprintf("DGID=fe80::%d", to), "MTU="+mtu, "Rate="+rate)
}

func (s *scene) counters(method decode.Method, settings ...string) {
	s.exchange(hostA, hostB, s.mad(decode.ClassPMA, method, "PortCounters", "PortSelect=1"), 0, settings...)
}

func (s *scene) smInfo(lid decode.LID, state string) {
	s.exchange(hostA, lid, s.mad(decode.ClassSMP, decode.MethodGet, "SMInfo"), 0, "GUID="+lid.String(), "SMState="+state)
}

type faultScene struct {
	name  string
	kind  kind
	frame int
	words string
	write func(s *scene, isFaulty bool)
}

// scenes each give one finding if they are faulty, and none if they are not.
var scenes = []faultScene{
	{"no such path", kindError, 2, "no records (status 0x0300)", func(s *scene, bad bool) {
		s.exchange(hostA, sm, s.pathQuery("DLID=99"), choose(bad, decode.StatusNoRecords, 0))
	}},
	{"a redirect is no error", kindError, 2, "no such port or block", func(s *scene, bad bool) {
		s.exchange(hostA, hostB, s.mad(decode.ClassPMA, decode.MethodGet, "PortCounters"), choose(bad, decode.StatusInvalidField, decode.StatusRedirect))
	}},
	{"a vendor's attribute may be probed", kindError, 2, "does not implement", func(s *scene, bad bool) {
		s.exchange(sm, hostB, decode.NewMAD(decode.ClassSMP, decode.MethodGet, choose[decode.AttrID](bad, 0x12, 0xff90), 0), decode.StatusUnsupportedAttribute)
	}},
	{"an empty table of paths", kindError, 2, "has no path", func(s *scene, bad bool) {
		s.exchange(hostA, sm, s.mad(decode.ClassSA, decode.MethodGetTable, choose(bad, "PathRecord", "LinkRecord"), choose(bad, "DLID=99", "ToLID=99")), 0)
	}},
	{"the wrong attribute", kindAgent, 2, "answered SMP Get NodeInfo with NodeDescription", func(s *scene, bad bool) {
		request := s.mad(decode.ClassSMP, decode.MethodGet, "NodeInfo")
		reply := request.Reply(0)
		reply[17] = choose[byte](bad, 0x10, 0x11)
		s.send(hostA, hostB, request)
		s.send(hostB, hostA, reply)
	}},
	{"silence, or only the capture's end", kindUnanswered, 1, "LID 3 did not answer SA Get PathRecord (DLID 24)", func(s *scene, bad bool) {
		if s.send(hostA, sm, s.pathQuery("DLID=24")); bad {
			s.goOn()
		}
	}},
	{"an answer to another host with the same TID", kindUnanswered, 1, "from LID 22", func(s *scene, bad bool) {
		request := s.pathQuery("DLID=9")
		s.send(hostA, sm, request)
		if s.exchange(hostB, sm, request, 0); !bad {
			s.send(sm, hostA, request.Reply(0))
		}
		s.goOn()
	}},
	{"tries under new TIDs at the capture's end", kindUnanswered, 1, "did not answer 3 SA requests", func(s *scene, bad bool) {
		for i := range 3 {
			s.send(hostA, sm, s.pathQuery(fmt.Sprint("DLID=", choose(bad, 9, i))))
		}
	}},
	{"an SM that stops", kindUnanswered, 3, "its last answer is frame 2", func(s *scene, bad bool) {
		s.exchange(hostA, sm, s.pathQuery(), 0)
		request := s.pathQuery("DLID=9")
		if s.send(hostA, sm, request); !bad {
			s.send(sm, hostA, request.Reply(0))
		}
		s.wait(2 * time.Minute)
		s.goOn()
	}},
	{"retries", kindRetries, 1, "5 retries of 1 SA request", func(s *scene, bad bool) {
		request := s.pathQuery("DLID=24")
		for range choose(bad, 5, 1) {
			s.send(hostA, sm, request)
			s.wait(time.Second)
		}
		s.exchange(hostA, sm, request, 0)
	}},
	{"one question over and over", kindQueryStorm, 1, "the same SA Get PathRecord (DLID 24) over and over, up to 60 times", func(s *scene, bad bool) {
		for range 60 {
			s.exchange(hostA, sm, s.pathQuery("DLID=24"), 0)
			s.wait(choose(bad, 0, 100*time.Millisecond))
		}
	}},
	{"one busy requester", kindQueryStorm, 1, "up to 300 queries in a second", func(s *scene, bad bool) {
		for i := range 300 {
			s.exchange(hostA, sm, s.pathQuery(fmt.Sprint("DLID=", i)), 0)
			s.wait(choose(bad, 0, 10*time.Millisecond))
		}
	}},
	{"many requesters", kindQueryStorm, 1, "from many nodes", func(s *scene, bad bool) {
		for i := range decode.LID(2100) {
			s.exchange(100+i, sm, s.pathQuery("DLID=24"), 0)
			s.wait(choose(bad, 0, time.Millisecond))
		}
	}},
	{"busy", kindBusy, 2, "the SA at LID 3 turned away 1 request from LID 22: busy", func(s *scene, bad bool) {
		s.exchange(hostA, sm, s.pathQuery(), choose(bad, decode.StatusBusy, 0))
	}},
	{"slow", kindSlow, 2, "taking up to 900 ms", func(s *scene, bad bool) {
		request := s.pathQuery()
		s.send(hostA, sm, request)
		s.wait(choose(bad, 900*time.Millisecond, 50*time.Millisecond))
		s.send(sm, hostA, request.Reply(0))
	}},
	{"an aborted table", kindTable, 3, "its receiver aborted it in frame 4", func(s *scene, bad bool) {
		request, segments := s.table(9)
		s.send(hostA, sm, request)
		s.send(sm, hostA, segments[0])
		s.send(sm, hostA, segments[1])
		control := slices.Clone(request)
		control.SetRMPP(decode.RMPP{Version: 1, Active: true, Type: choose(bad, decode.RMPPAbort, decode.RMPPAck), Segment: 2})
		if s.send(hostA, sm, control); !bad {
			s.send(sm, hostA, segments[2])
		}
		s.goOn()
	}},
	{"a table that stalls, or only the capture's end", kindTable, 2, "is not whole", func(s *scene, bad bool) {
		request, segments := s.table(9)
		s.send(hostA, sm, request)
		if s.send(sm, hostA, segments[0]); bad {
			s.goOn()
		}
	}},
	{"a slow port's join", kindJoin, 6, "the group's rate is 40 Gb/s (frame 2), and LID 24 runs at only 10 (frame 4)", func(s *scene, bad bool) {
		s.exchange(hostA, sm, s.mad(decode.ClassSA, decode.MethodSet, "MCMemberRecord", broadcast, "JoinState=1"), 0, "Rate=40", "MTU=2048")
		s.portInfo(hostB, "LinkWidthActive=1X")
		s.exchange(hostB, sm, s.mad(decode.ClassSA, decode.MethodSet, "MCMemberRecord", broadcast, "JoinState=1"), choose(bad, decode.StatusRequestInvalid, 0))
	}},
	{"a join with nothing else known", kindJoin, 2, "request invalid (status 0x0200) not shown. Possible: the port's rate or MTU is below the group's", func(s *scene, bad bool) {
		s.exchange(hostB, sm, s.mad(decode.ClassSA, decode.MethodSet, "MCMemberRecord", broadcast, "JoinState=1"), choose(bad, decode.StatusRequestInvalid, 0))
	}},
	{"rejected", kindRejected, 2, "to TCP port 4420 from LID 22: reason 28 (consumer defined)", func(s *scene, bad bool) {
		request := s.cm("REQ", nil, "LocalCommID=1", "ServiceID=TCP port 4420")
		if !bad {
			s.connect(hostA, hostB, "1", "2")
			return
		}
		s.send(hostA, hostB, request)
		s.send(hostB, hostA, s.cm("REJ", request, "RemoteCommID=1", "Reason=28"))
	}},
	{"no datagram service", kindRejected, 2, "unsupported service ID", func(s *scene, bad bool) {
		request := s.cm("SIDR_REQ", nil)
		s.send(hostA, hostB, request)
		s.send(hostB, hostA, s.cm("SIDR_REP", request, choose(bad, "Status=1", "Status=0")))
	}},
	{"no REP, though an MRA excuses it", kindHalfMade, 1, "sent neither REP nor REJ", func(s *scene, bad bool) {
		request := s.cm("REQ", nil, "LocalCommID=1")
		if s.send(hostA, hostB, request); !bad {
			s.send(hostB, hostA, s.cm("MRA", request, "RemoteCommID=1"))
		}
		s.goOn()
	}},
	{"no RTU, or only the capture's end", kindHalfMade, 2, "never confirmed with an RTU", func(s *scene, bad bool) {
		s.connect(hostA, hostB, "1", "2")
		if s.packets = s.packets[:2]; bad {
			s.goOn()
		}
	}},
	{"a DREQ unanswered, unless it crossed another", kindUnanswered, 4, "did not answer CM DREQ", func(s *scene, bad bool) {
		s.connect(hostA, hostB, "1", "2")
		s.send(hostA, hostB, s.cm("DREQ", nil, "LocalCommID=1", "RemoteCommID=2"))
		if other := s.cm("DREQ", nil, "LocalCommID=2", "RemoteCommID=1"); !bad {
			s.send(hostB, hostA, other)
			s.send(hostA, hostB, s.cm("DREP", other, "LocalCommID=1", "RemoteCommID=2"))
		}
		s.goOn()
	}},
	{"a path's MTU", kindLowMTU, 6, "to LID 26 has MTU 1024 bytes, where 2 others have 4096", func(s *scene, bad bool) {
		s.path(24, "4096", "40")
		s.path(25, "4096", "40")
		s.path(26, choose(bad, "1024", "4096"), "40")
	}},
	{"rates compare by speed, and not by code", kindLowRate, 6, "rate 5 Gb/s, where 2 others have 10", func(s *scene, bad bool) {
		s.path(24, "4096", "10")
		s.path(25, "4096", "10")
		s.path(26, "4096", choose(bad, "5", "10"))
	}},
	{"a path below both its ends", kindLowRate, 6, "though both ends can do 40", func(s *scene, bad bool) {
		s.portInfo(hostA)
		s.portInfo(hostB, choose(bad, "LinkWidthActive=4X", "LinkWidthActive=1X"))
		s.path(24, "4096", "10")
	}},
	{"a switch's own port may be slow", kindLowMTU, 4, "MTU 1024", func(s *scene, bad bool) {
		s.path(24, "4096", "40")
		s.path(2, "1024", "40")
		s.exchange(hostA, 2, s.mad(decode.ClassSMP, decode.MethodGet, "NodeInfo"), 0, "PortGUID=2", choose(bad, "NodeType=CA", "NodeType=Switch"))
	}},
	{"a connection's MTU", kindLowMTU, 4, "the connection from LID 22 to LID 25 has MTU 1024", func(s *scene, bad bool) {
		s.connect(hostA, hostB, "1", "2", "PathPacketPayloadMTU=4096")
		s.connect(hostA, 25, "3", "4", "PathPacketPayloadMTU="+choose(bad, "1024", "4096"))
	}},
	{"traps that no sweep follows", kindTrap, 1, "(trap 128), 4 times; the capture does not show which port", func(s *scene, bad bool) {
		for range 4 {
			s.trap(2, choose(bad, "128", "144"))
			s.wait(time.Second)
		}
	}},
	{"a port's errors", kindTrap, 1, "port 7 of LID 2 has too many physical errors", func(s *scene, bad bool) {
		s.trap(2, choose(bad, "129", "66"), choose(bad, "PortError.PORTNO=7", "NoticeCount=0"))
	}},
	{"a trap's reports are not more traps", kindTrap, 1, "went down or came up (trap 128); the capture", func(s *scene, bad bool) {
		for subscriber := range decode.LID(5) {
			s.exchange(sm, 30+subscriber, s.mad(decode.ClassSA, decode.MethodReport, "Notice", "IsGeneric=1", "IssuerLID=2", choose(bad, "TrapNumber=128", "TrapNumber=64")), 0)
		}
	}},
	{"a handover", kindHandover, 1, "at LID 3 told the one at LID 24 to take over", func(s *scene, bad bool) {
		request := s.mad(decode.ClassSMP, choose(bad, decode.MethodSet, decode.MethodGet), "SMInfo")
		request.SetModifier(1)
		s.exchange(sm, hostB, request, 0)
	}},
	{"a new master", kindHandover, 4, "was at LID 3, and now the one at LID 24 says that it is", func(s *scene, bad bool) {
		s.smInfo(sm, "Master")
		s.smInfo(hostB, choose(bad, "Master", "Standby"))
	}},
	{"a port's SM moves", kindHandover, 4, "moved from LID 3 to LID 9", func(s *scene, bad bool) {
		s.portInfo(hostB, choose(bad, "MasterSMLID=3", "MasterSMLID=0"))
		s.portInfo(hostB, "MasterSMLID=9")
	}},
	{"a bad M_Key", kindKey, 1, "LID 2 dropped an SMP from LID 22 that had the wrong M_Key", func(s *scene, bad bool) {
		s.trap(2, choose(bad, "256", "145"), "BadM_Key.LIDADDR=22", "BadM_Key.M_Key=0x1122334455667788")
	}},
	{"violations that grow, and not old ones", kindKey, 4, "P_KeyViolations of LID 24 grew by 3", func(s *scene, bad bool) {
		s.portInfo(hostB, "P_KeyViolations=5")
		s.portInfo(hostB, choose(bad, "P_KeyViolations=8", "P_KeyViolations=5"))
	}},
	{"a reset", kindReset, 3, "LID 22 reset PortCounters of LID 24, port 1", func(s *scene, bad bool) {
		s.counters(decode.MethodGet, "PortXmitPkts=500")
		s.counters(choose(bad, decode.MethodSet, decode.MethodGet), choose(bad, "PortXmitPkts=0", "PortXmitPkts=500"))
		s.counters(decode.MethodGet, choose(bad, "PortXmitPkts=7", "PortXmitPkts=507"))
	}},
	{"somebody else's reset", kindReset, 4, "PortXmitPkts of port 1 of LID 24 fell from 500 to 7", func(s *scene, bad bool) {
		s.counters(decode.MethodGet, "PortXmitPkts=500")
		s.counters(decode.MethodGet, choose(bad, "PortXmitPkts=7", "PortXmitPkts=507"))
	}},
}

func TestFindings(t *testing.T) {
	shown := map[kind]bool{}
	for _, c := range slices.Concat(scenes, fabricScenes) {
		shown[c.kind] = true
		t.Run(c.name, func(t *testing.T) {
			faulty, healthy := newScene(), newScene()
			c.write(faulty, true)
			c.write(healthy, false)
			all := results[found](t, faulty, explain, "")
			if len(all) != 1 || all[0].Kind != c.kind.String() || all[0].Frames[0] != c.frame || !strings.Contains(all[0].Summary+" "+all[0].Cause+" "+list(all[0].Symptoms), c.words) {
				t.Errorf("want %s at frame %d, saying %q; got %+v", c.kind, c.frame, c.words, all)
			}
			if text := faulty.text(t, explain, ""); strings.Contains(text, "1122334455") || strings.Contains(text, "%!") {
				t.Error(text)
			}
			if all := results[found](t, healthy, explain, ""); all != nil {
				t.Errorf("the healthy scene gives %+v", all)
			}
		})
	}
	for k := range kindNotJudged {
		if !shown[k] {
			t.Errorf("no scene shows %s", k)
		}
	}
}

func TestRepeatsAreMerged(t *testing.T) {
	s := newScene()
	for i := range 40 {
		s.exchange(hostA, sm, s.pathQuery(fmt.Sprint("DLID=", i)), decode.StatusNoRecords)
	}
	for lid := range decode.LID(maxFindings + 50) {
		s.send(hostA, 100+lid, s.mad(decode.ClassSMP, decode.MethodGet, "NodeInfo"))
	}
	s.goOn()
	all := results[found](t, s, explain, "")
	if last := all[len(all)-1]; len(all) != maxFindings+2 || all[maxFindings].Count != 50 || last.Count != 40 || !slices.Equal(last.Frames, []int{2, 4, 6, 8, 10, 12, 14, 16}) {
		t.Errorf("%d findings, from %+v to %+v", len(all), all[0], last)
	}
	if text := s.text(t, explain, ""); strings.Count(text, "  cause:") != shownFindings+1 || !strings.Contains(text, "16 and on to 80") {
		t.Error(text)
	}
	same(t, []int{len(results[found](t, s, explain, "lid == 101"))}, 1)
}

// Each of these is what OpenSM or the diags did on ibsim.
func TestCausesDrawOnTheRestOfTheCapture(t *testing.T) {
	for words, write := range map[string]func(*scene){
		"a query storm starts at frame 2": func(s *scene) {
			s.send(hostB, sm, s.pathQuery("DLID=22"))
			for range stormOfOneRequest {
				s.exchange(hostA, sm, s.pathQuery("DLID=24"), 0)
			}
		},
		"near the requester": func(s *scene) {
			for lid := range decode.LID(manySlowPeers) {
				request := s.mad(decode.ClassSMP, decode.MethodGet, "NodeInfo")
				s.send(hostA, 100+lid, request)
				s.wait(slowAnswer)
				s.send(100+lid, hostA, request.Reply(0))
			}
		},
		"--sm-key": func(s *scene) {
			s.exchange(hostA, sm, s.mad(decode.ClassSA, decode.MethodGetTable, "P_KeyTableRecord"), decode.StatusRequestInvalid)
		},
		"own adapter": func(s *scene) { s.send(decode.PermissiveLID, decode.PermissiveLID, s.directed()) },
	} {
		s := newScene()
		write(s)
		s.goOn()
		if all := results[found](t, s, explain, ""); len(all) == 0 || !strings.Contains(all[len(all)-1].Cause, words) {
			t.Errorf("want %q in the last of %+v", words, all)
		}
	}
}

func (s *scene) directed(route ...uint8) decode.MAD {
	m := s.mad(decode.ClassSMP, decode.MethodGet, "NodeDescription")
	m.SetRoute(route)
	return m
}

func TestOneRouteFromTwoPortsIsTwoPeers(t *testing.T) {
	s := newScene()
	for _, port := range []string{"mlx5_0/1", "mlx5_1/1"} {
		s.exchange(decode.PermissiveLID, decode.PermissiveLID, s.directed(1), 0, "NodeString=beyond "+port)
		s.send(decode.PermissiveLID, decode.PermissiveLID, s.directed(1))
		sent := s.packets[len(s.packets)-3:]
		sent[0].Port, sent[1].Port, sent[2].Port = port, port+" inbound", port
	}
	s.goOn()
	all := results[found](t, s, explain, "")
	if len(all) != 2 || !strings.Contains(all[0].Summary, "beyond mlx5_0/1") || !strings.Contains(all[1].Summary, "beyond mlx5_1/1") {
		t.Errorf("%+v", all)
	}
}
