package stack

import "errors"

// Listener picks the stacks that a runtime prints out of one stream of a command's output.
type Listener interface {
	// Hear takes the next line, of which only the last may lack its end. It returns the text that has turned out
	// to be the command's own, and Flush what it still holds of that.
	Hear(line string) (own string)
	Flush() (own string)
	// Answered reports whether every process that was asked has printed its stacks.
	Answered() bool
	// Dumps returns those stacks by pid. It reads source files.
	Dumps() map[int]*Dump
}

// ErrHandlesTERM means that a process must not be ended by another signal, since it may have a handler for TERM.
var ErrHandlesTERM = errors.New("asking it could skip a TERM handler")
