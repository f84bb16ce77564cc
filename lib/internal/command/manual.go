package command

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

// manual returns the tool's manual page, in roff. The library's own would
// sort the flags, drop the names of their values and refill the pipelines.
func manual(root *cli.Command) string {
	var out strings.Builder
	fmt.Fprintf(&out, ".TH %s 1 \"\" \"cep %s\"\n.nh\n.ad l\n", strings.ToUpper(root.Name), release())
	fmt.Fprintf(&out, ".SH NAME\n%s \\- %s\n", root.Name, roff(root.Usage))
	manualPart(&out, "SYNOPSIS", root)
	for _, sub := range root.VisibleCommands() {
		manualPart(&out, strings.ToUpper(sub.HelpName), sub)
	}
	out.WriteString(".SH EXIT STATUS\n0 for success, 1 for a failed run, 2 for a wrong call.\n")
	out.WriteString(".SH SEE ALSO\ncep\\-gen(1), cep\\-split(1), cep\\-op(1), cep\\-merge(1), cep\\-model(1)\n")
	return out.String()
}

func manualPart(out *strings.Builder, heading string, c *cli.Command) {
	fmt.Fprintf(out, ".SH %s\n.nf\n%s\n.fi\n", roff(heading), roff(synopsis(c)))
	for _, s := range sections(c) {
		fmt.Fprintf(out, ".SS %s\n", roff(s.heading))
		for _, e := range s.entries {
			fmt.Fprintf(out, ".TP\n\\fB%s\\fR\n%s\n", roff(e.term), roff(e.text))
		}
	}
	out.WriteString(".SS Description\n")
	for line := range strings.SplitSeq(strings.Trim(c.Description, "\n"), "\n") {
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

// roff escapes text so that it is neither taken as a request nor typeset unfit for pasting.
func roff(text string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "\n", "\n\\&").Replace(text)
}
