package sys

import (
	"os"
	"strconv"
	"strings"
	"syscall"
)

// Windows has no signals. Three names stand for what it does have: INT and TERM ask a process to end,
// by CTRL_BREAK, and KILL terminates it.

const (
	// LastSignal is the highest signal number.
	LastSignal = Terminate
	// User1 cannot be sent.
	User1 Signal = 10
)

// SignalOf reports false for anything but INT, TERM and KILL.
func SignalOf(received os.Signal) (Signal, bool) {
	number, ok := received.(syscall.Signal)
	return Signal(number), ok && Signal(number).exists()
}

func (s Signal) exists() bool { return s == Interrupt || s == Terminate || s == Kill }

// ForTerminal is false, since nothing stops a process for touching the console.
func (Signal) ForTerminal() bool { return false }

// Cancels is true, since nothing pauses a call here.
func (Signal) Cancels() bool { return true }

// Name returns a signal's name without "SIG", or its number if it has none.
func (s Signal) Name() string {
	switch s {
	case Interrupt:
		return "INT"
	case Terminate:
		return "TERM"
	case Kill:
		return "KILL"
	}
	return strconv.Itoa(int(s))
}

// ParseSignal reads the number or name of INT, TERM or KILL, in any letter case, with or without "SIG".
func ParseSignal(text string) (Signal, bool) {
	name := strings.TrimPrefix(strings.ToUpper(text), "SIG")
	for _, s := range []Signal{Interrupt, Terminate, Kill} {
		if name == s.Name() || name == strconv.Itoa(int(s)) {
			return s, true
		}
	}
	return 0, false
}
