package smp

import (
	"reflect"
	"testing"

	"madsh/decode"
)

func TestEachHandleIsTheFieldOfItsName(t *testing.T) {
	for _, handles := range []any{*NodeInfo(), *NodeDescription(), *SwitchInfo(), *PortInfo(), *SMInfo()} {
		for member, value := range reflect.ValueOf(handles).Fields() {
			if f, ok := value.Interface().(*decode.Field); ok && (f == nil || f.Name() != member.Name) {
				t.Errorf("%T.%s is %v", handles, member.Name, f)
			}
		}
	}
}
