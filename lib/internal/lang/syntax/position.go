// Package syntax turns rule text into a tree. It checks only what the grammar
// says; what names mean, and whether a rule makes sense, is package rule's work.
package syntax

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// File is a named text of rules.
type File struct {
	Name string
	Text string
}

// Position is a place in a File. The zero Position is that of a clause which is absent.
type Position struct {
	File   *File
	Offset int // in bytes
}

// Pos returns p. A node gets this method by embedding its Position.
func (p Position) Pos() Position { return p }

// Place returns "file:line:column", counting characters from 1.
func (p Position) Place() string {
	if p.File == nil {
		return "rule"
	}
	before, _ := p.line()
	line := 1 + strings.Count(p.File.Text[:p.Offset], "\n")
	return fmt.Sprintf("%s:%d:%d", p.File.Name, line, 1+utf8.RuneCountInString(before))
}

// Errorf returns an *Error at p.
func (p Position) Errorf(format string, a ...any) error {
	return &Error{Position: p, Message: fmt.Sprintf(format, a...)}
}

// line returns p's line, cut in two at p.
func (p Position) line() (before, after string) {
	before, after = p.File.Text[:p.Offset], p.File.Text[p.Offset:]
	before = before[strings.LastIndexByte(before, '\n')+1:]
	after, _, _ = strings.Cut(after, "\n")
	return strings.TrimPrefix(before, byteOrderMark), strings.TrimSuffix(after, "\r")
}

const byteOrderMark = "\ufeff"

// Error is a problem at a place in a rule.
type Error struct {
	Position
	Message string
}

// Error returns the place and the problem, then the line and a caret under it.
func (e *Error) Error() string {
	head := e.Place() + ": " + e.Message
	if e.File == nil {
		return head
	}
	const context = 60 // characters each side, so that the caret stays on the screen
	left, right := e.line()
	before, after := printable(left), printable(right)
	if len(before) > context {
		before = append([]rune("..."), before[len(before)-context:]...)
	}
	if len(after) > context {
		after = append(after[:context], []rune("...")...)
	}
	return fmt.Sprintf("%s\n    %s%s\n    %s^", head, string(before), string(after), strings.Repeat(" ", len(before)))
}

// printable keeps tabs and control characters from moving the caret or driving the terminal.
func printable(text string) []rune {
	runes := []rune(text)
	for i, r := range runes {
		if !unicode.IsGraphic(r) {
			runes[i] = ' '
		}
	}
	return runes
}
