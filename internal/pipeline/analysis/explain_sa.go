package analysis

import (
	"sync"

	"madsh/decode"
)

// saRows are the rows of SA records that are read from many frames.
type saRows struct {
	// identities are the components that an SA must return as they were asked for.
	identities map[*decode.Attribute][]*decode.Field
}

var saFields = sync.OnceValue(func() *saRows {
	k := known()
	return &saRows{identities: map[*decode.Attribute][]*decode.Field{
		k.path.Attribute:   fields(k.path.Attribute, "DLID", "SLID", "DGID", "SGID"),
		k.member.Attribute: fields(k.member.Attribute, "MGID"),
		k.nodeRecord:       fields(k.nodeRecord, "NodeGUID", "PortGUID"),
	}}
})

// saEvidence is what the capture has shown that bears on the SA's refusals.
type saEvidence struct {
	groups map[decode.GID]limits
}

func newSAEvidence() saEvidence { return saEvidence{groups: map[decode.GID]limits{}} }
