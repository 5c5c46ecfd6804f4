package analysis

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"madsh/decode"
)

func withTID(m decode.MAD, tid decode.TID) decode.MAD {
	m.SetTID(tid)
	return m
}

func (s *scene) portCounters(port string) decode.MAD {
	return s.mad(decode.ClassPMA, decode.MethodGet, "PortCounters", "PortSelect="+port)
}

func (s *scene) reject(port string, data ...byte) {
	const privateData = decode.HeaderSize + 84
	request := s.cm("REQ", nil, "LocalCommID=1", "ServiceID=TCP port "+port)
	rej := s.cm("REJ", request, "RemoteCommID=1", "Reason=28")
	copy(rej[privateData:], data)
	s.send(hostA, hostB, request)
	s.send(hostB, hostA, rej)
}

// trapTransfer sends a vendor's data as one RMPP segment with the Trap method.
func (s *scene) trapTransfer(isAcknowledged bool) {
	data := decode.NewMAD(0x40, decode.MethodTrap, 0, 0)
	data.SetRMPP(decode.RMPP{Version: 1, Active: true, Type: decode.RMPPData, First: true, Last: true, Segment: 1, Length: 20})
	s.send(hostA, hostB, data)
	if isAcknowledged {
		ack := slices.Clone(data)
		ack[3] |= 0x80
		ack.SetRMPP(decode.RMPP{Version: 1, Active: true, Type: decode.RMPPAck, Segment: 1, Length: 8})
		s.send(hostB, hostA, ack)
	}
}

// survey reads the table of nodes, and then asks for many paths at once.
func (s *scene) survey(paths int) {
	request := s.mad(decode.ClassSA, decode.MethodGetTable, "NodeRecord")
	table := append(request.Reply(0)[:56], slices.Repeat([]byte{1}, 112)...)
	table.SetRecordStride(112)
	s.send(hostA, sm, request)
	s.send(sm, hostA, table.Segments()[0])
	for i := range paths {
		s.exchange(hostA, sm, s.pathQuery(fmt.Sprint("DLID=", i)), 0)
	}
}

