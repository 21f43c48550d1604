//go:build unix

package proc

import (
	"errors"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// Handle is a process or a process group, with the proof that it is ours. The zero Handle proves nothing.
type Handle struct {
	number  int
	isGroup bool
	// One of these is the proof. byChild rests on an unreaped child, and is asked under sys.Waiting,
	// which keeps it true. byLooking rests on what the system shows.
	byChild, byLooking func() bool
}

// Signal sends the signals in order, and it is no error if one ends the process before the next.
// It is the only function that signals another process.
func (h Handle) Signal(sequence ...sys.Signal) error {
	if h.number <= 1 {
		return ErrUnproved // To kill(2), these numbers mean our own group, or everyone.
	}
	// A pin is opened before the proof, so that the proof is about the process that it stands for.
	var target pin
	proof := h.byLooking
	switch {
	case h.byChild != nil:
		sys.Waiting.Lock()
		defer sys.Waiting.Unlock()
		proof = h.byChild
	case !h.isGroup:
		target = openPin(h.number)
		defer target.close()
	}
	if proof == nil || !proof() {
		return ErrUnproved
	}
	number := h.number
	if h.isGroup {
		number = -number
	}
	for i, sig := range sequence {
		err := target.signal(syscall.Signal(sig))
		if errors.Is(err, errors.ErrUnsupported) {
			err = unix.Kill(number, syscall.Signal(sig))
		}
		if err != nil && (i == 0 || !errors.Is(err, unix.ESRCH)) {
			return err
		}
	}
	return nil
}

// Ask follows sig with CONT, so that a stopped process acts on it.
func (h Handle) Ask(sig sys.Signal) error {
	if sig == sys.Kill || sig == sys.Continue {
		return h.Signal(sig)
	}
	return h.Signal(sig, sys.Continue)
}

// groupExists sends nothing, and so needs no proof. The group may be anyone's.
func groupExists(group int) bool { return group > 1 && !errors.Is(unix.Kill(-group, 0), unix.ESRCH) }

// Handle is good until the child is reaped.
func (c *Child) Handle() Handle {
	return Handle{number: c.pid, byChild: func() bool { return !c.reaped }}
}

// adoptedChild is for a child that we did not start, or with isGroup for the group that it may lead.
func adoptedChild(pid int, isGroup bool) Handle {
	return Handle{number: pid, isGroup: isGroup, byChild: func() bool { return hasChild(byPID, pid) }}
}

// commandGroup is good while the command, or an orphan of its group, is our unreaped child.
func (t *Tree) commandGroup() Handle {
	return Handle{number: t.root, isGroup: true, byChild: func() bool {
		return t.root != unix.Getpgrp() &&
			(t.command != nil && !t.command.reaped || t.adopts && hasChild(byGroup, t.root))
	}}
}

// Handle is good for a process that Members has listed, as long as that very process lives.
func (t *Tree) Handle(p inspect.Process) Handle {
	switch {
	case p.Unproved:
		return Handle{}
	case p.PID == t.root && t.command.holdsNumber():
		return t.command.Handle()
	case p.Hidden && p.Parent == os.Getpid():
		return adoptedChild(p.PID, false)
	case p.Hidden:
		// It shows no start time, but its parent's list of children vouches for it.
		return Handle{number: p.PID, byLooking: func() bool {
			children, _ := inspect.Children(p.Parent)
			return slices.Contains(children, p.PID) && stillThere(inspect.Process{PID: p.Parent, Start: p.ParentStart})
		}}
	}
	return Handle{number: p.PID, byLooking: func() bool { return stillThere(p) }}
}

func stillThere(p inspect.Process) bool {
	now, ok := inspect.Get(p.PID)
	return ok && now.Same(&p)
}

// Listener is good while that very process listens on the TCP port.
func Listener(p inspect.Process, port int) Handle {
	return Handle{number: p.PID, byLooking: func() bool {
		now := inspect.Sockets([]inspect.Process{p}).Processes
		return len(now) == 1 && slices.Contains(now[0].ListeningPorts(), port) && stillThere(p)
	}}
}

// callerGroup is good while this process or its parent is in the group.
func callerGroup(group int) Handle {
	return Handle{number: group, isGroup: true, byLooking: func() bool {
		parents, _ := unix.Getpgid(os.Getppid())
		return group == unix.Getpgrp() || group == parents
	}}
}
