//go:build !standin

package inspect

import (
	"context"
	"errors"
	"os"
	"runtime"
	"time"
	"unsafe"

	"github.com/timebox/timebox/internal/sys/arch"

	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/internal/sys"
)

// stopTimeout is how long a thread is given to stop, for which it must get a CPU, and holdTimeout how long it may
// stay stopped. The reaper is kept waiting meanwhile.
const stopTimeout, holdTimeout = 200 * time.Millisecond, 50 * time.Millisecond

// pauseThread stops a thread and reads its registers.
func pauseThread(ctx context.Context, t *tracee) (arch.Registers, func() bool, error) {
	if arch.Host().Registers == nil {
		return arch.Registers{}, nil, errors.ErrUnsupported
	}
	stopped, resumed, ended := make(chan arch.Registers, 1), make(chan struct{}), make(chan error, 1)
	hold := func(registers arch.Registers) error {
		stopped <- registers
		select {
		case <-resumed:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(holdTimeout):
			return os.ErrDeadlineExceeded
		}
	}
	go trace(ctx, t, hold, ended)
	select {
	case registers := <-stopped:
		return registers, func() bool { close(resumed); return <-ended == nil }, nil
	case err := <-ended:
		return arch.Registers{}, nil, err
	case <-ctx.Done():
		return arch.Registers{}, nil, ctx.Err()
	}
}

// trace calls hold while the thread is stopped, and then sends the outcome.
func trace(ctx context.Context, t *tracee, hold func(arch.Registers) error, ended chan<- error) {
	// Only the thread that attached can detach. It must be unlocked again: Go ends a thread that stays
	// locked, and if that one had forked the command, the command would get its parent-death signal.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	ended <- t.stop(ctx, hold)
	// A thread cannot be detached before it stops, which one in uninterruptible sleep does only on waking.
	for pause := time.Millisecond; t.attached; pause = min(2*pause, 20*time.Millisecond) {
		time.Sleep(pause)
		sys.Waiting.Lock()
		_, _ = t.tryDetach(func(arch.Registers) error { return nil })
		sys.Waiting.Unlock()
	}
}

// tracee is a thread of another process. Its methods must all be called on one locked thread.
type tracee struct {
	pid, thread int
	attached    bool
	// raw is the whole register set. It may be read while the thread is held.
	raw unix.PtraceRegs
}

func (t *tracee) stop(ctx context.Context, hold func(arch.Registers) error) error {
	sys.Waiting.Lock()
	defer sys.Waiting.Unlock()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	err := unix.PtraceSeize(t.thread)
	if err != nil {
		return os.NewSyscallError("ptrace", err)
	}
	t.attached = true
	// This fails only if the thread is gone, which tryDetach finds out.
	_ = unix.PtraceInterrupt(t.thread)
	for start := time.Now(); ctx.Err() == nil && time.Since(start) < stopTimeout; {
		stopped, err := t.tryDetach(hold)
		if stopped {
			return err
		}
		if !t.attached {
			return os.ErrProcessDone
		}
		// Go's timers would round this up to a millisecond.
		pause := unix.NsecToTimespec(int64(time.Since(start) / 4))
		_ = unix.Nanosleep(&pause, nil)
	}
	return errors.New("the thread did not stop in time")
}

// tryDetach lets the thread go if it has ended or, after calling hold, if it has stopped. It asks ptrace about the
// stop rather than wait, whose report the reaper may have taken.
func (t *tracee) tryDetach(hold func(arch.Registers) error) (stopped bool, err error) {
	var info unix.Siginfo
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GETSIGINFO,
		uintptr(t.thread), 0, uintptr(unsafe.Pointer(&info)), 0, 0)
	if errno != 0 {
		t.releaseIfEnded()
		return false, nil
	}
	var raw unix.PtraceRegs
	err = unix.PtraceGetRegs(t.thread, &raw)
	set := unsafe.Slice((*uint64)(unsafe.Pointer(&raw)), unsafe.Sizeof(raw)/8)
	// Unless this is the stop that was asked for, it holds back a signal, which detaching must pass on.
	signal := info.Signo
	if info.Code>>8 == unix.PTRACE_EVENT_STOP {
		signal = 0
	}
	if err == nil && info.Code == unix.PTRACE_EVENT_STOP<<8|int32(unix.SIGTRAP) && arch.Host().RestartWait(set, t) {
		_ = unix.PtraceSetRegs(t.thread, &raw)
	}
	if err == nil {
		t.raw = raw
		err = hold(arch.Host().Registers(set))
	}
	_, _, errno = unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_DETACH, uintptr(t.thread), 0, uintptr(signal), 0, 0)
	t.attached = errno != 0
	return true, err
}

// releaseIfEnded deals with a thread that ends while traced. It stays a zombie until its tracer has
// waited for it, which for another's child only hands it back to its parent.
func (t *tracee) releaseIfEnded() {
	if !t.traces(t.thread) {
		// A thread that calls exec goes on under the id of its process.
		t.thread = t.pid
		t.attached = t.traces(t.pid)
		return
	}
	const ended = unix.WEXITED | unix.WNOHANG | unix.WALL
	const lastEndCode = 3 // CLD_DUMPED. A tracer is told of stops too, under later codes.
	var info unix.Siginfo
	err := unix.Waitid(unix.P_PID, t.thread, &info, ended|unix.WNOWAIT, nil)
	// Older versions of gVisor give a stop the code of a kill.
	if err != nil || info.Signo == 0 || info.Code > lastEndCode || !hasEnded(threadDir(t.pid, t.thread)) {
		return
	}
	t.attached = false
	stat, _ := parseStat(readFile(procDir(t.pid) + "stat"))
	if t.thread != t.pid || stat.Parent != os.Getpid() {
		_ = unix.Waitid(unix.P_PID, t.thread, &info, ended, nil)
	}
}

func (t *tracee) traces(thread int) bool {
	return valueOf(readFile(threadDir(t.pid, thread)+"status"), "TracerPid") == uint64(unix.Gettid())
}