// Each scene gives one finding with the words, or none if there are no words.
func TestTransactionFindings(t *testing.T) {
	for _, c := range []struct {
		name, words string
		write       func(*scene)
	}{
		{"half a TID", "broken-agent [1 2] 1: LID 24 replied to PMA Get PortCounters from LID 22 with the wrong TID", func(s *scene) {
			request := withTID(s.portCounters("1"), 1<<32|7)
			s.send(hostA, hostB, request)
			s.send(hostB, hostA, withTID(request.Reply(0), 7))
		}},
		{"another TID", "or this answers a request that the capture lacks", func(s *scene) {
			request := s.portCounters("1")
			s.send(hostA, hostB, request)
			s.send(hostB, hostA, withTID(request.Reply(0), 99))
		}},
		{"an answer to a request before the capture", "", func(s *scene) {
			request := s.portCounters("1")
			s.send(hostA, hostB, request)
			s.send(hostB, hostA, withTID(request.Reply(0), 99))
			s.send(hostB, hostA, request.Reply(0))
		}},
		{"another port's counters", "with the counters of port 2", func(s *scene) {
			s.exchange(hostA, hostB, s.portCounters("1"), 0, "PortSelect=2")
		}},
		{"PortSelect left zero", "", func(s *scene) { s.exchange(hostA, hostB, s.portCounters("1"), 0, "PortSelect=0") }},
		{"another path", "a record whose DLID is 25", func(s *scene) {
			s.exchange(hostA, sm, s.pathQuery("DLID=24"), 0, "DLID=25")
		}},
		{"another modifier", "modifier 0x3 in place of 0x0", func(s *scene) {
			request := s.mad(decode.ClassSMP, decode.MethodGet, "PortInfo")
			reply := request.Reply(0)
			reply.SetModifier(3)
			s.send(hostA, hostB, request)
			s.send(hostB, hostA, reply)
		}},
		{"a TID in use", "broken-agent [1 2] 1: LID 22 sent LID 24 a new request under a TID", func(s *scene) {
			first := s.portCounters("1")
			second := withTID(s.portCounters("2"), first.TID())
			s.send(hostA, hostB, first)
			s.send(hostA, hostB, second)
			s.send(hostB, hostA, first.Reply(0))
			s.send(hostB, hostA, second.Reply(0))
		}},
		{"a TID that is free again", "", func(s *scene) {
			s.exchange(hostA, hostB, withTID(s.portCounters("1"), 77), 0)
			s.exchange(hostA, hostB, withTID(s.portCounters("2"), 77), 0)
		}},
		{"a reply three times", "broken-agent [2 3 4] 2: LID 24 repeated its PMA GetResp", func(s *scene) {
			request := s.portCounters("1")
			s.exchange(hostA, hostB, request, 0)
			s.send(hostB, hostA, request.Reply(0))
			s.send(hostB, hostA, request.Reply(0))
		}},
		{"a reply to each try", "", func(s *scene) {
			request := s.portCounters("1")
			s.send(hostA, hostB, request)
			s.exchange(hostA, hostB, request, 0)
			s.send(hostB, hostA, request.Reply(0))
		}},
		{"acknowledged data", "", func(s *scene) { s.trapTransfer(true) }},
		{"data that is not acknowledged", "unanswered [1]", func(s *scene) { s.trapTransfer(false) }},
		{"NVMe-oF", "refused the queue: NVMe-oF status 6, no resources", func(s *scene) { s.reject("4420", 0, 0, 6, 0) }},
		{"NVMe-oF's form on another port", "if it is an NVMe-oF target", func(s *scene) { s.reject("99", 0, 0, 6, 0) }},
		{"other data", "its private data may say why", func(s *scene) { s.reject("4420", 0, 0, 6, 0, 1) }},
		{"SRP", "0x00010006 (channel limit reached)", func(s *scene) { s.reject("5555", 0xc2, 0, 0, 0, 0, 1, 0, 6, 9) }},
		{"iSER", "an iSER target gives no reason", func(s *scene) { s.reject("3260") }},
		{"three REQs", "took 8.6 s and 3 REQs", func(s *scene) {
			request := s.cm("REQ", nil, "LocalCommID=1")
			for range 2 {
				s.send(hostA, hostB, request)
				s.wait(4300 * time.Millisecond)
			}
			s.send(hostA, hostB, request)
			s.send(hostB, hostA, s.cm("REP", request, "LocalCommID=2", "RemoteCommID=1"))
			s.send(hostA, hostB, s.cm("RTU", request, "LocalCommID=1", "RemoteCommID=2"))
		}},
		{"a slow application", "an MRA asked for more time", func(s *scene) {
			request := s.cm("REQ", nil, "LocalCommID=1")
			s.send(hostA, hostB, request)
			s.send(hostB, hostA, s.cm("MRA", request, "RemoteCommID=1"))
			s.wait(slowConnection)
			s.send(hostB, hostA, s.cm("REP", request, "LocalCommID=2", "RemoteCommID=1"))
			s.send(hostA, hostB, s.cm("RTU", request, "LocalCommID=1", "RemoteCommID=2"))
		}},
		{"a standby's SA", "in the state Standby (frame 2)", func(s *scene) {
			s.smInfo(sm, "Standby")
			s.send(hostA, sm, s.pathQuery("DLID=24"))
		}},
		{"a group that is created after the refusal", "Possible: there is no such group", func(s *scene) {
			join := func(state string, status decode.Status) {
				s.exchange(hostA, sm, s.mad(decode.ClassSA, decode.MethodSet, "MCMemberRecord", "MGID=ff12::1", "PortGID=fe80::1", state), status)
			}
			join("JoinState=4", decode.StatusRequestInvalid)
			join("JoinState=1", 0)
		}},
		{"a survey", "", func(s *scene) { s.survey(4000) }},
		{"a survey that does not end", "query-storm", func(s *scene) { s.survey(5000) }},
	} {
		s := newScene()
		c.write(s)
		s.goOn()
		var lines []string
		for _, f := range results[found](t, s, explain, "") {
			lines = append(lines, fmt.Sprintf("%s %v %d: %s; %s", f.Kind, f.Frames, f.Count, f.Summary, f.Cause))
		}
		if len(lines) != min(len(c.words), 1) || !strings.Contains(strings.Join(lines, ""), c.words) {
			t.Errorf("%s: want %q, got %q", c.name, c.words, lines)
		}
	}
}
