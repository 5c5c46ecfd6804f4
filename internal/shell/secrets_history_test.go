package shell

import (
	"testing"
)

func TestLinesThatMayHoldKeys(t *testing.T) {
	s := &Session{Options: Options{MKey: 0xbeef, SMKey: 1}}
	for _, line := range []string{
		"smp get ND 2 -y 0x1234", "smp get ND 2 -y0x1234", "smp get ND 2 -y=7", "smpquery -Dy 7 nd 0,1", "smp get ND 2 –y 7",
		"smpquery --m_key 7 nd 2", "smpquery --m_k 7 nd 2", "saquery --smkey=7", "saquery --smk 7", "ibportstate 2 1 mkey 7",
		"ibccquery -c 7 CI 2", "cc get CI 2 -c0x1234", "set m-key 7", "set m-kye 7", "smp set PI 2 M_Ky=7", "MADSH_M_KEY=7 madsh ports",
		`smp.get("ND", 2, m_key = 7)`, `set_("m-key", "7")`, "keys = [7, 8]", "mkey_new = 7", "key2 = 7", "7 == r.M_Key",
		"smp.get(\"ND\", 2, m_key =\n7)", "print(0xbeef)", "x = 48879", "mad 2 class=1 method=2 data=0x1234",
	} {
		if !s.MayHoldKey(line) {
			t.Errorf("%q would enter the history", line)
		}
	}
	for _, line := range []string{
		"smp get ND 1", "set m-key", "help M_Key", "ping 2 -c 5", "decode a.pcap -Y unanswered -c 5", "smp get PKeys 24",
		"path 22 24 P_Key=0x8001", "smp set PI 2 M_KeyLeasePeriod=60", "cc get CongestionKeyInfo 2", "--pkey-index 1 sa table NR",
		"--show-keys smp get PI 2", "mad 24 class=1 method=1 attr=0x15", "sm 3", "sa get ServiceRecord ServiceID=9",
	} {
		if s.MayHoldKey(line) {
			t.Errorf("%q would be left out of the history", line)
		}
	}
}
