//go:build unix

package proc

import (
	"github.com/timebox/timebox/internal/sys/inspect"
)

// Guardian lets the parent of a supervisor end the tree if that supervisor dies.
type Guardian struct {
	supervisor *Child
	adopts     bool
	strangers  strangers
	// leads means that the supervisor has a session of its own.
	leads bool
	root  int
	known []inspect.Process
}

// StartGuarded starts a supervisor, which is held until the caller releases it. adopt is for a process
// that guards only this one: it could not tell whose orphans it had adopted.
func StartGuarded(c Command, adopt bool) (*Child, *Guardian, error) {
	g := &Guardian{leads: c.Placement == NewSession}
	if adopt {
		var err error
		g.strangers, err = findStrangers()
		g.adopts = err == nil && becomeSubreaper()
	}
	var err error
	g.supervisor, err = c.StartHeld()
	return g.supervisor, g, err
}

// Started takes the command's pid as soon as the supervisor has told it.
func (g *Guardian) Started(pid int) {
	g.root = pid
	if g.adopts || g.leads {
		return
	}
	// Nothing else will show later that the number is still the command's.
	command, ok := inspect.Get(pid)
	if ok && command.Parent == g.supervisor.pid {
		g.known = []inspect.Process{command}
	}
}

// Orphans returns what is left of the tree. The supervisor must have ended, and not been released.
func (g *Guardian) Orphans() *Tree {
	t := &Tree{root: g.root, adopts: g.adopts, strangers: g.strangers, known: g.known, changed: make(notifier, 1)}
	if g.leads {
		t.leader = g.supervisor
	}
	t.startAdopting()
	return t
}
