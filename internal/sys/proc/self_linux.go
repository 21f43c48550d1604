package proc

import (
	"runtime"
	"syscall"
	"unsafe"
)

const sigsetSize = 8

// setDisposition installs SIG_DFL or SIG_IGN without telling the Go runtime.
func setDisposition(sig syscall.Signal, handler uintptr) {
	action := struct {
		handler uintptr
		rest    [3]uint64
	}{handler: handler}
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION,
		uintptr(sig), uintptr(unsafe.Pointer(&action)), 0, sigsetSize, 0, 0)
}

// raise signals the calling thread, so that the signal has had its effect by the time it returns.
func raise(sig syscall.Signal) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	const unblock = 1
	set := uint64(1) << (sig - 1)
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGPROCMASK,
		unblock, uintptr(unsafe.Pointer(&set)), 0, sigsetSize, 0, 0)
	_ = syscall.Tgkill(syscall.Getpid(), syscall.Gettid(), sig)
}

// disableCore uses the dumpable flag because a core_pattern pipe ignores RLIMIT_CORE.
func disableCore() { _, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_DUMPABLE, 0, 0) }
