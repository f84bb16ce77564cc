package rule

import (
	"slices"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/lang/syntax"
)

// Intake says how the window finder makes a row of an event. It fills the
// slots in stages, so that an event which is of no use costs little.
type Intake struct {
	Slots int // how many a row has; those that are sent to the matcher come first

	Filter Stage          // what Where reads
	Where  expr.Condition // or nil

	Test      Stage // what the keys, the order, the PREVs and the checks read
	Keys      []int // the slots of PARTITION BY
	Order     []Order
	Recalls   []Recall
	Depth     int    // the largest offset of a PREV
	Always    uint64 // the bits of Satisfies that every row gets, since their conditions have no Check
	Checks    []Check
	Pairs     []expr.Pair // in place of the Checks that compare two slots
	Opens     uint64      // a row opens a window if its Satisfies has one of these
	OpensEach bool        // every row opens a window, whatever its Satisfies

	Send     []Load   // what only the matcher reads
	Whole    int      // the slot of the whole event as an object, or -1
	Spelling int      // the slot that gives the input's names for Spelled, or -1
	Spelled  []*Field // the fields that become columns, which keep the input's letter case

	// An event that meets none of the Guards can skip some of this work; Guarded says how much.
	Guards  []Guard
	Guarded Guarded

	// Prefilter, if there is one, drops the events that pass none of its tests.
	Prefilter []FieldTest

	// Breaks says that no window goes on past a row whose Satisfies is zero.
	Breaks bool

	Notes Notes
}

// Stage fills slots: first from fields, then the LETs in turn.
type Stage struct {
	Loads []Load
	Lets  []Let
}

// Load copies a field to a slot.
type Load struct {
	Slot  int
	Field *Field
}

// Let computes a slot from others.
type Let struct {
	Slot  int
	Value expr.Expression
}

// Recall fills a slot with what Value was Offset rows earlier in the partition.
type Recall struct {
	Let
	Offset int
	Source int // if Value only copies a slot, that slot; otherwise -1
}

// Order is one key of an ORDER BY. The finder checks that the input is in this order, and does not sort it.
type Order struct {
	syntax.Order
	Slot int
}

// Check decides one bit of Row.Satisfies.
type Check struct {
	Bit  uint64
	Test expr.Condition
}

// Guard is met by an event whose field equals one of the values.
type Guard struct {
	Field  *Field
	Values []event.Value
}

// FieldTest is one test of a prefilter. A prefilter may pass an event that no
// step wants, but must never drop one that a step wants or that adds to a count.
// So a value of another kind than Kind always passes, and so does a NULL key.
type FieldTest struct {
	Field      *Field
	Kind       event.Kind // KindNull for a key
	Text       string     // text passes if it equals this
	UpTo, From int64      // an integer passes if it is at most UpTo, or at least From
}

// Guarded says what follows for an event that meets none of a rule's guards.
type Guarded uint8

// The meanings of guards.
const (
	Unguarded Guarded = iota // nothing, for the rule has no guards
	Hidden                   // WHERE rejects the event
	Useless                  // no step can use the event
	NoOpener                 // the event opens no window, but open windows still need it
)

// Notes describe a plan to people, in the words of the rule.
type Notes struct {
	Where   string
	Slots   []string // by index
	Clauses []Clause // by label, and then UNTIL if there is one
}

// Clause describes how a condition was split.
type Clause struct {
	Row, Equality, Residual string
}

// Loads returns the loads of all stages.
func (in *Intake) Loads() []Load { return slices.Concat(in.Filter.Loads, in.Test.Loads, in.Send) }
