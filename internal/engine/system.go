package engine

import (
	"time"

	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/sys/proc"
)

// tree is what a run needs of a proc.Tree, which documents the methods.
type tree interface {
	PID() int
	Mark() string
	TellsWhenEmpty() bool
	Changed() <-chan struct{}
	Exit() (exit sys.Exit, ended bool)
	Empty() bool
	Members() ([]inspect.Process, error)
	Snapshot(depth inspect.Depth) (snapshot inspect.Snapshot, reaped time.Duration)
	Handle(p inspect.Process) proc.Handle

	Signal(sig sys.Signal)
	Interrupt(instead sys.Signal) (tools []inspect.Process)
	Inquire(q proc.Inquiry)
	EndCleanUp() (tools []inspect.Process)
	SignalStragglers(sig sys.Signal)
	Kill(deadline time.Time) error
	End(grace, killTime time.Duration) error
	ReapCommand()
	Leave()
	Close()
}

// source is what a run needs of an ipc.Source.
type source interface {
	Read(p []byte) (int, error)
	Widen(readSize int)
	Finish()
	Discard()
	Close()
}
