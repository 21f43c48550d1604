//go:build !standin

package proc

import (
	"os"
	"os/signal"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Alarm has the kernel continue this process if a signal has stopped it when it must act.
type Alarm struct {
	timer int32
	armed bool
}

// NewAlarm returns an Alarm that is not set. Where the system refuses a timer, it never rings.
func NewAlarm() *Alarm {
	// The kernel repeats only a signal that is caught.
	signal.Notify(make(chan os.Signal, 1), unix.SIGCONT)
	event := struct {
		_              uintptr
		signal, notify int32
		_              [52]byte
	}{signal: int32(unix.SIGCONT)}
	a := &Alarm{}
	_, _, errno := unix.RawSyscall(unix.SYS_TIMER_CREATE, unix.CLOCK_MONOTONIC,
		uintptr(unsafe.Pointer(&event)), uintptr(unsafe.Pointer(&a.timer)))
	a.armed = errno == 0
	return a
}

// Set makes it ring from shortly before at until it is set again. The zero time turns it off.
func (a *Alarm) Set(at time.Time) {
	// The lead lets the process catch up with the command's output before it judges any silence.
	const lead = 50 * time.Millisecond
	var when unix.ItimerSpec
	if !at.IsZero() {
		when.Value = unix.NsecToTimespec(int64(max(1, time.Until(at)-lead)))
		when.Interval = unix.NsecToTimespec(int64(lead))
	}
	if a.armed {
		_, _, _ = unix.RawSyscall6(unix.SYS_TIMER_SETTIME, uintptr(a.timer), 0, uintptr(unsafe.Pointer(&when)), 0, 0, 0)
	}
}
