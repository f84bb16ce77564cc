package rule

import "slices"

// StepKind says how a step takes events.
type StepKind uint8

// The kinds of step.
const (
	Plain StepKind = iota
	Each
	Not
	All
)

// Unbounded is the Max of a step without an upper limit.
const Unbounded = int(^uint(0) >> 1)

// Step is one step of a Sequence.
type Step struct {
	Kind     StepKind
	Adjacent bool
	Min, Max int    // events taken: 1 and 1 for EACH, the number of names for ALL, 0 and 0 for NOT
	Label    int    // of its first name; those of ALL follow, left to right
	Set      uint64 // the bits of its names
	Repeats  bool   // its one name can take several events

	// What a run that has its minimum here can do next.
	Next     []int  // the steps that can follow, farthest first
	Ahead    uint64 // their names
	Nots     uint64 // the names of the NOT steps directly after this one
	Complete bool   // every later step is a NOT, or has minimum 0

	// Runs that took the same row at this step form a cohort, if that spares them tests.
	Rides   bool   // the step's own condition cannot tell them apart, so they take all further rows together
	Rests   bool   // they are worth a cohort even when they can take no more rows here
	Alike   uint64 // those of Ahead and Nots whose conditions cannot tell them apart
	Unkeyed uint64 // those of the others whose equality changes with each row that a riding cohort takes
}

// planNext fills in what can follow step i.
func (s *Sequence) planNext(i int) {
	at := &s.Steps[i]
	at.Repeats, at.Complete = at.Kind == Plain && at.Max > 1, true
	for j := i + 1; j < len(s.Steps) && at.Complete; j++ {
		if later := &s.Steps[j]; later.Kind == Not {
			at.Nots |= later.Set
		} else {
			at.Next, at.Ahead, at.Complete = slices.Insert(at.Next, 0, j), at.Ahead|later.Set, later.Min == 0
		}
	}
}

// planCohorts finds which conditions can tell apart the runs that took the same row at step i.
func (s *Sequence) planCohorts(i int) {
	at := &s.Steps[i]
	if at.Kind == All || at.Kind == Not {
		return
	}
	own := &s.Names[at.Label].Test
	// Runs that took the same row by an equality have the same value on their side of it.
	sameKey := own.Equality != nil && own.Equality.Follows&at.Set == 0 && own.Equality.RestLastOf&at.Set != 0
	at.Rides = at.Repeats && (own.LastOf&at.Set != 0 || sameKey)

	for label := range s.Names {
		switch bit, test := uint64(1)<<label, &s.Names[label].Test; {
		case (at.Ahead|at.Nots)&bit == 0:
		case test.LastOf&at.Set != 0:
			at.Alike |= bit
			at.Rests = at.Rests || test.ReadsRuns()
		case test.Equality != nil && test.Equality.Follows&at.Set != 0 && at.Rides && at.Min < at.Max:
			at.Unkeyed |= bit
		}
	}
	// One run takes a row at the first step, and the runs before an ADJACENT step last only one row.
	at.Rests = at.Rests && i > 0 && !slices.ContainsFunc(at.Next, func(j int) bool { return s.Steps[j].Adjacent })
}

// TestedPerRun implements Form.
func (s *Sequence) TestedPerRun() (names uint64) {
	var readers uint64
	for label := range s.Names {
		if s.Names[label].ReadsRuns() {
			readers |= 1 << label
		}
	}
	for i, at := range s.Steps {
		wanted := at.Ahead | at.Nots
		if at.Rests || at.Rides && (i == 0 || at.Max == Unbounded) {
			wanted &^= at.Alike
		}
		if at.Max > 1 && !at.Rides {
			wanted |= at.Set
		}
		if at.Kind != Not {
			names |= wanted&readers | at.Unkeyed
		}
	}
	return names
}

// DescribeCost implements Form.
func (s *Sequence) DescribeCost(p *Plan) (lines []string) {
	perRun := s.TestedPerRun()
	for label, name := range s.Names {
		if name.ReadsRuns() && perRun>>label&1 == 0 {
			lines = append(lines, "grows with the different events that runs took last, since "+name.Text+" is tested once for each")
		}
	}
	for _, at := range s.Steps {
		if at.Kind == Each {
			lines = append(lines, "grows with the runs that wait for "+s.Names[at.Label].Text+", since each may get a copy")
		}
	}
	if p.OutputGrows() && p.MeasuresCall() && (s.SkipPastLast || s.Suppress > 0) {
		lines = append(lines, measuredInVain)
	}
	return lines
}
