package filter

import (
	"slices"
	"testing"

	"madsh/decode"
)

func TestWhichClassesAFilterCanMatch(t *testing.T) {
	const smp, dr, sa, pma, cm = decode.ClassSMP, decode.ClassDirectedSMP, decode.ClassSA, decode.ClassPMA, decode.ClassCM
	all := []decode.Class{smp, dr, sa, pma, cm}
	for text, want := range map[string][]decode.Class{
		"":                                         all,
		"PathRecord.DLID == 24 && method == Get":   {sa},
		"PathRecord.DLID != 24":                    {sa},
		"!(PathRecord.DLID == 24)":                 all,
		"PathRecord.DLID == 24 || lid == 3":        all,
		"PathRecord || PortCounters.PortSelect":    {sa, pma},
		"(CM || PMA) && (PMA || SA)":               {pma},
		"NodeInfo.NumPorts > 1":                    {smp, dr, sa},
		"attr == PortInfo":                         {smp, dr},
		"attr != PortInfo":                         all,
		"attr == 0x15":                             all,
		"attr in {PortInfo, PathRecord}":           all,
		"class == SMP":                             {smp, dr},
		"class == SMP-DR":                          {dr},
		"class != CM":                              all,
		"class & 3 == 3":                           all,
		"class > SA":                               all,
		"RMPPType == ACK || !CM && !(attr == REQ)": all,
	} {
		f, err := Compile(text, Options{})
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := slices.DeleteFunc(slices.Clone(all), f.RulesOut); !slices.Equal(got, want) {
			t.Errorf("%q can match %v, not %v", text, got, want)
		}
	}
}
