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

// Catch relays to c those of the signals that are not ignored. Catching an ignored one would undo nohup.
func Catch(c chan<- os.Signal, wanted ...syscall.Signal) {
	for _, sig := range wanted {
		if !signal.Ignored(sig) {
			signal.Notify(c, sig)
		}
	}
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

// Default gives sig its default action. It is for signals that the Go runtime does not handle.
func Default(sig syscall.Signal) { setDisposition(sig, defaultAction) }
