package command

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

// completion returns a script that completes the tool's commands and flags in a shell.
func completion(root *cli.Command, shell string) (string, error) {
	switch shell {
	case "bash":
		return fmt.Sprintf(bashCompletion, strings.ReplaceAll(root.Name, "-", "_"), wordCases(root), root.Name), nil
	case "zsh":
		return fmt.Sprintf(zshCompletion, root.Name, wordCases(root)), nil
	case "fish":
		return fishCompletion(root), nil
	}
	return "", Usage("--completion %q: give bash, zsh or fish", shell)
}

const bashCompletion = `_%[1]s() {
	local flags commands='' word=${COMP_WORDS[COMP_CWORD]}
	case ${COMP_WORDS[1]} in
%[2]s	esac
	if [[ $word == -* ]]; then
		COMPREPLY=($(compgen -W "$flags" -- "$word"))
	elif ((COMP_CWORD == 1)); then
		COMPREPLY=($(compgen -W "$commands" -- "$word"))
	fi
}
complete -o default -F _%[1]s %[3]s
`

const zshCompletion = `#compdef %s
local flags commands=''
case $words[2] in
%sesac
if [[ $PREFIX == -* ]]; then
	compadd -- ${=flags}
elif ((CURRENT == 2)) && [[ -n $commands ]]; then
	compadd -- ${=commands}
else
	_files
fi
`

// wordCases returns the arms of a shell case on the first argument, which set $flags and $commands.
func wordCases(root *cli.Command) string {
	var out strings.Builder
	arm := func(pattern string, c *cli.Command) {
		var flags []string
		for _, flag := range c.VisibleFlags() {
			for _, name := range flag.Names() {
				flags = append(flags, dashed(name))
			}
		}
		fmt.Fprintf(&out, "\t%s) flags='%s' commands='%s' ;;\n", pattern, strings.Join(flags, " "), strings.Join(commandNames(root), " "))
	}
	for _, sub := range root.VisibleCommands() {
		arm(sub.Name, sub)
	}
	arm("*", root)
	return out.String()
}

// fishCompletion stands in for the library's, which shows the backquotes of a usage, and offers files for commands.
func fishCompletion(root *cli.Command) string {
	var out strings.Builder
	offer := func(condition, what, text string) {
		fmt.Fprintf(&out, "complete -c %s -n '%s'%s -d '%s'\n", root.Name, condition, what, strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(text))
	}
	offerFlags := func(condition string, c *cli.Command) {
		for _, flag := range c.VisibleFlags() {
			what := ""
			for _, name := range flag.Names() {
				if len(name) == 1 {
					what += " -s " + name
				} else {
					what += " -l " + name
				}
			}
			if takesValue(flag) {
				what += " -r"
			}
			offer(condition, what, describe(flag).text)
		}
	}
	const after = "__fish_seen_subcommand_from "
	atStart := "not " + after + strings.Join(commandNames(root), " ")
	offerFlags(atStart, root)
	for _, sub := range root.VisibleCommands() {
		offer(atStart, " -f -a "+sub.Name, sub.Usage)
		offerFlags(after+sub.Name, sub)
	}
	return out.String()
}
