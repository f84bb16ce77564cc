package rule

import (
	"strconv"

	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/lang/syntax"
)

// Field is something that a rule reads of an event, at its first mention.
type Field struct {
	syntax.Position
	Index int       // in Set.Fields
	Path  expr.Path // empty for _source
	Hint  string    // what the author may have meant, for the warning if the input lacks the field
}

// String returns the field's name as the rule spells it, without quotes.
func (f *Field) String() string {
	if len(f.Path) == 0 {
		return sourceName
	}
	return f.Path.String()
}

// identity returns a key that two paths share only if they always find the same value.
func identity(path expr.Path) string {
	var b []byte
	for _, part := range path {
		b = strconv.AppendQuote(b, part.Name)
		b = strconv.AppendBool(strconv.AppendInt(b, part.Item, 10), part.Exact)
	}
	return string(b)
}

// The names that the language and the output keep for themselves.
const (
	ruleName   = "_rule"
	timeName   = "_time"
	idName     = "_id"
	sourceName = "_source"
)
