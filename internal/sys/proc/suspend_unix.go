//go:build unix

package proc

import (
	"os"
	"os/signal"

	"golang.org/x/sys/unix"
)

// Suspender lets this process act on Ctrl-Z before it stops.
type Suspender chan os.Signal

// CatchSuspend returns nil, which never fires, if there is no terminal.
func (t *Terminal) CatchSuspend() Suspender {
	if t == nil {
		return nil
	}
	s := make(Suspender, 1)
	signal.Notify(s, unix.SIGTSTP)
	return s
}

// Suspend stops this process as Ctrl-Z would have, and returns once it is continued. In an orphaned
// process group, where nobody could continue it, it returns at once.
func (s Suspender) Suspend() {
	signal.Ignore(unix.SIGTSTP) // Makes the runtime install its handler anew in Notify.
	setDisposition(unix.SIGTSTP, defaultAction)
	raise(unix.SIGTSTP)
	signal.Notify(s, unix.SIGTSTP)
}
