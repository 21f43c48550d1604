//go:build unix

package proc

import (
	"os"
	"os/signal"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/internal/sys"
)

// The values of SIG_DFL and SIG_IGN.
const (
	defaultAction = 0
	ignoreAction  = 1
)

// CatchCancels returns a channel that gets TERM, INT, HUP and QUIT, unless they were inherited as
// ignored. Catching each takes a round trip between threads, so it holds only once caught is closed.
func CatchCancels() (signals <-chan sys.Signal, caught <-chan struct{}) {
	received, cancels, catching := make(chan os.Signal, 4), make(chan sys.Signal, 4), make(chan struct{})
	go func() {
		for _, sig := range []syscall.Signal{unix.SIGTERM, unix.SIGINT, unix.SIGHUP, unix.SIGQUIT} {
			if !signal.Ignored(sig) { // Catching an ignored one would undo nohup.
				signal.Notify(received, sig)
			}
		}
		close(catching)
		for sig := range received {
			cancels <- sys.Signal(sig.(syscall.Signal))
		}
	}()
	return cancels, catching
}

// inheritedIgnoredINT is read before anything catches INT.
var inheritedIgnoredINT = signal.Ignored(unix.SIGINT)

// discardINT is like ignoring it, but children start with its default action.
var discardINT = sync.OnceFunc(func() { signal.Notify(make(chan os.Signal, 1), unix.SIGINT) })

// Ignore discards sig from now on, also one that the Go runtime keeps for itself.
// Children started afterwards inherit that.
func Ignore(sig sys.Signal) {
	signal.Ignore(syscall.Signal(sig))
	setDisposition(syscall.Signal(sig), ignoreAction)
}

// Die ends this process by sig, without a core file or a goroutine dump.
// It returns if the signal cannot end the process, as for pid 1.
func Die(sig sys.Signal) {
	disableCore()
	setDisposition(syscall.Signal(sig), defaultAction)
	raise(syscall.Signal(sig))
}

// OwnGroup is this process's group, or 0 if that lies outside its pid namespace.
func OwnGroup() int { return unix.Getpgrp() }

// SignalOwnGroup sends sig to this process and those that share its group, as the terminal would.
func SignalOwnGroup(sig sys.Signal) { _ = callerGroup(OwnGroup()).Signal(sig) }

// IgnoreTerminalStops ignores TTIN and TTOU, or gives them their default action.
// The Go runtime leaves these two alone, so it need not be told.
func IgnoreTerminalStops(ignore bool) {
	action := uintptr(defaultAction)
	if ignore {
		action = ignoreAction
	}
	setDisposition(unix.SIGTTIN, action)
	setDisposition(unix.SIGTTOU, action)
}

// LeaveFolder lets go of the working folder, which may be the caller's to remove or unmount.
func LeaveFolder() { _ = os.Chdir("/") }
