package expr

// Counter is a History that can answer COUNT(x.field) without listing its rows.
type Counter interface {
	// CountPresent returns how many rows of set are not NULL in a slot.
	CountPresent(set uint64, slot int) int
}

// countedSlot returns the slot of an aggregate that a Counter can answer, or -1.
func countedSlot(n *Node) int {
	if aggregations[n.Name] != counting || n.Distinct || n.Args[0].Op != OpSlot {
		return -1
	}
	return n.Args[0].Slot.Index
}
