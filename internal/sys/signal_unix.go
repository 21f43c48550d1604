//go:build unix

package sys

import (
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// The signals of job control.
const (
	Continue = Signal(unix.SIGCONT)
	Stop     = Signal(unix.SIGSTOP)
	// Suspend is what Ctrl-Z sends.
	Suspend = Signal(unix.SIGTSTP)
)

// User1 is USR1, whose number differs between systems.
const User1 = Signal(unix.SIGUSR1)

// SignalOf reports false for anything but a signal of this system.
func SignalOf(received os.Signal) (Signal, bool) {
	number, ok := received.(syscall.Signal)
	return Signal(number), ok
}

// ForTerminal reports whether s stops a process for touching the terminal from the background.
func (s Signal) ForTerminal() bool { return s == Signal(unix.SIGTTIN) || s == Signal(unix.SIGTTOU) }

// Cancels reports whether s asks for the end of a call, as all do but those that pause and resume it.
func (s Signal) Cancels() bool { return s != Suspend && s != Continue }

// Name returns a signal's name without "SIG", or its number if it has none.
func (s Signal) Name() string {
	switch {
	case s == firstRealtime:
		return "RTMIN"
	case s > firstRealtime && s <= (firstRealtime+LastSignal)/2:
		return "RTMIN+" + strconv.Itoa(int(s-firstRealtime))
	case s > firstRealtime && s < LastSignal:
		return "RTMAX-" + strconv.Itoa(int(LastSignal-s))
	case s > firstRealtime && s == LastSignal:
		return "RTMAX"
	case s == Signal(unix.SIGIO):
		return nameOfIO
	}
	if name := unix.SignalName(syscall.Signal(s)); name != "" {
		return strings.TrimPrefix(name, "SIG")
	}
	return strconv.Itoa(int(s))
}

// ParseSignal reads a number or a name, in any letter case, with or without "SIG". It accepts 0.
func ParseSignal(text string) (Signal, bool) {
	name := strings.TrimPrefix(strings.ToUpper(text), "SIG")
	if number, err := strconv.ParseUint(name, 10, 16); err == nil {
		return Signal(number), Signal(number) <= LastSignal
	}
	if offset, ok := strings.CutPrefix(name, "RTMIN"); ok {
		return realtime(firstRealtime, offset)
	}
	if offset, ok := strings.CutPrefix(name, "RTMAX"); ok {
		return realtime(LastSignal, offset)
	}
	switch name {
	case "EXIT":
		return 0, true
	case "IOT":
		name = "ABRT"
	case "CLD":
		name = "CHLD"
	case nameOfIO:
		name = "IO"
	}
	number := unix.SignalNum("SIG" + name)
	return Signal(number), number != 0
}

func realtime(base Signal, offset string) (Signal, bool) {
	n, err := strconv.ParseInt(offset, 10, 16)
	if err != nil && offset != "" {
		return 0, false
	}
	s := base + Signal(n)
	return s, s >= firstRealtime && s <= LastSignal
}
