package window

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/render"
	"github.com/cep/cep/lib/internal/rule"
)

// checkHeader refuses a field that no name of the header can lead to.
func checkHeader(fields []*rule.Field, header []string) error {
	for _, f := range fields {
		if at, _ := f.Path.Find(header); at < 0 && len(header) > 0 && len(f.Path) > 0 {
			return f.Errorf("the input has no field %s%s", f, advise(f, header))
		}
	}
	return nil
}

func advise(f *rule.Field, names []string) (advice string) {
	nearest, near := rule.Nearest(f.String(), names)
	if nearest != "" {
		advice = fmt.Sprintf("; the nearest is %.100s", render.AppendString(nil, nearest))
	}
	if !near && len(f.Path) == 1 && f.Path[0].Exact {
		advice += "; if text is meant, put it in single quotes"
	}
	return advice
}

// search learns which fields events have had, and what else they have, to suggest instead.
type search struct {
	seen  []bool
	names map[string]bool
	looks []int // for each field, at the members beside the one that was missing
}

// Bounds on what is learnt for suggestions.
const (
	maxNames      = 4096
	maxNameLength = 200
	maxLooks      = 64
)

func newSearch(fields int) search {
	return search{seen: make([]bool, fields), looks: make([]int, fields), names: map[string]bool{}}
}

func (s *search) note(name string) {
	if len(s.names) < maxNames && len(name) <= maxNameLength && !s.names[name] {
		s.names[strings.Clone(name)] = true
	}
}

// inside looks for a nested field in e, and reports whether it has been seen by now.
func (s *search) inside(f *rule.Field, e *event.Event, at place) bool {
	v, done := e.Values[at.column], int(at.used)
	for !s.seen[f.Index] {
		found, _, used := f.Path[done:].Step(v)
		if used == 0 {
			s.noteMembers(f, done, v)
			return false
		}
		v, done = found, done+used
		s.seen[f.Index] = done == len(f.Path)
	}
	return true
}

func (s *search) noteMembers(f *rule.Field, done int, v event.Value) {
	if v.Kind() == event.KindObject && s.looks[f.Index] < maxLooks {
		s.looks[f.Index]++
		for name := range v.Members() {
			s.note(f.Path[:done].String() + "." + name)
		}
	}
}

func (f *fields) warnings() (warnings []string) {
	if f.now.shape == nil {
		return nil // there has been no event to judge by
	}
	names := slices.Sorted(maps.Keys(f.search.names))
	for i, field := range f.all {
		if !f.search.seen[i] {
			warnings = append(warnings, fmt.Sprintf("%s: no event has had a field %s%s", field.Place(), field, advise(field, names)))
		}
	}
	return warnings
}
