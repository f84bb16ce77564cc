// Package page puts measured tables into the pages under docs/, so that no figure there is typed by hand.
package page

import (
	"fmt"
	"os"
	"strings"
)

// Table is rows of cells, the first of them the header.
type Table [][]string

// Add appends a row.
func (t *Table) Add(cells ...string) { *t = append(*t, cells) }

// Write prints the table, and puts it in a file between the marks <!-- name --> and <!-- end -->. With no file it only prints.
func (t Table) Write(file, name string) error {
	var text strings.Builder
	for i, row := range t {
		fmt.Fprintf(&text, "| %s |\n", strings.Join(row, " | "))
		if i == 0 {
			fmt.Fprintf(&text, "|---%s|\n", strings.Repeat("|--:", len(row)-1))
		}
	}
	if fmt.Println(text.String()); file == "" {
		return nil
	}
	old, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	mark := "<!-- " + name + " -->\n"
	before, rest, begun := strings.Cut(string(old), mark)
	_, after, ended := strings.Cut(rest, "<!-- end -->")
	if !begun || !ended {
		return fmt.Errorf("%s has no place for the table %s", file, name)
	}
	return os.WriteFile(file, []byte(before+mark+text.String()+"<!-- end -->"+after), 0o644)
}
