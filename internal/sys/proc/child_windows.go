package proc

import (
	"runtime"
	"sync/atomic"

	"golang.org/x/sys/windows"

	"github.com/timebox/timebox/exitcodes"
	"github.com/timebox/timebox/internal/sys"
)

// Child is a process that this one started. Its methods may be called from any goroutine.
type Child struct {
	pid int
	// process stays open as long as the Child is in use, which keeps the pid from being reused.
	process windows.Handle
	changed notifier
	done    chan struct{}
	// asked is the signal that CTRL_BREAK was sent for, and terminated the first that it was terminated for.
	asked, terminated atomic.Int32
}

func newChild(info windows.ProcessInformation, changed notifier) *Child {
	c := &Child{pid: int(info.ProcessId), process: info.Process, changed: changed, done: make(chan struct{})}
	runtime.AddCleanup(c, closeHandle, c.process)
	go func() {
		awaitEnd(c.process)
		close(c.done)
		c.changed.notify()
	}()
	return c
}

// statusFor is the exit status of a process that we terminate.
func statusFor(sig sys.Signal) uint32 { return uint32(exitcodes.ForSignal(int(sig))) }

// PID is for display and for looking at it. To signal it, use Handle.
func (c *Child) PID() int { return c.pid }

// Changed fires when it has ended.
func (c *Child) Changed() <-chan struct{} { return c.changed }

// Done is closed when it has ended.
func (c *Child) Done() <-chan struct{} { return c.done }

// Exit returns how it ended, if it has by this very moment. Only an end that we brought about counts as one by a
// signal.
func (c *Child) Exit() (exit sys.Exit, ended bool) {
	defer runtime.KeepAlive(c)
	var status uint32
	event, _ := windows.WaitForSingleObject(c.process, 0)
	if event != windows.WAIT_OBJECT_0 || windows.GetExitCodeProcess(c.process, &status) != nil {
		return sys.Exit{}, false
	}
	asked, terminated := sys.Signal(c.asked.Load()), sys.Signal(c.terminated.Load())
	switch {
	case terminated != 0 && status == statusFor(terminated):
		return sys.Exit{Signal: terminated}, true
	case asked != 0 && status == uint32(windows.STATUS_CONTROL_C_EXIT):
		return sys.Exit{Signal: asked}, true
	}
	return sys.Exit{Code: int(status)}, true
}

// TakeStop returns 0: no signal stops a process here.
func (*Child) TakeStop() sys.Signal { return 0 }

// Continue does nothing.
func (*Child) Continue() {}

// Release does nothing: there is no reaping to hold back.
func (*Child) Release() {}
