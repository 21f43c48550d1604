//go:build unix

package proc

import (
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// Tree is a command and its descendants. Members, Handle and Snapshot may be called from any
// goroutine; the other methods belong to one.
type Tree struct {
	// root is the command's pid and its process group, or 0 if that is unknown.
	root int
	// command is nil in the tree of a supervisor that has died.
	command *Child
	changed notifier

	// adopts means that this process is a subreaper, and that its children are the tree's unless they
	// are strangers. Otherwise the tree is the command's group and what parent links have led to.
	adopts    bool
	strangers strangers
	probe     childProbe
	// mark is set if the system has refused this process its orphans.
	mark string
	// leader, if not nil, is a held child whose session has nothing but the tree in it.
	leader *Child

	// signalled holds the processes that have had the latest signal.
	signalled map[int]bool
	// cleanUp is set from Interrupt to EndCleanUp, and inquiry from Inquire to that.
	cleanUp *cleanUp
	inquiry *inquiry

	// tracer, if not nil, lists the members whenever one forks or ends.
	tracer *tracer
	// listing keeps the lists of a traced tree in order, so that an older one cannot replace a newer.
	listing sync.Mutex

	mu    sync.Mutex
	known lineage
	// crowd is the latest list of members, if that was long.
	crowd []inspect.Process
}

// StartTree starts a command in a process group of its own. With adopt, this process takes over the
// command's orphans where the system allows that, and reaps every child until the tree is closed.
func StartTree(c Command, adopt bool) (*Tree, error) {
	t := &Tree{}
	if adopt {
		var err error
		t.strangers, err = findStrangers()
		t.adopts = err == nil && becomeSubreaper()
	}
	if adopt && !t.adopts && inspect.ReadsEnvironments {
		// Each tree has a name of its own, so that a nested one leaves the mark of the outer in place.
		t.mark = "TIMEBOX_TREE_" + rand.Text() + "=1"
		c.Env = append(slices.Clip(c.Env), t.mark)
	}
	// Without its orphans, only the command itself can keep its group's number from being reused.
	command, err := reaper.register(c.fork, !t.adopts)
	if err != nil {
		return nil, err
	}
	t.command, t.root, t.changed = command, command.pid, command.changed
	t.startAdopting()
	t.startTracing()
	return t, nil
}

func (t *Tree) startAdopting() {
	if t.adopts {
		reaper.change(func() { reaper.adopters[t] = true })
	}
}

// Close stops answering for the tree.
func (t *Tree) Close() {
	t.tracer.stop()
	t.releaseCommand()
	reaper.change(func() { delete(reaper.adopters, t) })
}

// Leave says that the tree is to live on.
func (t *Tree) Leave() { t.ReapCommand() }

// ReapCommand lets go of a command that has ended, which its children may be waiting for. A tree that
// does not adopt can then see whether it is empty without a list, but can signal only the members
// that a list has proved.
func (t *Tree) ReapCommand() {
	if t.tracer != nil && t.command.holdsNumber() {
		_, _ = t.Members() // This is the last list that the command's number vouches for.
	}
	t.releaseCommand()
}

func (t *Tree) releaseCommand() {
	if t.command != nil && !t.adopts {
		t.command.Release()
	}
}

// PID is the command's pid.
func (t *Tree) PID() int { return t.root }

// Mark is the entry of the environment by which descendants that have left the tree can be named, or "".
func (t *Tree) Mark() string { return t.mark }

// TellsWhenEmpty reports whether Changed fires when the last process of the tree ends.
// If not, Empty has to be polled.
func (t *Tree) TellsWhenEmpty() bool { return t.adopts || t.tracer != nil }

// Changed fires when the command has stopped or ended, or an adopted or traced process has ended.
func (t *Tree) Changed() <-chan struct{} { return t.changed }

// Exit returns how the command ended, if it has by this very moment.
func (t *Tree) Exit() (exit sys.Exit, ended bool) {
	reaper.reap()
	if t.command == nil {
		return sys.Exit{}, true
	}
	return t.command.Exit()
}

// Empty reports whether the whole tree is known to be gone.
func (t *Tree) Empty() bool {
	_, ended := t.Exit()
	switch {
	case !ended:
		return false
	case t.adopts && t.hasAllChildren():
		return !hasChild(anyChild, 0)
	case t.adopts:
		return len(t.children()) == 0
	}
	// A held command counts as a member of its group, which then says nothing.
	held := t.command.holdsNumber()
	groupGone := !held && !groupExists(t.root)
	if groupGone && t.leader == nil && !t.hasStrays() {
		return true
	}
	members, err := t.Members()
	if t.tracer != nil && len(members) == 0 {
		members, err = t.Members() // A list misses both a process that forks and ends meanwhile, and its child.
	}
	if err != nil || !inspect.SeesEveryProcess() {
		return groupGone && len(members) == 0
	}
	return len(members) == 0
}

func (t *Tree) hasStrays() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.ContainsFunc(t.known.members, func(p inspect.Process) bool { return p.Group != t.root })
}

// Snapshot shows what the members are doing. It also returns the CPU time of those that were reaped here.
func (t *Tree) Snapshot(depth inspect.Depth) (snapshot inspect.Snapshot, reaped time.Duration) {
	if t.adopts {
		reaped = reapedCPU()
	}
	members, err := t.Members()
	if err != nil {
		return inspect.Snapshot{Blind: err.Error()}, reaped
	}
	return inspect.Inspect(members, depth), reaped
}
