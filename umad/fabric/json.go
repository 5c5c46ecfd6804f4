package fabric

import (
	"encoding/json"

	"madsh/decode"
)

// portName stands for a port in JSON, where a pointer would lead round in a circle.
type portName struct {
	Node   decode.GUID
	Number uint8
}

func (p *Port) name() *portName {
	if p == nil {
		return nil
	}
	name := &portName{Number: p.Number}
	if p.Node != nil {
		name.Node = p.Node.GUID
	}
	return name
}

// MarshalJSON gives Node as its GUID, and Peer as its node's GUID and its number.
func (p Port) MarshalJSON() ([]byte, error) {
	type plain Port
	return json.Marshal(struct {
		Node decode.GUID
		plain
		Peer *portName
	}{p.name().Node, plain(p), p.Peer.name()})
}

// MarshalText keeps a problem from being an empty object in JSON.
func (p problem) MarshalText() ([]byte, error) { return []byte(p.words), nil }
