package tree

import (
	"os"
	"slices"
	"syscall"

	"github.com/timebox/timebox/internal/sys/inspect"
)

// Guardian lets the parent of a supervisor end the tree if that supervisor dies.
type Guardian struct {
	adopts bool
	spared []int
}

// NewGuardian must be called before the supervisor starts its command.
func NewGuardian() Guardian { return Guardian{adopts: becomeSubreaper()} }

// SpareAllBut protects the children that this process has beside its supervisor, as after "server & exec timebox".
func (g *Guardian) SpareAllBut(supervisor int) {
	if !g.adopts || !inspect.Available() {
		return
	}
	// If the supervisor has died already, its orphans are in the list too. They are younger than it is.
	born, _ := inspect.Get(supervisor)
	g.spared = slices.DeleteFunc(ownChildren(), func(pid int) bool {
		child, _ := inspect.Get(pid)
		return pid == supervisor || child.Start > born.Start || child.Start == born.Start && pid > supervisor
	})
}

// Orphans returns what is left of the tree whose command had the given pid, or 0 if that is unknown.
// The zero Guardian finds it by process group and parent links, and so finds nothing without the pid.
func (g Guardian) Orphans(pid int) *Tree {
	// Without /proc, our own children cannot be told from the tree's.
	t := &Tree{root: pid, adopts: g.adopts && inspect.Available(), status: new(syscall.WaitStatus), changed: make(chan os.Signal, 1)}
	if t.adopts && len(g.spared) > 0 {
		t.spared = g.withTheirOrphans()
	} else if p, ok := inspect.Get(pid); !t.adopts && ok && p.Group == pid {
		t.known = []inspect.Process{p}
	}
	t.listen()
	return t
}

// withTheirOrphans adds to the spared children those that we have adopted from them, as far as
// their process groups show.
func (g Guardian) withTheirOrphans() []int {
	return slices.DeleteFunc(ownChildren(), func(pid int) bool {
		group, _ := syscall.Getpgid(pid)
		return !slices.Contains(g.spared, pid) && !slices.Contains(g.spared, group) && group != syscall.Getpgrp()
	})
}
