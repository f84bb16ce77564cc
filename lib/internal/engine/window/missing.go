package window

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/lang/rule"
	"github.com/cep/cep/lib/internal/stream/render"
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
	for _, name := range names {
		lower := strings.ToLower(name)
		if !near && (strings.HasSuffix(lower, strings.ToLower(f.Path.Suffix())) || strings.HasPrefix(lower, strings.ToLower(f.String())+" ")) {
			nearest, near = name, true // the same name further in, or with more words, such as a unit
		}
	}
	if !near && f.Hint != "" {
		return "; " + f.Hint
	}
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

// noteEvent learns the names in the first event of a shape, while some field is still missing.
func (s *search) noteEvent(e *event.Event) {
	if slices.Contains(s.seen, false) {
		for i, name := range e.Shape.Names {
			s.note(name, e.Values[i])
		}
	}
}

func (s *search) note(name string, v event.Value) {
	if len(s.names) < maxNames && len(name) <= maxNameLength {
		s.names[strings.Clone(name)] = true
		for member, inner := range v.Members() {
			s.note(name+"."+member, inner)
		}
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
		s.note(f.Path[:done].String(), v)
	}
}

func (f *fields) warnings() (warnings []string) {
	if f.now.shape == nil {
		return nil // there has been no event to judge by
	}
	names := slices.Sorted(maps.Keys(f.search.names))
	for i, field := range f.all {
		if !f.search.seen[i] {
			if len(warnings) == rule.MaxWarnings {
				return append(warnings, "more fields are missing than these")
			}
			warnings = append(warnings, fmt.Sprintf("%s: no event has had a field %s%s", field.Place(), field, advise(field, names)))
		}
	}
	return warnings
}
