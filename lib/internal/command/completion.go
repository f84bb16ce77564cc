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
		return (&cli.App{Name: root.Name, Flags: root.Flags, Commands: root.Subcommands, HideHelp: true, HideVersion: true}).ToFishCompletion()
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
	var commands []string
	for _, sub := range root.VisibleCommands() {
		commands = append(commands, sub.Name)
	}
	arm := func(pattern string, c *cli.Command) {
		var flags []string
		for _, flag := range c.VisibleFlags() {
			for _, name := range flag.Names() {
				flags = append(flags, dashed(name))
			}
		}
		fmt.Fprintf(&out, "\t%s) flags='%s' commands='%s' ;;\n", pattern, strings.Join(flags, " "), strings.Join(commands, " "))
	}
	for _, sub := range root.VisibleCommands() {
		arm(sub.Name, sub)
	}
	arm("*", root)
	return out.String()
}
