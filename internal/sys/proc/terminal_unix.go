//go:build unix

package proc

import (
	"sync/atomic"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/sys/ipc"
)

// Terminal shares the controlling terminal between the caller's process group and the command's.
//
// The command gets it at the start if it is plainly meant to have it. In a pipeline, as in
// "timebox cmd | less", others need it too, and the command gets it only once it stops for it.
//
// A nil Terminal stands for none, and its methods do nothing.
type Terminal struct {
	fd     int
	caller int
	modes  *term.State
	tree   *Tree
	// wanted means that the command has asked for the terminal, and lent that it has had it.
	wanted, lent bool
	// withheld means that the command never gets it, since Ctrl-C must not reach the command.
	withheld bool
	// blocked means that the command is stopped until it gets the terminal.
	blocked   bool
	suspended bool
	// backInForeground is what the last poll during a suspension saw.
	backInForeground bool
	held             atomic.Bool
}

// OpenTerminal returns the controlling terminal, or nil.
func OpenTerminal(callerGroup int) *Terminal {
	if callerGroup <= 0 {
		return nil // The group lies outside our pid namespace, so we could not give the terminal back.
	}
	fd, err := unix.Open("/dev/tty", unix.O_RDWR|unix.O_CLOEXEC|unix.O_NOCTTY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	t := &Terminal{fd: fd, caller: callerGroup}
	if t.CallerInForeground() {
		t.modes, _ = term.GetState(fd)
	}
	return t
}

// ResetINT has commands start with INT at its default action if this process inherited it as ignored, as from a
// script's "&", so that tools can act on [Tree.Interrupt]. It also works on a nil Terminal.
//
// Ctrl-C must still not end such a command. One with the empty stdin of "&" is therefore kept from the terminal.
// Any other may be in the foreground and need the terminal, so it goes on ignoring INT if there is one.
func (t *Terminal) ResetINT(c *Command) {
	if !inheritedIgnoredINT {
		return
	}
	if t != nil {
		t.withheld = c.Stdio[ipc.Stdin].IsNull()
	}
	if t == nil || t.withheld {
		discardINT()
	}
}

// Prepare sets a command up for the terminal. Started must follow, whether or not the start succeeds.
func (t *Terminal) Prepare(c *Command) {
	if t == nil {
		return
	}
	// The command must stop when it touches the terminal, even if we inherited those signals as
	// ignored, as under an interactive shell's $(...).
	IgnoreTerminalStops(false)
	group, err := unix.IoctlGetInt(int(c.Stdio[0]), unix.TIOCGPGRP)
	if err == nil && group == t.caller && c.Placement == NewGroup && !ipc.Stdout.IsPipe() && !ipc.Stderr.IsPipe() {
		c.foreground, t.wanted, t.lent = true, true, true
		t.held.Store(true)
	}
}

// Started lets this process use the terminal from the background. Children would inherit that.
func (t *Terminal) Started(tree *Tree) {
	if t != nil {
		t.tree = tree
		IgnoreTerminalStops(true)
	}
}

func (t *Terminal) foreground() int {
	group, _ := unix.IoctlGetInt(t.fd, unix.TIOCGPGRP)
	return group
}

// CallerInForeground may be called from any goroutine. Without a terminal it is true.
func (t *Terminal) CallerInForeground() bool { return t == nil || t.foreground() == t.caller }

// HeldByCommand may be called from any goroutine.
func (t *Terminal) HeldByCommand() bool { return t != nil && t.held.Load() }

// InLineMode reports whether the terminal echoes and edits lines, as it does unless a program is
// using it. It may be called from any goroutine.
func (t *Terminal) InLineMode() bool {
	modes, err := unix.IoctlGetTermios(t.fd, getModes)
	return err == nil && modes.Lflag&unix.ECHO != 0 && modes.Lflag&unix.ICANON != 0
}

func (t *Terminal) give(group int) bool {
	return unix.IoctlSetPointerInt(t.fd, unix.TIOCSPGRP, group) == nil
}

// CommandChanged reacts to a stop of the command itself, if there has been one.
func (t *Terminal) CommandChanged() {
	if t == nil {
		return
	}
	stop := t.tree.command.TakeStop()
	switch {
	case stop.ForTerminal():
		t.wanted, t.blocked = true, true
		t.lend()
	case t.held.Load() && stop == sys.Suspend:
		// Ctrl-Z reached only the command. Pass it on, so that the caller's shell takes over.
		t.suspended = true
		t.takeBack()
		_ = callerGroup(t.caller).Signal(sys.Suspend)
	}
}

// Poll notices what no signal tells us: a descendant that needs the terminal while the command does
// not stop, and a caller that has come to the foreground.
func (t *Terminal) Poll() {
	if t == nil {
		return
	}
	if t.suspended {
		t.resumeIfMissed()
		return
	}
	members, _ := t.tree.Members()
	for _, p := range members {
		inGroup, stopped := p.Group == t.tree.root, p.State == inspect.Stopped
		switch {
		case inGroup && stopped && p.StopSignal.ForTerminal():
			t.wanted, t.blocked = true, true
		case inGroup && p.IgnoresTTIN, !inGroup && stopped:
			// The second is the command of a nested timebox, whose group needs it first.
			t.wanted = true
		}
	}
	t.lend()
}

// resumeIfMissed covers a quick "fg" whose CONT came before the front had stopped itself. A job that is
// really suspended does not stay in the foreground from one poll to the next.
func (t *Terminal) resumeIfMissed() {
	before := t.backInForeground
	t.backInForeground = t.CallerInForeground()
	if before && t.backInForeground {
		_ = callerGroup(t.caller).Signal(sys.Continue)
		t.Resume()
	}
}

func (t *Terminal) lend() {
	if !t.wanted || t.withheld || t.suspended {
		return
	}
	if t.CallerInForeground() {
		if t.modes == nil {
			t.modes, _ = term.GetState(t.fd)
		}
		if t.give(t.tree.root) {
			t.lent = true
			t.held.Store(true)
		}
	}
	if t.blocked && t.foreground() == t.tree.root {
		t.blocked = false
		_ = t.tree.commandGroup().Signal(sys.Continue)
	}
}

// Suspend stops the command because the caller is being stopped.
func (t *Terminal) Suspend() {
	if t == nil || t.suspended {
		return
	}
	t.suspended = true
	t.takeBack()
	stop := sys.Suspend
	if sessionOf(t.tree.root) == t.tree.root {
		stop = sys.Stop // In a session of its own it would ignore TSTP.
	}
	_ = t.tree.commandGroup().Signal(stop)
}

// Resume continues the command because the caller was continued.
func (t *Terminal) Resume() {
	if t != nil && t.suspended {
		t.suspended, t.backInForeground = false, false
		t.lend()
		_ = t.tree.commandGroup().Signal(sys.Continue)
	}
}

// takeBack leaves the terminal alone if someone outside the tree, such as the shell, has taken it.
func (t *Terminal) takeBack() {
	if !t.held.Swap(false) {
		return
	}
	if t.foreground() != sessionOf(0) && t.foreground() != parentGroup(t.caller) {
		t.give(t.caller)
	}
}

func parentGroup(pid int) int {
	p, ok := inspect.Get(pid)
	if !ok {
		return 0
	}
	group, _ := unix.Getpgid(p.Parent)
	return group
}

// Release returns the terminal to the caller. After a kill it also puts back the modes, which the
// command had no chance to do.
func (t *Terminal) Release(killed bool) {
	if t == nil {
		return
	}
	t.takeBack()
	if killed && t.lent && t.modes != nil && t.CallerInForeground() {
		_ = term.Restore(t.fd, t.modes)
	}
}

// Reclaim is Release for a terminal that a dead supervisor may have lent to a tree that is gone.
func (t *Terminal) Reclaim() {
	if t != nil && !t.CallerInForeground() && !groupExists(t.foreground()) {
		IgnoreTerminalStops(true)
		t.lent = t.give(t.caller)
		t.Release(true)
	}
}

// Close lets go of the terminal device.
func (t *Terminal) Close() {
	if t != nil {
		_ = unix.Close(t.fd)
	}
}
