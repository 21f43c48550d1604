//go:build unix

package proc

import (
	"os"
	"slices"

	"github.com/timebox/timebox/internal/sys/inspect"
)

// Members lists the living processes, parents first. An error means that they cannot be seen, never
// that there are none. Some may be marked Unproved, and are then never signalled.
func (t *Tree) Members() ([]inspect.Process, error) {
	list := t.membersByLinks
	if t.adopts {
		list = t.membersByAdoption
	}
	members, err := list()
	t.tracer.listed(members)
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
	return inspect.Below(descendants, func(p *inspect.Process) bool {
		return p.Parent == os.Getpid() && t.owns(p.PID)
	}), err
}
