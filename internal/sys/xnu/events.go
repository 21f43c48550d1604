package xnu

import (
	"encoding/binary"
	"errors"
	"syscall"

	"github.com/timebox/timebox/internal/sys/xnu/abi"
)

// Events tells of forks and exits. It does not say which process a fork has made: the kernel refuses
// NOTE_TRACK. Interrupt may be called from any goroutine; the other methods belong to one.
type Events struct {
	calls Calls
	queue int
}

// OpenEvents makes a kqueue, which no child inherits.
func (k Kernel) OpenEvents() (*Events, error) {
	queue, err := k.Calls.Kqueue()
	if err != nil {
		return nil, err
	}
	e := &Events{k.Calls, queue}
	if err := e.change(abi.Kevent{Filter: abi.EVFILT_USER, Flags: abi.EV_ADD | abi.EV_CLEAR}); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

func (e *Events) change(change abi.Kevent) error {
	encoded, err := binary.Append(nil, binary.LittleEndian, change)
	if err == nil {
		_, err = e.calls.Kevent(e.queue, encoded, nil)
	}
	return err
}

// Watch asks for what a process does from now on. It fails with ESRCH for one that is on its way out.
func (e *Events) Watch(pid int) error {
	return e.change(abi.Kevent{
		Ident: uint64(pid), Filter: abi.EVFILT_PROC, Flags: abi.EV_ADD, Notes: abi.NOTE_EXIT | abi.NOTE_FORK,
	})
}

// Await blocks until something has happened, and returns the pids that have exited and so are no longer
// watched. Such a process may be listed as exiting for a moment more.
func (e *Events) Await() (exited []int, err error) {
	const most = 256
	buffer := make([]byte, most*sizeOf[abi.Kevent]())
	count, err := e.calls.Kevent(e.queue, nil, buffer)
	if errors.Is(err, syscall.EINTR) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	events, err := decodeAll[abi.Kevent](buffer[:count*sizeOf[abi.Kevent]()])
	for _, event := range events {
		if event.Filter == abi.EVFILT_PROC && event.Notes&abi.NOTE_EXIT != 0 {
			exited = append(exited, int(event.Ident))
		}
	}
	return exited, err
}

// Interrupt makes the present or the next Await return.
func (e *Events) Interrupt() {
	_ = e.change(abi.Kevent{Filter: abi.EVFILT_USER, Notes: abi.NOTE_TRIGGER})
}

// Close must not overlap with another method.
func (e *Events) Close() { e.calls.Close(e.queue) }
