package proc

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/windows"

	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// Tree is a command and its descendants, which are all in one job object from their first instruction.
// Its methods may be called from any goroutine.
type Tree struct {
	job *job
	// command is nil in the tree of a supervisor that has died.
	command *Child
	changed notifier
	leaving departures
}

// StartTree starts a command in a process group of its own, on this process's console if there is one.
// Until Leave, the system ends the tree if this process dies.
func StartTree(c Command, _ bool) (*Tree, error) {
	j, err := newJob()
	if err != nil {
		return nil, err
	}
	t := &Tree{job: j, changed: make(notifier, 1)}
	err = cmp.Or(j.endWithUs(true), j.watch(t.changed))
	if err != nil {
		j.close()
		return nil, fmt.Errorf("%w: %w", errNoJob, err)
	}
	t.command, err = c.start(j, windows.CREATE_NEW_PROCESS_GROUP|consoleFlags(), t.changed)
	if err != nil {
		j.close()
		return nil, err
	}
	return t, nil
}

// Close stops answering for the tree. Unless Leave came first, that ends it.
func (t *Tree) Close() { t.job.close() }

// ReapCommand does nothing, since a process that has ended shows as such at once.
func (t *Tree) ReapCommand() {}

// Leave lets what is left of the tree outlive this process.
func (t *Tree) Leave() { _ = t.job.endWithUs(false) }

// PID is the command's pid.
func (t *Tree) PID() int {
	if t.command == nil {
		return 0
	}
	return t.command.pid
}

// Mark is "", since no descendant leaves the tree unasked.
func (*Tree) Mark() string { return "" }

// TellsWhenEmpty is true: Changed fires when the last process of the tree ends.
func (*Tree) TellsWhenEmpty() bool { return true }

// Changed fires when the command has ended, or the last process has.
func (t *Tree) Changed() <-chan struct{} { return t.changed }

// Exit returns how the command ended, if it has by this very moment.
func (t *Tree) Exit() (exit sys.Exit, ended bool) {
	if t.command == nil {
		return sys.Exit{}, true
	}
	return t.command.Exit()
}

// Empty reports whether the whole tree is known to be gone.
func (t *Tree) Empty() bool {
	_, ended := t.Exit()
	return ended && t.job.empty() && t.leaving.over()
}

// Members lists the living processes, parents first. An error means that they cannot be seen, never
// that there are none.
func (t *Tree) Members() ([]inspect.Process, error) {
	all, err := inspect.All()
	if err != nil {
		return nil, err
	}
	pids, err := t.job.pids()
	// The host of a console comes and goes with the programs on it, and is none of the command's work.
	members := slices.DeleteFunc(all, func(p inspect.Process) bool {
		return !pids[p.PID] || p.PID != t.PID() && strings.EqualFold(p.Name, "conhost")
	})
	slices.SortStableFunc(members, func(a, b inspect.Process) int { return cmp.Compare(a.Start, b.Start) })
	return members, err
}

// Snapshot shows what the members are doing. It also returns the CPU time of those that have ended.
func (t *Tree) Snapshot(depth inspect.Depth) (snapshot inspect.Snapshot, reaped time.Duration) {
	reaped = t.job.cpu()
	members, err := t.Members()
	if err != nil {
		return inspect.Snapshot{Blind: err.Error()}, reaped
	}
	for _, p := range members {
		reaped -= p.CPU
	}
	return inspect.Inspect(members, depth), max(reaped, 0)
}
