//go:build unix

package proc

import (
	"os"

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

// NeedsStart reports whether only its start time could show later that a number is still the command's.
func (g *Guardian) NeedsStart() bool { return !g.adopts && !g.leads }

// StartOf returns the start time of this process's child, or 0.
func StartOf(pid int) uint64 {
	child, ok := inspect.Get(pid)
	if !ok || child.Parent != os.Getpid() {
		return 0
	}
	return child.Start
}

// Started takes the command's pid, and its start time or 0, as soon as the supervisor has told them.
func (g *Guardian) Started(pid int, start uint64) {
	g.root, g.known = pid, nil
	if start != 0 {
		g.known = []inspect.Process{{PID: pid, Group: pid, Start: start}}
	}
}

// Orphans returns what is left of the tree. The supervisor must have ended, and not been released.
func (g *Guardian) Orphans() *Tree {
	t := &Tree{
		root: g.root, adopts: g.adopts, strangers: g.strangers,
		known: lineage{members: g.known, young: g.known}, changed: make(notifier, 1),
	}
	if g.leads {
		t.leader = g.supervisor
	}
	t.startAdopting()
	return t
}
