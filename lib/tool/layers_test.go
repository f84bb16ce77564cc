package tool_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// layers reads the table of docs/architecture.md: each package's row, and the row of "the world".
func layers(t *testing.T) (rows map[string]int, world int) {
	page, err := os.ReadFile("../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	rows = map[string]int{}
	for i, row := range regexp.MustCompile("(?m)^\\| ([a-z ]+) \\| (`.*?`) \\|").FindAllStringSubmatch(string(page), -1) {
		if row[1] == "the world" {
			world = i
		}
		for _, name := range strings.Fields(strings.ReplaceAll(row[2], "`", "")) {
			rows[name] = i
		}
	}
	return rows, world
}

func TestSourceKeepsToItsLayers(t *testing.T) {
	rows, world := layers(t)
	files, _ := filepath.Glob("../*/*.go")
	deeper, _ := filepath.Glob("../*/*/*.go")
	found := map[string]bool{}
	for _, name := range append(files, deeper...) {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		row, listed := rows[file.Name.Name]
		if found[file.Name.Name] = true; !listed {
			t.Errorf("%s: the table lacks its package", name)
		}
		for _, spec := range file.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			if strings.Contains(imported, "/cep/lib/") && rows[path.Base(imported)] > row {
				t.Errorf("%s imports %s, from a later layer", name, imported)
			}
			if row < world && slices.Contains([]string{"os", "os/exec", "net", "syscall"}, imported) {
				t.Errorf("%s imports %s, above the world", name, imported)
			}
		}
		for node := range ast.Preorder(file) {
			if row < world && worldly(node) {
				t.Errorf("%s has a goroutine or reads the clock, above the world", name)
			}
		}
	}
	for name := range rows {
		if !found[name] {
			t.Errorf("the table has %s, and the source does not", name)
		}
	}
}

func worldly(node ast.Node) bool {
	if selector, ok := node.(*ast.SelectorExpr); ok {
		from, _ := selector.X.(*ast.Ident)
		return from != nil && from.Name == "time" &&
			slices.Contains([]string{"Now", "Since", "Until", "Sleep", "After", "AfterFunc", "Tick", "NewTimer", "NewTicker"}, selector.Sel.Name)
	}
	_, starts := node.(*ast.GoStmt)
	return starts
}
