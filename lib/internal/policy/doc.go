// Package policy groups what decides which operator instance gets a window: the
// schedulers (schedule), the costs that they learn (cost), the paper's latency
// model (latency) and the costs of its workloads (emulate). A policy may change
// how soon a match appears, but never the output. Nothing here may see a rule's
// plan or an event's fields, read a clock or do I/O.
//
// A new scheduler is a file in schedule that implements Scheduler, and one
// entry in the table of schedule/policies.go. That offers it to cep-split and
// to cep-model alike.
package policy
