package change

import (
	"testing"

	"madsh/decode"
	"madsh/internal/fabric/request"
)

func TestOnlyAPortsStatesCanCutALink(t *testing.T) {
	attr := decode.MustAttribute(decode.ClassSMP, "PortInfo")
	for name, want := range map[string]bool{"PortState": true, "PortPhysicalState": true, "LID": false} {
		if got := CanCutLink(attr, []request.Field{{Field: attr.MustField(name)}}); got != want {
			t.Errorf("%s gives %v", name, got)
		}
	}
}
