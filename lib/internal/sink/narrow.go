package sink

import (
	"context"
	"slices"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/stream/chunk"
	"github.com/cep/cep/lib/internal/stream/codec"
	"github.com/cep/cep/lib/internal/system/pool"
)

// Narrowing says what an event stream for one set of rules holds. Several goroutines may call Select at once.
type Narrowing struct {
	Rules  []codec.Rules
	Wanted chunk.Wanted
	Select func(*chunk.Chunk, chunk.Selection) chunk.Selection

	// Fields has a test for each field that the rules read. Until each has passed, events
	// keep all their fields, so that a warning about a missing one can say what there is.
	Fields []func(*event.Event) bool
}

// A chunk is cut at so many events and values, or so much text, so that it stays in the processor's cache.
const (
	chunkCells = 16 << 10
	chunkText  = 128 << 10
)

// runCells is how many events and values are copied at a time: few enough to stay in the nearest cache from column to column.
const runCells = 512

// narrowStream is the format cep for one set of rules. It gathers events into chunks, and filters those on every core.
type narrowStream struct {
	Narrowing
	writer    *codec.ColumnWriter
	filtering *pool.Pool[*parcel]
	open      *parcel // or nil
	spare     []*parcel
}

// parcel is a chunk on its way through the filter, and perhaps a mark that follows.
type parcel struct {
	builder chunk.Builder
	cells   int
	chunk   *chunk.Chunk
	rows    chunk.Selection
	mark    *event.Mark
}

func newNarrowStream(out *buffer, header codec.Header, n Narrowing) *narrowStream {
	n.Fields = slices.Clone(n.Fields)
	return &narrowStream{Narrowing: n, writer: codec.NewColumnWriter(out, header, n.Rules), filtering: pool.New(func(p *parcel) {
		p.chunk = p.builder.Finish()
		p.rows = n.Select(p.chunk, p.rows[:0])
	})}
}

func (s *narrowStream) write(b event.Batch) error {
	for events := b.Events; len(events) > 0; {
		n, err := s.add(events)
		if err != nil {
			return err
		}
		events = events[n:]
	}
	if b.Mark == nil {
		return nil
	}
	s.begin().mark = new(*b.Mark)
	return s.submit()
}

// add puts the first few of events in a parcel, and returns how many.
func (s *narrowStream) add(events []event.Event) (n int, err error) {
	if len(s.Fields) > 0 {
		events = events[:1]
		s.Fields = slices.DeleteFunc(s.Fields, func(in func(*event.Event) bool) bool { return in(&events[0]) })
		if len(s.Fields) == 0 {
			if err := s.submit(); err != nil {
				return 0, err
			}
		}
	}
	p := s.begin()
	for end := p.cells + runCells; n < len(events) && p.cells < end; n++ {
		p.cells += 1 + len(events[n].Values)
	}
	if p.builder.Add(events[:n]); p.cells < chunkCells && p.builder.TextSize() < chunkText {
		return n, nil
	}
	return n, s.submit()
}

// begin returns the open parcel, and opens one if there is none.
func (s *narrowStream) begin() *parcel {
	if s.open != nil {
		return s.open
	}
	if s.open = new(parcel); len(s.spare) > 0 {
		s.open, s.spare = s.spare[len(s.spare)-1], s.spare[:len(s.spare)-1]
	}
	wanted := s.Wanted
	if len(s.Fields) > 0 {
		wanted = nil
	}
	s.open.builder.Reset("", wanted)
	s.open.cells, s.open.mark = 0, nil
	return s.open
}

// submit hands the open parcel to the filter. Nothing gathers behind one that holds a huge event.
func (s *narrowStream) submit() (err error) {
	p := s.open
	if s.open = nil; p == nil {
		return nil
	}
	huge := p.builder.TextSize() > 8*chunkText
	s.filtering.Add(context.Background(), p)
	for err == nil && (s.filtering.Full() || huge && !s.filtering.Empty()) {
		err = s.send()
	}
	return err
}

// send writes the oldest parcel.
func (s *narrowStream) send() error {
	p, _ := s.filtering.Next()
	if len(p.chunk.Text) <= 8*chunkText {
		s.spare = append(s.spare, p)
	}
	if err := s.writer.WriteChunk(p.chunk, p.rows); err != nil {
		return err
	}
	return s.writer.Write(event.Batch{Mark: p.mark})
}

func (s *narrowStream) flush() error {
	err := s.submit()
	for err == nil && !s.filtering.Empty() {
		err = s.send()
	}
	if err != nil {
		return err
	}
	return s.writer.Flush()
}

func (s *narrowStream) finish(how ending) error {
	if err := s.flush(); err != nil {
		return err
	}
	return finishStream(s.writer.Writer, how)
}

func (s *narrowStream) memory() any { return nil }
