package signals

import (
	"os"
	"os/signal"
	"syscall"
)

// The values of SIG_DFL and SIG_IGN.
const (
	defaultAction = 0
	ignoreAction  = 1
)

// Ignore discards sig from now on, also one that the Go runtime keeps for itself.
// Children started afterwards inherit that.
func Ignore(sig syscall.Signal) {
	signal.Ignore(sig)
	setDisposition(sig, ignoreAction)
}

// Die ends this process by sig, without a core file or a goroutine dump.
// It returns if the signal cannot end the process, as for pid 1.
func Die(sig syscall.Signal) {
	disableCore()
	setDisposition(sig, defaultAction)
	raise(sig)
}

// Suspend stops this process as Ctrl-Z would, and relays TSTP to c again once it is continued.
// In an orphaned process group, where nobody could continue it, it returns at once.
func Suspend(c chan<- os.Signal) {
	signal.Ignore(syscall.SIGTSTP) // Makes the runtime install its handler anew in Notify.
	setDisposition(syscall.SIGTSTP, defaultAction)
	raise(syscall.SIGTSTP)
	signal.Notify(c, syscall.SIGTSTP)
}

// IgnoreTerminalStops ignores TTIN and TTOU, or gives them their default action.
// The Go runtime leaves these two alone, so it need not be told.
func IgnoreTerminalStops(ignore bool) {
	action := uintptr(defaultAction)
	if ignore {
		action = ignoreAction
	}
	setDisposition(syscall.SIGTTIN, action)
	setDisposition(syscall.SIGTTOU, action)
}
