package proc

import (
	"errors"
	"runtime"
	"slices"

	"golang.org/x/sys/windows"

	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// Handle is a process, with the proof that it is ours. The zero Handle proves nothing.
type Handle struct {
	// child is its own proof. Any other process must have the pid and start time of seen, and pass holds.
	child *Child
	seen  inspect.Process
	holds func() bool
}

// Signal terminates the process, for INT, TERM or KILL alike: only a whole tree can be asked to end.
// It is the only function that terminates a single process that has run.
func (h Handle) Signal(sig sys.Signal) error {
	if sig != sys.Interrupt && sig != sys.Terminate && sig != sys.Kill {
		return errors.ErrUnsupported
	}
	process, release, err := h.open(sig)
	if err != nil {
		return err
	}
	defer release()
	err = windows.TerminateProcess(process, statusFor(sig))
	if errors.Is(err, windows.ERROR_ACCESS_DENIED) {
		return ErrUnproved // We have the right, so it is ending already.
	}
	return err
}

// open opens the process before the proof, so that the proof is about the process that is signalled.
func (h Handle) open(sig sys.Signal) (process windows.Handle, release func(), err error) {
	if h.child != nil {
		h.child.terminated.CompareAndSwap(0, int32(sig))
		return h.child.process, func() { runtime.KeepAlive(h.child) }, nil
	} else if h.holds == nil {
		return 0, nil, ErrUnproved
	}
	process, err = windows.OpenProcess(windows.PROCESS_TERMINATE|windows.PROCESS_QUERY_LIMITED_INFORMATION,
		false, uint32(h.seen.PID))
	if errors.Is(err, windows.ERROR_ACCESS_DENIED) {
		return 0, nil, err
	} else if err != nil {
		return 0, nil, ErrUnproved
	}
	release = func() { closeHandle(process) }
	var start, end, kernel, user windows.Filetime
	err = windows.GetProcessTimes(process, &start, &end, &kernel, &user)
	if err != nil || uint64(start.HighDateTime)<<32|uint64(start.LowDateTime) != h.seen.Start || !h.holds() {
		release()
		return 0, nil, ErrUnproved
	}
	return process, release, nil
}

// Ask is Signal.
func (h Handle) Ask(sig sys.Signal) error { return h.Signal(sig) }

// Handle is good for as long as the Child is.
func (c *Child) Handle() Handle { return Handle{child: c} }

// Handle is good for a process that Members has listed, as long as that very process lives.
func (t *Tree) Handle(p inspect.Process) Handle {
	return Handle{seen: p, holds: func() bool {
		pids, _ := t.job.pids()
		return pids[p.PID]
	}}
}

// Listener is good while that very process listens on the TCP port.
func Listener(p inspect.Process, port int) Handle {
	return Handle{seen: p, holds: func() bool {
		return slices.Contains(inspect.Sockets([]inspect.Process{p}).Processes[0].ListeningPorts(), port)
	}}
}
