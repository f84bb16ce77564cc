// Package files keeps a tool from writing over a file that it needs.
package files

import (
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/cep/cep/lib/internal/command"
	"github.com/cep/cep/lib/internal/link"
)

// Inputs returns the files on the command line, or else standard input.
func Inputs(c *cli.Context) []string {
	if c.NArg() == 0 {
		return []string{"-"}
	}
	return c.Args().Slice()
}

// Check refuses a call in which one of these flags names an input, or a file that another of them names.
func Check(c *cli.Context, inputs []string, flags ...string) error {
	taken := slices.Clone(inputs)
	for _, flag := range flags {
		paths := c.StringSlice(flag)
		if paths == nil && c.IsSet(flag) {
			paths = []string{c.String(flag)}
		}
		for _, path := range paths {
			if path == "" || path == "-" || link.IsTCP(path) {
				continue
			}
			if slices.ContainsFunc(taken, func(other string) bool { return same(path, other) }) {
				return command.Usage("--%s %s would write over a file that this run reads or writes; give another", flag, path)
			}
			taken = append(taken, path)
		}
	}
	return nil
}

func same(path, other string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return path == other
	}
	otherInfo, _ := os.Stat(other) // a file that is not there is not the same
	if other == "-" {
		otherInfo, _ = os.Stdin.Stat()
	}
	return info.Mode().IsRegular() && os.SameFile(info, otherInfo)
}
