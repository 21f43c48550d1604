package proc

import (
	"syscall"
	"time"
	"unsafe"
)

// setDisposition installs SIG_DFL or SIG_IGN without telling the Go runtime.
func setDisposition(sig syscall.Signal, handler uintptr) {
	action := struct {
		handler, trampoline uintptr
		mask, flags         uint32
	}{handler: handler}
	_, _, _ = syscall.RawSyscall(syscall.SYS_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&action)), 0)
}

// raise pauses after sending, because another thread may be the one that takes the signal.
func raise(sig syscall.Signal) {
	_ = syscall.Kill(syscall.Getpid(), sig)
	time.Sleep(50 * time.Millisecond)
}

func disableCore() { _ = syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{}) }
