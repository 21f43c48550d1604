package signals

import (
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// Last is the highest signal number.
	Last syscall.Signal = 64
	// firstRealtime is glibc's SIGRTMIN; it keeps 32 and 33 for itself.
	firstRealtime syscall.Signal = 34
	ioName                       = "POLL"
)

// setDisposition installs SIG_DFL or SIG_IGN without telling the Go runtime.
func setDisposition(sig syscall.Signal, handler uintptr) {
	action := struct {
		handler uintptr
		rest    [3]uint64
	}{handler: handler}
	const sigsetSize = 8
	_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&action)), 0, sigsetSize, 0, 0)
}

// raise signals the calling thread, so that the signal has had its effect by the time it returns.
func raise(sig syscall.Signal) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var set unix.Sigset_t
	bits := int(unsafe.Sizeof(set.Val[0])) * 8
	set.Val[int(sig-1)/bits] = 1 << (int(sig-1) % bits)
	_ = unix.PthreadSigmask(unix.SIG_UNBLOCK, &set, nil)
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), sig)
}

// disableCore uses the dumpable flag because a core_pattern pipe ignores RLIMIT_CORE.
func disableCore() { _ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }
