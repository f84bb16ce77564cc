package expr

import (
	"strconv"
	"strings"

	"github.com/cep/cep/lib/event"
)

// Path leads into nested values. Since a name may itself hold dots, as a CSV
// column source.ip does, one name can match several parts.
type Path []Part

// Part is a member of an object or, if Name is empty, an item of an array.
type Part struct {
	Name  string
	Exact bool  // letter case matters
	Item  int64 // from 1
}

// String returns the path as a column's name.
func (p Path) String() string { return strings.TrimPrefix(p.Suffix(), ".") }

// Suffix returns the path as it is written after another.
func (p Path) Suffix() string {
	var b strings.Builder
	for _, part := range p {
		if part.Name == "" {
			b.WriteString("[" + strconv.FormatInt(part.Item, 10) + "]")
		} else {
			b.WriteString("." + part.Name)
		}
	}
	return b.String()
}

// fit says how well name matches the start of the path: twice the number of
// parts that it covers, and one more if the letter case agrees. 0 is not at all.
func (p Path) fit(name string) int {
	sameCase := 1
	for i, part := range p {
		head, rest, more := cutParts(name, part.Name)
		if head != part.Name {
			if sameCase = 0; part.Exact || !strings.EqualFold(head, part.Name) {
				return 0
			}
		}
		if part.Name == "" {
			return 0
		} else if !more {
			return 2*(i+1) + sameCase
		}
		name = rest
	}
	return 0
}

// cutParts cuts name at a dot, after as many dots as like has.
func cutParts(name, like string) (head, rest string, more bool) {
	dots := strings.Count(like, ".")
	for i := range len(name) {
		if name[i] == '.' {
			if dots--; dots < 0 {
				return name[:i], name[i+1:], true
			}
		}
	}
	return name, "", false
}

// Find returns the index of the name that best matches the start of the path,
// or -1, and the number of parts that it covers.
func (p Path) Find(names []string) (at, used int) {
	at, best := -1, 0
	for i, name := range names {
		if fit := p.fit(name); fit > best {
			at, best = i, fit
		}
	}
	return at, best / 2
}

// Step follows the start of the path into v. It returns what it found, the
// name of that in an object, and the number of parts used, which is 0 if v has no such thing.
func (p Path) Step(v event.Value) (found event.Value, name string, used int) {
	if p[0].Name == "" {
		n := p[0].Item
		for item := range v.Items() {
			if n--; n == 0 {
				return item, "", 1
			}
		}
		return null, "", 0
	}
	best := 0
	for member, value := range v.Members() {
		if fit := p.fit(member); fit > best {
			if found, name, best = value, member, fit; fit > 2*len(p) {
				break
			}
		}
	}
	return found, name, best / 2
}

// Follow returns what the path leads to in v, or NULL and false.
func (p Path) Follow(v event.Value) (event.Value, bool) {
	for len(p) > 0 {
		var used int
		if v, _, used = p.Step(v); used == 0 {
			return null, false
		}
		p = p[used:]
	}
	return v, true
}

// AppendSpelling appends the path's Suffix, with the names as v spells those that it has.
func (p Path) AppendSpelling(b []byte, v event.Value) []byte {
	for len(p) > 0 {
		found, name, used := p.Step(v)
		if name == "" {
			used, b = 1, append(b, p[:1].Suffix()...)
		} else {
			b = append(append(b, '.'), name...)
		}
		p, v = p[used:], found
	}
	return b
}
