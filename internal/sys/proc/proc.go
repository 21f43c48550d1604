// Package proc starts processes, and then signals, reaps and ends everything that descends from them.
//
// One function reaps, and one sends signals. The second takes a [Handle], which proves at that very
// moment that its target is ours. What cannot be proved is left alone.
package proc

import (
	"errors"

	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/sys/ipc"
)

// Command says what to start.
type Command struct {
	// Path is the program if it differs from Args[0].
	Path string
	Args []string
	Dir  string
	Env  []string
	// Stdio are its standard files. Others that this process inherited are passed on too.
	Stdio [3]ipc.File
	// Pass, if not 0, is a file of our own that this child alone inherits, under the same number.
	Pass      ipc.File
	Placement Placement
	// DeathSignal is sent to the child if this process dies, where the system can do that.
	DeathSignal sys.Signal
	// foreground makes its new group the foreground group of the terminal that is its stdin.
	foreground bool //nolint:unused,nolintlint // Windows has no such group.
}

// Inquiry is a signal on which some processes print their stacks and end.
type Inquiry struct {
	Signal sys.Signal
	// Relays are the processes through which that output goes.
	Asked, Relays []inspect.Process
}

// Placement is a child's process group and session.
type Placement uint8

// The placements.
const (
	SameGroup Placement = iota
	NewGroup
	// NewSession also leaves the controlling terminal behind.
	NewSession
)

var (
	// ErrUnproved means that a target is gone, or cannot be shown to be ours. Nothing was sent.
	ErrUnproved = errors.New("it cannot be shown to be ours")
	// ErrStuck means that KILL has stopped having any effect on a tree.
	ErrStuck = errors.New("some processes do not die")
	// ErrOutOfTime means that a tree was still dying at a deadline.
	ErrOutOfTime = errors.New("some processes were still dying")
)

// notifier wakes one waiter, and forgets repeats that it has not taken yet.
type notifier chan struct{}

func (n notifier) notify() {
	select {
	case n <- struct{}{}:
	default:
	}
}
