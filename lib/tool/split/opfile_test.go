package split

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestLinesOfAnOpFile(t *testing.T) {
	for _, c := range []struct{ line, entry, problem string }{
		{"", "", ""},
		{"\t# tcp://a", "", ""},
		{" tcp://a:7000 # rack 2\r", "tcp://a:7000", ""},
		{"tcp://[::1]:7000", "tcp://[::1]:7000", ""},
		{"ssh -p 22 hôte 'cep-op --function f=#x'", "ssh -p 22 hôte 'cep-op --function f=#x'", ""},
		{"./op", "./op", ""},
		{"tcp://a:70000", "", "is not an address"},
		{"tcp://a:1 tcp://b:1", "", "one operator a line"},
		{"a:7000", "", "neither a command nor"},
		{"7000", "", "neither a command nor"},
		{"tls://a:7000", "", "neither a command nor"},
		{"--op tcp://a:7000", "", "starts with a flag"},
		{"\ufefftcp://a:7000", "", "does not show"},
		{"t\x00c\x00p", "", "does not show"},
	} {
		entry, err := parseEntry(c.line)
		if c.problem == "" && (err != nil || entry != c.entry) || c.problem != "" && (err == nil || !strings.Contains(err.Error(), c.problem)) {
			t.Errorf("%q: got %q and %v", c.line, entry, err)
		}
	}
}

func TestOnlySettledVersionsOfAnOpFileCount(t *testing.T) {
	f := opFile{path: filepath.Join(t.TempDir(), "list"), most: 2}
	for i, step := range []struct {
		text             string
		changed, problem bool
		entries          []string
	}{
		{"a", false, false, nil},
		{"a", true, false, []string{"a"}},
		{"", false, false, []string{"a"}}, // truncated by its writer
		{"b\n", false, false, []string{"a"}},
		{"b\nc\n", false, false, []string{"a"}},
		{"b\nc\n", true, false, []string{"b", "c"}},
		{"b\nc\n", false, false, []string{"b", "c"}},
		{"b\nc\nd\n", false, false, []string{"b", "c"}},
		{"b\nc\nd\n", false, true, []string{"b", "c"}},
		{"b\nc\nd\n", false, false, []string{"b", "c"}},
	} {
		if err := os.WriteFile(f.path, []byte(step.text), 0o600); err != nil {
			t.Fatal(err)
		}
		if changed, err := f.reread(); changed != step.changed || (err != nil) != step.problem || !slices.Equal(f.entries, step.entries) {
			t.Errorf("step %d: got %v, %v and %q", i, changed, err, f.entries)
		}
	}
}
