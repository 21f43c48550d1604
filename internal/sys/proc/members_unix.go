//go:build unix

package proc

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/internal/sys/inspect"
)

// Members lists the living processes, parents first. An error means that they cannot be seen, never
// that there are none. Some may be marked Doubtful, and are then never signalled.
func (t *Tree) Members() ([]inspect.Process, error) {
	list := t.membersByLinks
	if t.adopts {
		list = t.membersByAdoption
	}
	members, err := list()
	for i := range members {
		// Waiting for a stop consumes the kernel's note of its signal.
		if p := &members[i]; t.command != nil && p.PID == t.root && p.State == inspect.Stopped {
			p.StopSignal = t.command.lastStop()
		}
	}
	const long = 100
	t.mu.Lock()
	defer t.mu.Unlock()
	t.crowd = nil
	if t.adopts && len(members) > long {
		t.crowd = slices.Clone(members)
	}
	return members, err
}

func (t *Tree) membersByAdoption() ([]inspect.Process, error) {
	descendants, err := inspect.Descendants(os.Getpid())
	if t.hasAllChildren() {
		return descendants, err
	}
	return inspect.Below(descendants, func(p *inspect.Process) bool { return p.Parent == os.Getpid() && t.owns(p.PID) }), err
}

// membersByLinks remembers what it finds, so that a process stays a member after its parent is gone.
func (t *Tree) membersByLinks() ([]inspect.Process, error) {
	all, err := inspect.All()
	if err != nil {
		return nil, err
	}
	// These are asked after the listing, so they held throughout it.
	groupIsOurs, sessionIsOurs := t.command.holdsNumber(), t.leader.holdsNumber()

	t.mu.Lock()
	defer t.mu.Unlock()
	starts := make(map[int]uint64, len(t.known))
	for _, p := range t.known {
		starts[p.PID] = p.Start
	}
	isKnown := func(p *inspect.Process) bool {
		start, seen := starts[p.PID]
		return seen && start == p.Start
	}
	// Group 0 or 1 is that of pid 1, below which hangs every process there is.
	inGroup := func(p *inspect.Process) bool { return t.root > 1 && p.Group == t.root }
	// A group's number is not reused while it has a member, so a known one vouches for the rest.
	groupIsOurs = groupIsOurs || slices.ContainsFunc(all, func(p inspect.Process) bool { return inGroup(&p) && isKnown(&p) })
	isOurs := func(p *inspect.Process) bool {
		return isKnown(p) || groupIsOurs && (inGroup(p) || p.PID == t.root) || sessionIsOurs && sessionOf(p.PID) == t.leader.pid
	}
	members := inspect.Below(all, func(p *inspect.Process) bool { return isOurs(p) || inGroup(p) })
	// No tree of ours has us in it, so such a root is someone else's.
	if slices.ContainsFunc(members, func(p inspect.Process) bool { return p.PID == os.Getpid() }) {
		return nil, nil
	}
	t.known = inspect.Below(all, isOurs)
	proved := make(map[int]bool, len(t.known))
	for _, p := range t.known {
		proved[p.PID] = true
	}
	for i := range members {
		members[i].Doubtful = !proved[members[i].PID]
	}
	return members, nil
}

func sessionOf(pid int) int {
	session, _ := unix.Getsid(pid)
	return session
}
