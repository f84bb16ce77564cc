// Package cli groups what the five command lines share: how any tool reads
// arguments, reports and exits (command), the flags of rules, operators and
// schedulers (settings), and the flags of brokers (connector). It turns flags
// into options, and may not handle events. A flag of one tool alone goes with
// that tool, in lib/tool.
package cli
