// Package ibsim attaches a client to ibsim, the InfiniBand fabric simulator, or to a fabric that `madsh serve` offers.
// It needs no preload library and no privilege.
package ibsim

import (
	"madsh/internal/transport/ibsim"
	"madsh/umad"
)

// Dial attaches to a running simulator. An empty socket name means $IBSIM_SOCKNAME, or else "sim". The host is the
// node to attach at, by its name or description. An empty one means $SIM_HOST, or else the simulator's choice.
//
// The transport outlives the simulator: requests fail while that is gone, and work again once it is back.
func Dial(socket, host string) (umad.Transport, error) {
	if host == "" {
		return ibsim.Dial(socket)
	}
	return ibsim.DialHost(socket, host)
}
