package change

import "madsh/decode"

// NewDraft starts from an attribute that is all zeros, for those that the demo does not serve.
func NewDraft(attr *decode.Attribute) *Draft {
	get := attr.NewMAD(decode.MethodGet, 0)
	return newDraft(attr, get, get.Reply(0))
}
