//go:build !standin

package proc

import (
	"errors"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
)

func becomeSubreaper() bool { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == nil }

// setDeathSignal relies on Go never ending a thread unless a goroutine exits while locked to it:
// the kernel sends this signal when the forking thread ends, not the process.
func setDeathSignal(attributes *syscall.SysProcAttr, sig sys.Signal) {
	attributes.Pdeathsig = syscall.Signal(sig)
}

// reapedCPU is the CPU time of the children that this process has reaped.
func reapedCPU() time.Duration {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_CHILDREN, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// tracer is never needed, or at hand: a tree either adopts its orphans or is polled.
type tracer struct{}

func (*Tree) startTracing()              {}
func (*tracer) listed([]inspect.Process) {}
func (*tracer) awaitsFork() bool         { return false }
func (*tracer) stop()                    {}

// pin is a pidfd, which stands for one process for good. The zero pin is none.
type pin struct {
	fd   int
	open bool
}

func openPin(pid int) pin {
	fd, err := unix.PidfdOpen(pid, 0)
	return pin{fd, err == nil}
}

// signal gives errors.ErrUnsupported on old kernels and in some sandboxes.
func (p pin) signal(sig syscall.Signal) error {
	if !p.open {
		return errors.ErrUnsupported
	}
	err := unix.PidfdSendSignal(p.fd, sig, nil, 0)
	if err != nil && !errors.Is(err, unix.ESRCH) {
		return errors.ErrUnsupported
	}
	return err
}

func (p pin) close() {
	if p.open {
		_ = unix.Close(p.fd)
	}
}
