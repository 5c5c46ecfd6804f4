package analysis

import (
	"fmt"

	"madsh/decode"
)

func (v *Explain) joinRefused(t *transaction) {
	k := known()
	mgid := k.member.View(t.request.MAD).Get(k.member.mgid).GID()
	v.record(findingKey{kind: kindJoin, a: mgid.Prefix() ^ uint64(t.status())<<8, b: uint64(mgid.GUID())}, describeJoin,
		t, t.response.Number)
}

func describeJoin(v *Explain, f *finding) (summary, cause string) {
	t := f.sample
	k := known()
	request := k.member.View(t.request.MAD)
	mgid := request.Get(k.member.mgid).GID()
	summary = fmt.Sprintf("the SA refused to let %s join the multicast group %s: %s%s",
		f.requesters.inSentence(v.Names), mgid, statusWords(t.status(), decode.ClassSA), times(f.count))
	if t.status() == decode.StatusInsufficientComponents {
		return summary,
			"the group does not exist, and the request lacks the fields to create it; for a send-only join, " +
				"that means that nobody listens yet"
	} else if t.status() != decode.StatusRequestInvalid {
		return summary, whyRefused(t)
	}
	has := v.sa.groups[mgid]
	port := v.paths.ports[t.requester.lid]
	for i, row := range []*decode.Field{k.member.mtu, k.member.rate} {
		m := measures[i]
		need := m.of(has)
		can := m.of(port)
		if can != 0 && can < need {
			return summary,
				fmt.Sprintf("the group's %s is %g %s, and the port can do only %g; repair its link, "+
					"or lower the group's %[1]s in the SM's partition file", m.name, need, m.unit, can)
		} else if want := magnitude(request, row); want != 0 && need != 0 && want != need {
			return summary, fmt.Sprintf("the request asks for %s %s, and the group has %g %s",
				m.name, request.Get(row), need, m.unit)
		}
	}
	groups := "the group's"
	if has.rate != 0 {
		groups += fmt.Sprintf(" %g Gb/s and %g bytes", has.rate, has.mtu)
	}
	return summary, "the port's rate or MTU is below " + groups +
		", as when its link has trained narrow or slow (`links` shows it); or the port is not in the group's partition"
}
