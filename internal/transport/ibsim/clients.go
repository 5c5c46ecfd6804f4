package ibsim

import (
	"fmt"
	"strconv"
	"strings"

	"madsh/decode"
	"madsh/umad"
)

// SplitHost reads a client's SIM_HOST, which names a node (host-b) or a port (host-b/2). The port is 0 if none is
// named.
func SplitHost(host string) (node string, port int) {
	slash := strings.LastIndexByte(host, '/')
	if n, err := strconv.ParseUint(host[slash+1:], 10, 8); err == nil && slash > 0 {
		return host[:slash], int(n)
	}
	return host, 0
}

// RefuseWrites returns a Refuse function for [Serve], which passes reads, and passes writes only if they are allowed.
func RefuseWrites(allowed bool) func(decode.MAD) error {
	return func(m decode.MAD) error {
		if allowed || !umad.IsWrite(m) {
			return nil
		}
		what := fmt.Sprintf("%#04x", uint16(m.AttrID()))
		if attr := decode.Builtin().Of(m); attr != nil {
			what = attr.Name()
		}
		return fmt.Errorf("refused a client's %s %s(%s): start madsh with --allow-write to pass it",
			m.Class(), m.Method(), what)
	}
}
