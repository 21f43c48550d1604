package proc

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/windows"

	"github.com/timebox/timebox/internal/sys"
)

// CatchCancels returns a channel that gets INT for Ctrl-C and Ctrl-Break, and TERM when the console
// is closed or the system shuts down. caught is closed already.
func CatchCancels() (signals <-chan sys.Signal, caught <-chan struct{}) {
	received, cancels, catching := make(chan os.Signal, 4), make(chan sys.Signal, 4), make(chan struct{})
	signal.Notify(received, os.Interrupt, syscall.SIGTERM)
	close(catching)
	go func() {
		for event := range received {
			sig, _ := sys.SignalOf(event)
			cancels <- sig
		}
	}()
	return cancels, catching
}

// Die ends this process with the status that a shell reports for sig.
func Die(sig sys.Signal) { os.Exit(int(statusFor(sig))) }

// OwnGroup is 0: there is no terminal to share with one.
func OwnGroup() int { return 0 }

// SignalOwnGroup does nothing: Ctrl-C reaches the caller's processes whatever the command does.
func SignalOwnGroup(sys.Signal) {}

// LeaveFolder lets go of the working folder, which nobody can remove while it is one.
func LeaveFolder() {
	system, _ := windows.GetSystemDirectory()
	_ = os.Chdir(system)
}

// OwnPrograms lists the paths at which this program may be started again.
func OwnPrograms() []string {
	path, _ := os.Executable()
	return []string{path}
}

// InitReaps is true: a process that has ended needs nobody to wait for it.
func InitReaps() bool { return true }

// ProcessesAreScarce is false: a limit on processes does not count threads here.
func ProcessesAreScarce() bool { return false }

// DropIdleCode does nothing.
func DropIdleCode() {}

// Alarm never rings: no signal stops a process here, so none has to wake it.
type Alarm struct{}

// NewAlarm returns an Alarm.
func NewAlarm() *Alarm { return &Alarm{} }

// Set does nothing.
func (*Alarm) Set(time.Time) {}
