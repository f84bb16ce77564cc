// Package engine groups the state machines that turn events into matches.
// Messages and the time go in, and messages come out: nothing here may start a
// goroutine, read a clock or do I/O. So the simulator and the fault tests drive
// the same code as the tools do.
//
// An event passes through window (the finder), splitter, operator and merger,
// which speak protocol. An operator runs a matcher from sequence or recognize;
// match is the contract of the two, and form picks one for a rule. Package
// state saves what a rule holds, restart finds where a failed job can resume,
// and trace records a job for cep-model.
package engine
