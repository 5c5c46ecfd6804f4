package model

import "madsh/decode"

// PKeys returns the keys in a port's P_Key table, and whether all of the table has been read.
func (n *Node) PKeys(port uint8) (_ []decode.PKey, isWhole bool) {
	blocks, isSized := n.PKeyBlocks(port)
	isWhole = isSized && len(blocks) > 0
	for _, block := range blocks {
		isWhole = isWhole && n.Fact(block).Data != nil
	}
	return n.KnownPKeys(port), isWhole
}
