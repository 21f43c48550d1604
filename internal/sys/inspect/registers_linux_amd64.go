//go:build !standin

package inspect

import (
	"context"
	"errors"
	"os"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/internal/sys"
)

// stopPatience is how long a thread is given to stop, and so how long the reaper may be kept waiting.
// A thread must get a CPU in order to stop.
const stopPatience = 50 * time.Millisecond

type sample struct {
	registers Registers
	err       error
}

// runningRegisters stops a thread, reads its registers and lets it go.
func runningRegisters(ctx context.Context, pid, thread int) (Registers, error) {
	result := make(chan sample, 1)
	go func() {
		// Only the thread that attached can detach. It must be unlocked again: Go ends a thread that stays
		// locked, and if that one had forked the command, the command would get its parent-death signal.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		t := tracee{pid: pid, thread: thread}
		result <- t.sample(ctx)
		// A thread cannot be detached before it stops, which one in uninterruptible sleep does only on waking.
		for pause := time.Millisecond; t.attached; pause = min(2*pause, 20*time.Millisecond) {
			time.Sleep(pause)
			sys.Waiting.Lock()
			t.tryDetach()
			sys.Waiting.Unlock()
		}
	}()
	select {
	case s := <-result:
		return s.registers, s.err
	case <-ctx.Done():
		return Registers{}, ctx.Err()
	}
}

// tracee is a thread of another process. Its methods must all be called on one locked thread.
type tracee struct {
	pid, thread int
	attached    bool
}

func (t *tracee) sample(ctx context.Context) sample {
	sys.Waiting.Lock()
	defer sys.Waiting.Unlock()
	if ctx.Err() != nil {
		return sample{err: ctx.Err()}
	}
	err := unix.PtraceSeize(t.thread)
	if err != nil {
		return sample{err: os.NewSyscallError("ptrace", err)}
	}
	t.attached = true
	// This fails only if the thread is gone, which tryDetach finds out.
	_ = unix.PtraceInterrupt(t.thread)
	for start := time.Now(); ctx.Err() == nil && time.Since(start) < stopPatience; {
		registers, stopped := t.tryDetach()
		if stopped {
			return sample{registers: registers}
		}
		if !t.attached {
			return sample{err: os.ErrProcessDone}
		}
		// Go's timers would round this up to a millisecond.
		pause := unix.NsecToTimespec(int64(time.Since(start) / 4))
		_ = unix.Nanosleep(&pause, nil)
	}
	return sample{err: errors.New("the thread did not stop in time")}
}

// tryDetach lets the thread go if it has stopped or ended. It asks ptrace about the stop rather than
// wait, whose report the reaper may have taken.
func (t *tracee) tryDetach() (registers Registers, stopped bool) {
	var info unix.Siginfo
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GETSIGINFO, uintptr(t.thread), 0, uintptr(unsafe.Pointer(&info)), 0, 0)
	if errno != 0 {
		t.releaseIfEnded()
		return Registers{}, false
	}
	var raw unix.PtraceRegs
	err := unix.PtraceGetRegs(t.thread, &raw)
	// Unless this is the stop that was asked for, it holds back a signal, which detaching must pass on.
	signal := info.Signo
	if info.Code>>8 == unix.PTRACE_EVENT_STOP {
		signal = 0
	}
	if err == nil && info.Code == unix.PTRACE_EVENT_STOP<<8|int32(unix.SIGTRAP) {
		t.restartCall(raw)
	}
	_, _, errno = unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_DETACH, uintptr(t.thread), 0, uintptr(signal), 0, 0)
	t.attached = errno != 0
	return Registers{PC: raw.Rip, SP: raw.Rsp, FP: raw.Rbp}, err == nil && !t.attached
}

// restartCall hides the stop from a thread that was just entering one of the waits that the kernel
// fails with EINTR even when no handler runs.
func (t *tracee) restartCall(raw unix.PtraceRegs) {
	const codeSegment64 = 0x33
	if raw.Cs != codeSegment64 || int64(raw.Rax) != -int64(unix.EINTR) {
		return
	}
	switch raw.Orig_rax {
	case unix.SYS_EPOLL_WAIT, unix.SYS_EPOLL_PWAIT, unix.SYS_EPOLL_PWAIT2, unix.SYS_RT_SIGTIMEDWAIT, unix.SYS_SEMOP,
		unix.SYS_SEMTIMEDOP, unix.SYS_READ, unix.SYS_RECVFROM, unix.SYS_RECVMSG, unix.SYS_ACCEPT, unix.SYS_ACCEPT4:
		restartUnlessHandled := int64(-514) // The kernel's ERESTARTNOHAND.
		raw.Rax = uint64(restartUnlessHandled)
		_ = unix.PtraceSetRegs(t.thread, &raw)
	}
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
	if err != nil || info.Signo == 0 || info.Code > lastEndCode {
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
