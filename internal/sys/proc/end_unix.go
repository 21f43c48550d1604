//go:build unix

package proc

import (
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// Signal sends sig once to every process of the tree.
func (t *Tree) Signal(sig sys.Signal) {
	// The list comes first: once parents die, their children move and a walk can miss them.
	members, stale := t.recentMembers()
	t.signalled = make(map[int]bool, len(members))
	reachedGroup := t.commandGroup().Ask(sig) == nil
	t.signalRest(members, sig, reachedGroup)
	if stale {
		members, _ = t.Members()
		t.signalRest(members, sig, reachedGroup)
	}
}

// recentMembers returns the latest list of a crowd, which is stale, since a new one would delay a signal.
func (t *Tree) recentMembers() (members []inspect.Process, stale bool) {
	_, ended := t.Exit()
	t.mu.Lock()
	members, stale = slices.Clone(t.crowd), t.crowd != nil && !ended
	t.mu.Unlock()
	if !stale {
		members, _ = t.Members()
	}
	return members, stale
}

// signalRest signals the members that have not had the signal, alone or with the command's group.
func (t *Tree) signalRest(members []inspect.Process, sig sys.Signal, reachedGroup bool) {
	for _, p := range withoutNestedTrees(members, sig) {
		group, err := unix.Getpgid(p.PID) // An old list may have the wrong one.
		if err == nil && !t.signalled[p.PID] && (!reachedGroup || group != t.root) {
			_ = t.Handle(p).Ask(sig)
		}
		t.signalled[p.PID] = true
	}
}

// SupervisorFlag starts the only argument of a supervisor of any release.
const SupervisorFlag = "--supervisor-link="

// withoutNestedTrees leaves out what hangs below another timebox's supervisor, since that will pass TERM and HUP on.
func withoutNestedTrees(members []inspect.Process, sig sys.Signal) []inspect.Process {
	if sig != sys.Terminate && sig != sys.Hangup {
		return members
	}
	passesOn := make(map[int]bool)
	return slices.DeleteFunc(members, func(p inspect.Process) bool {
		passesOn[p.PID] = passesOn[p.Parent] || isSupervisor(&p)
		return passesOn[p.Parent]
	})
}

func isSupervisor(p *inspect.Process) bool {
	if p.ThreadCount <= 1 || p.Group != p.PID {
		return false
	}
	args := inspect.Arguments(p.PID)
	if args == nil {
		// A sandbox hides them. In any of its roles, this program passes TERM on.
		self, _ := inspect.Get(os.Getpid())
		return p.Name == self.Name
	}
	return len(args) == 2 && strings.HasPrefix(args[1], SupervisorFlag)
}

// SignalStragglers sends sig to the orphans that Signal could not see: they were born outside the
// command's group while it ran, or are hidden. While tools clean up, it only signals the callers of those
// that are done, and an inquiry has its own rules too.
func (t *Tree) SignalStragglers(sig sys.Signal) {
	if t.cleanUp != nil {
		t.releaseCallers()
		return
	}
	if t.inquiry != nil {
		t.pursueInquiry()
		return
	}
	if !t.adopts {
		return
	}
	for _, pid := range t.children() {
		group, err := unix.Getpgid(pid)
		if err == nil && group != t.root && !t.signalled[pid] && !t.signalled[group] {
			t.signalled[pid] = true
			_ = adoptedChild(pid, false).Ask(sig)
		}
	}
}

const (
	// killTimeout is how long Kill goes on after the last death that it saw.
	killTimeout = 150 * time.Millisecond
	killPoll    = 10 * time.Millisecond
)

// Kill sends KILL until the whole tree is gone. It fails with ErrStuck or ErrOutOfTime.
func (t *Tree) Kill(deadline time.Time) error {
	_ = t.commandGroup().Signal(sys.Kill)
	poll := time.NewTicker(killPoll)
	defer poll.Stop()
	lastDeath, deaths, living := time.Now(), reaper.deathCount(), 0
	for {
		// Below a process that will not die, only a walk reaches the rest.
		if !t.adopts || time.Since(lastDeath) > 2*killPoll {
			before := living
			living = t.killEach()
			if living < before {
				lastDeath = time.Now()
			}
		}
		if t.adopts {
			t.killChildren()
		}
		if t.Empty() {
			return nil
		}
		before := deaths
		deaths = reaper.deathCount()
		if deaths != before {
			lastDeath = time.Now()
		}
		switch {
		case time.Since(lastDeath) > killTimeout:
			return ErrStuck
		case time.Now().After(deadline):
			return ErrOutOfTime
		case deaths != before:
			continue // Their children are ours now. Waiting first would let a fork loop run ahead.
		}
		select {
		case <-t.changed:
		case <-poll.C:
		}
	}
}

func (t *Tree) killChildren() {
	for _, pid := range t.children() {
		_ = adoptedChild(pid, true).Signal(sys.Kill)
		_ = adoptedChild(pid, false).Signal(sys.Kill)
	}
}

// killEach returns how many members it found.
func (t *Tree) killEach() int {
	members, _ := t.Members()
	reachedGroup := t.commandGroup().Signal(sys.Kill) == nil
	for _, p := range members {
		if !p.Exiting && (!reachedGroup || p.Group != t.root) {
			_ = t.Handle(p).Signal(sys.Kill)
		}
	}
	// KILL to a group misses no member. Letting go of the command then shows whether any is left.
	t.ReapCommand()
	return len(members)
}

// KillTime is the most that is spent on a tree that keeps dying and growing, when nobody waits.
const KillTime = 3 * time.Second

// End gives the tree TERM and a grace, then kills it for at most killTime.
func (t *Tree) End(grace, killTime time.Duration) error {
	if grace > 0 {
		t.Signal(sys.Terminate)
	}
	for deadline := time.Now().Add(grace); time.Now().Before(deadline); {
		if t.Empty() {
			return nil
		}
		select {
		case <-t.changed:
		case <-time.After(killPoll):
			t.SignalStragglers(sys.Terminate)
		}
	}
	return t.Kill(time.Now().Add(killTime))
}
