package fabric

import (
	"madsh/internal/model"
	"madsh/internal/model/topology"
)

// RoutesTo returns the blocks of the forwarding tables that hold some end ports' LIDs.
func RoutesTo(ends []*topology.Port) Tables {
	wanted := map[uint32]bool{}
	for _, end := range ends {
		for lid := range end.LIDs() {
			wanted[uint32(lid/model.LIDsInBlock)] = true
		}
	}
	return Tables{AllRoutes: true, Only: func(_ *topology.Node, key model.Key) bool { return wanted[key.Index] }}
}
