//go:build !portable

package tree

import (
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/internal/sys/inspect"
)

func becomeSubreaper() bool { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == nil }

// wouldWaitFor reports whether a child matches, without reaping it.
func wouldWaitFor(idType, id int) bool {
	var info unix.Siginfo
	return unix.Waitid(idType, id, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) == nil
}

func hasChildren() bool { return wouldWaitFor(unix.P_ALL, 0) }

// ReapedCPU is the CPU time of the children that this process has reaped.
func ReapedCPU() time.Duration {
	var usage unix.Rusage
	if unix.Getrusage(unix.RUSAGE_CHILDREN, &usage) != nil {
		return 0
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func ownChildren() []int {
	if inspect.Available() {
		return inspect.Children(os.Getpid())
	}
	return probeChildren()
}

// probeChildren finds our children without /proc, by asking the kernel about each pid in turn.
// Pids are handed out in order, so it starts at our own and stops after the first block with a find.
func probeChildren() []int {
	const block, pidLimit = 1 << 13, 1 << 22
	var children []int
	for start := 0; start < pidLimit && len(children) == 0 && hasChildren(); start += block {
		for offset := range block {
			if pid := (os.Getpid() + start + offset) % pidLimit; pid > 1 && wouldWaitFor(unix.P_PID, pid) {
				children = append(children, pid)
			}
		}
	}
	return children
}

// Send signals a process that need not be our child, unless its pid has been reused.
func Send(p inspect.Process, sequence ...syscall.Signal) error {
	if p.PID <= 1 {
		return syscall.ESRCH
	}
	handle, openErr := unix.PidfdOpen(p.PID, 0)
	if openErr == nil {
		defer unix.Close(handle)
	}
	if now, ok := inspect.Get(p.PID); !ok || !now.Same(&p) {
		return syscall.ESRCH
	}
	for _, sig := range sequence {
		err := openErr
		if err == nil {
			err = unix.PidfdSendSignal(handle, sig, nil, 0)
		}
		// Old kernels and some sandboxes have no pidfd.
		if err != nil && !errors.Is(err, syscall.ESRCH) {
			err = signalPID(p.PID, sig)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
