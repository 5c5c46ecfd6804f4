package fabric

import (
	"strings"
	"testing"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/model/topology"
	"madsh/umad"
)

func TestJudgeManagers(t *testing.T) {
	inState := func(state uint64) Manager {
		attr := decode.MustAttribute(decode.ClassSMP, "SMInfo")
		info := attr.RawView(attr.NewMAD(decode.MethodGet, 0))
		info.SetUint(attr.MustField("SMState"), state)
		return Manager{Info: info}
	}
	master := inState(3)
	standby := inState(2)
	for _, test := range []struct {
		managers      []Manager
		remark, fault string
	}{
		{[]Manager{master, standby}, "", ""},
		{nil, "", "no port says"},
		{[]Manager{standby}, "", "no subnet manager is master"},
		{[]Manager{master, master}, "2 subnet managers are master", ""},
		{[]Manager{master, {Err: umad.ErrTimeout}}, "", "the subnet manager on here"},
		{[]Manager{{Err: query.ErrNotRecorded}}, "the capture does not show", ""},
	} {
		found := &Result{Managers: test.managers}
		remark, err := found.JudgeManagers(func(*topology.Port) string { return "here" })
		if !strings.HasPrefix(remark, test.remark) || (remark == "") != (test.remark == "") ||
			(err == nil) != (test.fault == "") || err != nil && !strings.HasPrefix(err.Error(), test.fault) {
			t.Errorf("got %q and %v, want %q and %q", remark, err, test.remark, test.fault)
		}
	}
}
