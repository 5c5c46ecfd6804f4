package filter

import (
	"fmt"
	"strings"

	"madsh/internal/text"
)

// EqualTo returns the expression for one value of --node, --attr, --connection or --frame.
func EqualTo(flag, value string) string {
	quoted := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
	switch _, err := text.ParseUint(value); {
	case flag == "connection":
		return "commid == " + quoted
	case flag != "node":
		return flag + " == " + quoted
	case err == nil && len(value) < 16:
		return fmt.Sprintf("node == %s || PathRecord.SLID == %[1]s || PathRecord.DLID == %[1]s", value)
	}
	return fmt.Sprintf("node == %s || PathRecord.SLID == %[1]s || PathRecord.DLID == %[1]s || PathRecord.SGID == "+
		"%[1]s || PathRecord.DGID == %[1]s", quoted)
}
