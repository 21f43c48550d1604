package proc

import (
	"syscall"
	"time"
	"unsafe"

	"github.com/timebox/timebox/internal/sys/xnu/abi"
)

// setDisposition installs SIG_DFL or SIG_IGN without telling the Go runtime.
func setDisposition(sig syscall.Signal, handler uintptr) {
	action := abi.Sigaction{Handler: uint64(handler)}
	_, _, _ = syscall.RawSyscall(syscall.SYS_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&action)), 0)
}

// raise pauses after sending, because another thread may be the one that takes the signal.
func raise(sig syscall.Signal) {
	_ = syscall.Kill(syscall.Getpid(), sig)
	time.Sleep(50 * time.Millisecond)
}

func disableCore() { _ = syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{}) }
