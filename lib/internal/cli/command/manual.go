package command

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/urfave/cli/v2"
)

// manual returns the tool's manual page, in roff. The library's own would
// sort the flags, drop the names of their values and refill the pipelines.
func manual(root *cli.Command) string {
	var out strings.Builder
	fmt.Fprintf(&out, ".TH %s 1 \"\" \"cep %s\"\n.nh\n.ad l\n", strings.ToUpper(root.Name), release())
	fmt.Fprintf(&out, ".SH NAME\n%s \\- %s\n", root.Name, roff(root.Usage))
	fmt.Fprintf(&out, ".SH SYNOPSIS\n.nf\n%s\n.fi\n.SH DESCRIPTION\n", roff(synopsis(root)))
	explained := map[entry]bool{}
	manualProse(&out, root.Description)
	manualLists(&out, root, explained)
	for _, sub := range root.VisibleCommands() {
		fmt.Fprintf(&out, ".SH %s\n.nf\n%s\n.fi\n.PP\n", roff(strings.ToUpper(sub.HelpName)), roff(synopsis(sub)))
		manualProse(&out, sub.Description)
		manualLists(&out, sub, explained)
	}
	out.WriteString(".SH EXIT STATUS\n0 for success, 1 for a failed run, 2 for a wrong call.\n")
	out.WriteString(".SH SEE ALSO\ncep\\-gen(1), cep\\-split(1), cep\\-op(1), cep\\-merge(1), cep\\-model(1)\n")
	return out.String()
}

// manualProse fills paragraphs, and keeps indented lines as they are.
func manualProse(out *strings.Builder, text string) {
	for line := range strings.SplitSeq(strings.Trim(text, "\n"), "\n") {
		switch {
		case line == "":
			out.WriteString(".PP\n")
		case line[0] == ' ' || line[0] == '\t':
			fmt.Fprintf(out, ".nf\n%s\n.fi\n", roff(line))
		default:
			out.WriteString(roff(line) + "\n")
		}
	}
}

// manualLists only names the flags that the page has explained, for commands share most of theirs.
func manualLists(out *strings.Builder, c *cli.Command, explained map[entry]bool) {
	var again []string
	for _, s := range sections(c) {
		heading := ".SS " + roff(s.heading) + "\n"
		for _, e := range s.entries {
			if explained[e] {
				again = append(again, e.name)
				continue
			}
			fmt.Fprintf(out, "%s.TP\n\\fB%s\\fR\n%s\n", heading, roff(e.term), roff(e.text))
			heading, explained[e] = "", true
		}
	}
	if len(again) > 0 {
		fmt.Fprintf(out, ".PP\n%s\n", roff("As above: "+strings.Join(again, ", ")+"."))
	}
}

// roff escapes text so that it is neither taken as a request nor typeset unfit
// for pasting. The result is ASCII, because groff alone does not read UTF-8.
func roff(text string) string {
	var out strings.Builder
	for _, r := range strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "\n", "\n\\&").Replace(text) {
		if r > unicode.MaxASCII {
			fmt.Fprintf(&out, `\[u%04X]`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return `\&` + out.String()
}
