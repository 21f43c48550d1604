package tree

import (
	"slices"
	"syscall"
	"time"

	"github.com/timebox/timebox/internal/role"
	"github.com/timebox/timebox/internal/sys/inspect"
)

func signalPID(pid int, sig syscall.Signal) error {
	if pid <= 1 {
		return syscall.ESRCH
	}
	return syscall.Kill(pid, sig)
}

func signalGroup(group int, sig syscall.Signal) error {
	if group <= 1 {
		return syscall.ESRCH
	}
	return syscall.Kill(-group, sig)
}

// groupIsOurs reports whether the command's group number cannot have been reused.
func (t *Tree) groupIsOurs(members []inspect.Process) bool {
	_, ended := t.Status()
	if t.root == syscall.Getpgrp() {
		return false
	}
	return !ended || !inspect.Available() ||
		slices.ContainsFunc(members, func(p inspect.Process) bool { return p.Group == t.root })
}

// Signal sends sig once to every process of the tree, and then CONT so that stopped ones act on it.
func (t *Tree) Signal(sig syscall.Signal) {
	sequence := []syscall.Signal{sig, syscall.SIGCONT}
	if sig == syscall.SIGKILL || sig == syscall.SIGCONT {
		sequence = sequence[:1]
	}
	// The list comes first: once parents die, their children move and a walk can miss them. Listing
	// a crowd would delay the signal, so there the latest list serves, and a walk follows.
	t.mu.Lock()
	members, stale := t.crowd, t.crowd != nil && t.status == nil
	t.mu.Unlock()
	if !stale {
		members = t.Members()
	}
	if t.groupIsOurs(members) {
		for _, s := range sequence {
			_ = signalGroup(t.root, s)
		}
	}
	t.signalled = make(map[int]bool, len(members))
	if t.signalOutsiders(members, sequence); stale {
		t.signalOutsiders(t.Members(), sequence)
	}
}

// signalOutsiders signals the members that are outside the command's group and have not had the signal.
func (t *Tree) signalOutsiders(members []inspect.Process, sequence []syscall.Signal) {
	for _, p := range withoutNestedTrees(members, sequence[0]) {
		// An old list may have the wrong group.
		if group, err := syscall.Getpgid(p.PID); err == nil && group != t.root && !t.signalled[p.PID] {
			_ = Send(p, sequence...)
		}
		t.signalled[p.PID] = true
	}
}

// withoutNestedTrees leaves out what hangs below another timebox's supervisor, since that will pass TERM on.
func withoutNestedTrees(members []inspect.Process, sig syscall.Signal) []inspect.Process {
	if sig != syscall.SIGTERM {
		return members
	}
	passesOn := make(map[int]bool)
	return slices.DeleteFunc(members, func(p inspect.Process) bool {
		if passesOn[p.PID] = passesOn[p.Parent]; !passesOn[p.PID] && p.ThreadCount > 1 && p.Group == p.PID {
			_, passesOn[p.PID] = role.Supervisor(inspect.Arguments(p.PID))
		}
		return passesOn[p.Parent]
	})
}

// SignalStragglers sends sig to the orphans that Signal could not see: they were born outside the
// command's group while it ran, or there is no /proc.
func (t *Tree) SignalStragglers(sig syscall.Signal) {
	if !t.adopts {
		return
	}
	for _, pid := range t.children() {
		if group, err := syscall.Getpgid(pid); err == nil && group != t.root && !t.signalled[pid] && !t.signalled[group] {
			t.signalled[pid] = true
			_ = signalPID(pid, sig)
			_ = signalPID(pid, syscall.SIGCONT)
		}
	}
}

// SignalGroup sends sig to the command's process group, as a terminal would, if the command lives.
func (t *Tree) SignalGroup(sig syscall.Signal) {
	if _, ended := t.Status(); !ended {
		_ = signalGroup(t.root, sig)
	}
}

const (
	// killPatience is how long Kill goes on after the last death that it saw.
	killPatience = 150 * time.Millisecond
	// killLimit bounds Kill against a process that cannot be killed and keeps making children.
	killLimit = 3 * time.Second
	killPoll  = 10 * time.Millisecond
)

// Kill sends KILL until the whole tree is gone, and reports whether it is.
func (t *Tree) Kill() bool {
	t.SignalGroup(syscall.SIGKILL)
	began := time.Now()
	poll := time.NewTicker(killPoll)
	defer poll.Stop()
	for lastDeath, stuck, before := began, !t.adopts, 0; ; {
		if stuck {
			// Below a process that will not die, only a walk reaches the rest.
			members := t.Members()
			if len(members) < before {
				lastDeath = time.Now()
			}
			before = len(members)
			t.killEach(members)
		}
		if t.adopts {
			t.killChildren()
		}
		reaped, _ := t.Reap()
		switch {
		case t.Empty():
			return true
		case time.Since(began) > killLimit, reaped == 0 && time.Since(lastDeath) > killPatience:
			return false
		case reaped > 0:
			// Their children are ours now. Waiting first would let a fork loop run ahead.
			lastDeath, stuck = time.Now(), !t.adopts
			continue
		}
		select {
		case <-t.changed:
		case <-poll.C:
			stuck = !t.adopts || time.Since(lastDeath) > 2*killPoll
		}
	}
}

// killChildren needs no check: an unreaped child's pid, and so a group of that number, cannot be reused.
func (t *Tree) killChildren() {
	for _, pid := range t.children() {
		_ = signalGroup(pid, syscall.SIGKILL)
		_ = signalPID(pid, syscall.SIGKILL)
	}
}

func (t *Tree) killEach(members []inspect.Process) {
	if t.groupIsOurs(members) {
		_ = signalGroup(t.root, syscall.SIGKILL)
	}
	for _, p := range members {
		if !p.Exiting {
			_ = Send(p, syscall.SIGKILL)
		}
	}
}

// End gives the tree TERM and a grace, then kills it. It reports whether the tree is gone.
func (t *Tree) End(grace time.Duration) bool {
	if grace > 0 {
		t.Signal(syscall.SIGTERM)
	}
	for deadline := time.Now().Add(grace); time.Now().Before(deadline); {
		if t.Reap(); t.Empty() {
			return true
		}
		select {
		case <-t.changed:
		case <-time.After(killPoll):
			t.SignalStragglers(syscall.SIGTERM)
		}
	}
	return t.Kill()
}
