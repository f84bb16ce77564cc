package schedule

// Holding says which rows a rule's windows keep, and so what their state is made of.
type Holding struct {
	Single   int    `json:"single,omitempty"`   // the steps after the first that keep one row
	Gathers  uint64 `json:"gathers,omitempty"`  // the steps that keep every row that they take, a bit each. Windows share those rows
	Branches bool   `json:"branches,omitempty"` // each window also has a run of its own for each such row
}

// A state is made of items: rows, windows and runs. These are an item's mean size, and the time to save it or to load it.
const (
	StateBytes   = 16
	StateSeconds = 0.25e-6
)

// Rows estimates the rows in the state of some windows, if so many could have been gathered since the oldest opened.
func (h Holding) Rows(windows, span float64) float64 {
	// A window that has all its steps' rows is over, and has none left.
	if h.Gathers != 0 {
		return windows + span
	}
	return windows + min(windows*float64(h.Single)/2, span)
}

// Items estimates the items in a state of so many rows, whose windows have been offered so many rows in all.
func (h Holding) Items(rows, positions float64) float64 {
	if h.Branches {
		return 2*rows + positions/4
	}
	return 2 * rows
}
