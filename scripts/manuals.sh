#!/bin/sh
# Writes the manual pages and shell completions of the tools in BIN under SHARE.
set -eu
bin=${1:?usage: manuals.sh BIN SHARE} share=${2:?usage: manuals.sh BIN SHARE}

mkdir -p "$share/man/man1" "$share/bash-completion/completions" "$share/zsh/site-functions" "$share/fish/vendor_completions.d"
for tool in "$bin"/cep-*; do
	name=${tool##*/}
	"$tool" --man >"$share/man/man1/$name.1"
	"$tool" --completion bash >"$share/bash-completion/completions/$name"
	"$tool" --completion zsh >"$share/zsh/site-functions/_$name"
	"$tool" --completion fish >"$share/fish/vendor_completions.d/$name.fish"
done
