package inside

import (
	"bytes"
	"strings"
	"testing"

	"madsh/decode"
)

func TestCraftedMADsCrossTheKernel(t *testing.T) {
	const class, oui = 0x34, 0x001405
	const vendor = madsh + "--allow-write mad 2 class=0x34 method=Get attr=0x99 oui=0x001405 "
	server := open(t, "ibp1")
	check(t, server.Listen(class, oui, decode.MethodGet))
	hear := func(terms string) decode.MAD {
		command := start(t, vendor+terms)
		heard := receive(t, server)
		request := bytes.Clone(heard.MAD)
		heard.MAD = heard.MAD[:decode.Size].Reply(0)
		heard.MAD.SetRMPP(decode.RMPP{})
		check(t, server.Send(heard))
		command.exits(0)
		return request
	}
	m := hear("tid=0xabcd status=0x1200 header.ClassSpecific=0x77 header.RMPPStatus=5")
	if uint32(m.TID()) != 0xabcd || m.Status() != 0x1200 || m[7] != 0x77 || m[27] != 5 {
		t.Errorf("the other port heard % x", []byte(m[:40]))
	}
	m = hear("data=" + strings.Repeat("5a", 700))
	if !bytes.Equal(m.Data(), bytes.Repeat([]byte{0x5a}, 700)) {
		t.Errorf("the other port reassembled %d bytes of 700", len(m.Data()))
	}
	// The kernel writes a response time of 31, so this one shows that it left the header alone.
	m = hear("header.RMPPVersion=1 header.RMPPType=DATA header.RMPPFlags=0x7 header.RRespTime=0x9 " +
		"header.SegmentNumber=1 header.PayloadLength=220")
	if m[26] != 9<<3|7 {
		t.Errorf("the other port heard the RMPP header % x", []byte(m[24:36]))
	}

	startOpenSM(t)
	contains(t, run(t, madsh+"mad sm class=SA method=GetMulti attr=MPR SGIDCount=1 DGIDCount=1 SDGID=1,2 SDGID[29]=2"),
		"GetMultiResp(PathRecord)", "DLID")
}
