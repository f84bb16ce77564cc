package rule

import (
	"slices"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/lang/syntax"
)

// variable is the name of a step, a pattern variable or a subset.
type variable struct {
	syntax.Name
	set uint64
}

// declared returns the index of the variable that a declaration of name would repeat, or -1.
func (c *compiler) declared(name syntax.Name) int {
	return slices.IndexFunc(c.variables, func(v variable) bool { return v.Canonical() == name.Canonical() })
}

// find returns the index of the variable that name refers to, or -1.
func (c *compiler) find(name syntax.Name) int {
	if i := c.declared(name); i >= 0 {
		return i
	}
	return slices.IndexFunc(c.variables, func(v variable) bool { return sameName(v.Name, name) })
}

func sameName(a, b syntax.Name) bool { return a.Is(b.Text) || b.Is(a.Text) }

// require is find for a place where nothing else could be meant.
func (c *compiler) require(name syntax.Name) int {
	i := c.find(name)
	if i < 0 {
		c.fail(name.Position, "%s is not in the %s%s", name.Text, c.plan.Form.patternClause(), suggest(name.Text, c.variableNames()))
	}
	return i
}

func (c *compiler) variableNames() (names []string) {
	for _, v := range c.variables {
		names = append(names, v.Text)
	}
	return names
}

// declare gives name the next label.
func (c *compiler) declare(name syntax.Name) (label int) {
	if c.labels == expr.MaxNames {
		c.fail(name.Position, "a rule can have at most %d steps or pattern variables", expr.MaxNames)
		return 0
	}
	c.variables = append(c.variables, variable{name, 1 << c.labels})
	c.labels++
	return c.labels - 1
}

// classifiers returns what CLASSIFIER() gives for each label.
func (c *compiler) classifiers() (names []event.Value) {
	for _, v := range c.variables[:c.labels] {
		names = append(names, event.Text(v.Canonical()))
	}
	return names
}

func (c *compiler) bindDefines() {
	c.conditions = make([][]conjunct, c.labels)
	for _, define := range c.rule.Defines {
		switch label := c.require(define.Name); {
		case label < 0:
		case label >= c.labels:
			c.fail(define.Name.Position, "%s is a SUBSET; define its members instead", define.Name.Text)
		case c.conditions[label] != nil:
			c.fail(define.Name.Position, "%s is defined twice; join the conditions with AND or OR", define.Name.Text)
		default:
			c.conditions[label] = c.conjuncts(define.Expr, scope{clause: inDefine, own: label})
		}
	}
}

// names returns the tests of the names, by label.
func (c *compiler) names() (names []Name) {
	for label, conjuncts := range c.conditions {
		names = append(names, Name{c.variables[label].Text, c.test(conjuncts)})
	}
	return names
}
