// Package runtime groups what runs the engine in a process: node puts
// goroutines, clocks and links around the engine's state machines, and function
// runs the programs that answer a user's own functions. Nothing here may read a
// flag, or decide what matches or where a window goes. (Built-in functions are
// in lang/expr.)
package runtime
