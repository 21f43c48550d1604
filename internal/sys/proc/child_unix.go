//go:build unix

package proc

import (
	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/internal/sys"
)

// Child is a process that this one started. Its methods may be called from any goroutine.
type Child struct {
	pid     int
	changed notifier
	done    chan struct{}

	// The rest is guarded by sys.Waiting.
	held, reaped bool
	exit         *sys.Exit
	// stop is the signal that stopped it last, and stopIsNew means that TakeStop has not told of that.
	stop      sys.Signal
	stopIsNew bool
}

// PID is for display and for looking at it. To signal it, use Handle.
func (c *Child) PID() int { return c.pid }

// Changed fires when it has stopped or ended.
func (c *Child) Changed() <-chan struct{} { return c.changed }

// Done is closed when it has ended.
func (c *Child) Done() <-chan struct{} { return c.done }

// Exit returns how it ended, if it has.
func (c *Child) Exit() (exit sys.Exit, ended bool) {
	sys.Waiting.Lock()
	defer sys.Waiting.Unlock()
	if c.exit == nil {
		return sys.Exit{}, false
	}
	return *c.exit, true
}

// TakeStop returns the signal that has stopped it since the last call, or 0.
func (c *Child) TakeStop() sys.Signal {
	sys.Waiting.Lock()
	defer sys.Waiting.Unlock()
	if !c.stopIsNew {
		return 0
	}
	c.stopIsNew = false
	return c.stop
}

// Continue lets it go on after a stop.
func (c *Child) Continue() { _ = c.Handle().Signal(sys.Continue) }

// Release lets a held child be reaped.
func (c *Child) Release() { reaper.change(func() { c.held = false }) }

// holdsNumber reports whether its pid is still its own.
func (c *Child) holdsNumber() bool {
	sys.Waiting.Lock()
	defer sys.Waiting.Unlock()
	return c != nil && !c.reaped
}

func (c *Child) lastStop() sys.Signal {
	sys.Waiting.Lock()
	defer sys.Waiting.Unlock()
	return c.stop
}

// peek is how the reaper takes the news of a held child.
func (c *Child) peek() {
	if c.exit != nil {
		return
	}
	n, err := waitid(byPID, c.pid, unix.WEXITED|unix.WSTOPPED|unix.WNOHANG|unix.WNOWAIT)
	switch {
	case err != nil || n.pid == 0:
	case n.code == codeExited:
		c.ended(sys.Exit{Code: n.status})
	case n.code == codeKilled, n.code == codeDumped:
		c.ended(sys.Exit{Signal: sys.Signal(n.status), DumpedCore: n.code == codeDumped})
	case n.code == codeStop:
		_, _ = waitid(byPID, c.pid, unix.WSTOPPED|unix.WNOHANG) // Or it would be news again.
		c.stopped(sys.Signal(n.status))
	}
}

func (c *Child) stopped(by sys.Signal) {
	if c != nil {
		c.stop, c.stopIsNew = by, true
		c.changed.notify()
	}
}

func (c *Child) ended(exit sys.Exit) {
	if c.exit == nil {
		c.exit = &exit
		close(c.done)
		c.changed.notify()
	}
}
