// Package port frees a TCP port by ending the processes that listen on it.
package port

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/reach"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/sys/proc"
	"github.com/timebox/timebox/internal/text"
)

const (
	grace = 2 * time.Second
	// giveUp ends the fight with a listener that is restarted as fast as it is killed.
	giveUp = 2*grace + time.Second
)

// Result lists the listeners that were seen, and those of them that were signalled.
type Result struct{ Seen, Signalled []inspect.Process }

// Find returns the listeners on a port. It fails if there is one that cannot be seen.
func Find(port int) ([]inspect.Process, error) {
	// A listener that is just exiting has closed its files but not yet its socket.
	for range 3 {
		holders, busy, err := inspect.Listeners(port)
		if errors.Is(err, inspect.ErrPartlyHidden) {
			busy, err = reach.AcceptsOnLoopback(port)
		}
		if err != nil {
			return nil, report.Problemf(envelope.PortBusy, "cannot see who listens on port %d: %v", port, err)
		}
		if !busy || len(holders) > 0 {
			return holders, nil
		}
		time.Sleep(50 * time.Millisecond)
	}
	return nil, report.Problemf(envelope.PortBusy, "port %d is held by a process that cannot be seen from here", port).
		Suggest("It may belong to another user or container; use another port.")
}

// Free sends the listeners TERM, and KILL after a grace, and returns when the port is free.
func Free(ctx context.Context, port int) (Result, error) {
	var result Result
	termAt := make(map[int]time.Time)
	for began := time.Now(); ; {
		holders, err := Find(port)
		if err != nil || len(holders) == 0 {
			return result, err
		}
		fresh := slices.DeleteFunc(slices.Clone(holders), func(p inspect.Process) bool {
			return contains(result.Seen, p)
		})
		result.Seen = append(result.Seen, fresh...)
		if i := slices.IndexFunc(fresh, isProtected); i >= 0 {
			return result, busy(port, fresh[i],
				"which is part of the system or started this call, and so is left alone")
		}
		if time.Since(began) > giveUp {
			return result, busy(port, holders[0], "which does not die or keeps being restarted")
		}
		for _, p := range holders {
			err := result.signal(p, port, termAt)
			if errors.Is(err, fs.ErrPermission) {
				return result, busy(port, p, "which this user may not signal")
			}
		}
		select {
		case <-ctx.Done():
			return result, ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// signal sends TERM to a listener that has not had it, and KILL once its grace is over.
func (r *Result) signal(p inspect.Process, port int, termAt map[int]time.Time) error {
	listener := proc.Listener(p, port)
	if contains(r.Signalled, p) {
		if time.Since(termAt[p.PID]) > grace {
			return listener.Signal(sys.Kill)
		}
		return nil
	}
	err := listener.Ask(sys.Terminate)
	if err == nil {
		r.Signalled, termAt[p.PID] = append(r.Signalled, p), time.Now()
	}
	return err
}

func contains(processes []inspect.Process, p inspect.Process) bool {
	return slices.ContainsFunc(processes, func(other inspect.Process) bool { return other.Same(&p) })
}

func busy(port int, p inspect.Process, why string) error {
	return report.Problemf(envelope.PortBusy, "port %d is held by %s, %s", port, text.Process(p.Name, p.PID), why).
		Suggest("Use another port, or stop that process by other means.")
}

func isProtected(p inspect.Process) bool {
	for pid := os.Getpid(); pid > 1; {
		if pid == p.PID {
			return true
		}
		ancestor, _ := inspect.Get(pid)
		pid = ancestor.Parent
	}
	return inspect.IsPartOfSystem(p)
}
