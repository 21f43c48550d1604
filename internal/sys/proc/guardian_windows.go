package proc

import (
	"slices"

	"golang.org/x/sys/windows"

	"github.com/timebox/timebox/internal/sys/inspect"
)

// SupervisorFlag starts the only argument of a supervisor of any release.
const SupervisorFlag = "--supervisor-link="

// Guardian lets the parent of a supervisor see its tree, and see that end if the supervisor dies. It
// holds a job object around both, which does nothing to them when it is closed.
type Guardian struct {
	job        *job
	supervisor *Child
}

// StartGuarded starts a supervisor. One in a new session gets a hidden console of its own, and leaves
// the job objects of this process's host where they allow that.
func StartGuarded(c Command, _ bool) (*Child, *Guardian, error) {
	j, err := newJob()
	if err != nil {
		return nil, nil, err
	}
	g, changed := &Guardian{job: j}, make(notifier, 1)
	if c.Placement != NewSession {
		g.supervisor, err = c.start(j, windows.CREATE_NEW_PROCESS_GROUP|consoleFlags(), changed)
		return g.supervisor, g, err
	}
	const apart = windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW
	g.supervisor, err = c.start(j, apart|windows.CREATE_BREAKAWAY_FROM_JOB, changed)
	if IsDenied(err) {
		g.supervisor, err = c.start(j, apart, changed)
	}
	return g.supervisor, g, err
}

// NeedsStart is false: the job object says whose a process is.
func (*Guardian) NeedsStart() bool { return false }

// StartOf returns 0, since no guardian needs it.
func StartOf(int) uint64 { return 0 }

// Started does nothing.
func (*Guardian) Started(int, uint64) {}

// Members lists the processes of a supervisor that lives.
func (g *Guardian) Members() ([]inspect.Process, error) {
	members, err := g.Orphans().Members()
	return slices.DeleteFunc(members, func(p inspect.Process) bool { return p.PID == g.supervisor.pid }), err
}

// Orphans returns what is left of the tree.
func (g *Guardian) Orphans() *Tree { return &Tree{job: g.job} }
