// Package sys holds the words in which the rest of timebox speaks of the operating system. The
// packages below it make the system calls: proc starts and ends processes, inspect looks at them,
// and ipc has descriptors, links and locks.
package sys

// Signal is a signal's number, or 0 for none.
type Signal int

// The signals that have the same number on every system.
const (
	Hangup     Signal = 1
	Interrupt  Signal = 2
	Quit       Signal = 3
	Kill       Signal = 9
	BrokenPipe Signal = 13
	Terminate  Signal = 15
)

// String returns the full name, such as "SIGTERM".
func (s Signal) String() string { return "SIG" + s.Name() }

// Exit is how a process ended.
type Exit struct {
	// Code counts only if Signal is 0.
	Code       int
	Signal     Signal
	DumpedCore bool
}
