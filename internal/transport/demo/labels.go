package demo

import "madsh/decode"

const hasHierarchy = 1 << 31

// fitLabels gives every switch cages of two ports each, so that its port 3 is labelled 2/1.
func fitLabels(f *Network) {
	for _, n := range f.nodes {
		if n.isSwitch() {
			n.offer(decode.ClassSMP, "HierarchyInfo", answerHierarchy)
		}
	}
}

func answerHierarchy(_ *Network, c call, answer record) decode.Status {
	p := c.tablePort()
	switch {
	case c.isSet():
		return decode.StatusUnsupportedAttribute
	case p == nil || c.modifier().get("Index") != 0:
		return decode.StatusInvalidField
	case p.Number == 0:
		return 0
	}
	answer.set("ActiveLevels", 2)
	cage, inCage := p.place()
	answer.value("Level").Index(0).SetUint(inCage)
	answer.value("Level").Index(1).SetUint(cage)
	return 0
}

func (p *port) place() (cage, inCage uint64) {
	return uint64(p.Number-1)/2 + 1, uint64(p.Number-1)%2 + 1
}
