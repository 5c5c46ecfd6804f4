package topology

// IsAggregationNode is true for the adapters inside a switch, which talk only along their own trees.
func (n *Node) IsAggregationNode() bool {
	const aggregationNode = 0xcf09
	return n.Type == Adapter && n.DeviceID == aggregationNode
}
