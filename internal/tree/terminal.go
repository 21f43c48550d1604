package tree

import (
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/timebox/timebox/internal/signals"
	"github.com/timebox/timebox/internal/spawn"
	"github.com/timebox/timebox/internal/sys/inspect"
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
	// wanted means that the command has asked for the terminal, and lent that it has had it.
	wanted, lent bool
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

// Prepare sets a command up for the terminal. Started must follow, whether or not the start succeeds.
func (t *Terminal) Prepare(c *spawn.Command) {
	if t == nil {
		return
	}
	// The command must stop when it touches the terminal, even if we inherited those signals as
	// ignored, as under an interactive shell's $(...).
	signals.IgnoreTerminalStops(false)
	group, err := unix.IoctlGetInt(c.Stdio[0], unix.TIOCGPGRP)
	if err == nil && group == t.caller && c.Placement == spawn.NewGroup && !isPipe(1) && !isPipe(2) {
		c.Foreground, t.wanted, t.lent = true, true, true
		t.held.Store(true)
	}
}

func isPipe(fd int) bool {
	var stat unix.Stat_t
	return unix.Fstat(fd, &stat) == nil && (stat.Mode&unix.S_IFMT == unix.S_IFIFO || stat.Mode&unix.S_IFMT == unix.S_IFSOCK)
}

// Started lets this process use the terminal from the background. Children would inherit that.
func (t *Terminal) Started() {
	if t != nil {
		signals.IgnoreTerminalStops(true)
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

func forTerminal(sig syscall.Signal) bool { return sig == syscall.SIGTTIN || sig == syscall.SIGTTOU }

// CommandStopped reacts to a stop of the command itself.
func (t *Terminal) CommandStopped(tree *Tree, sig syscall.Signal) {
	switch {
	case t == nil:
	case forTerminal(sig):
		t.wanted, t.blocked = true, true
		t.lend(tree)
	case t.held.Load() && sig == syscall.SIGTSTP:
		// Ctrl-Z reached only the command. Pass it on, so that the caller's shell takes over.
		t.suspended = true
		t.takeBack()
		_ = signalGroup(t.caller, syscall.SIGTSTP)
	}
}

// Poll notices what no signal tells us: a descendant that needs the terminal while the command does
// not stop, and a caller that has come to the foreground.
func (t *Terminal) Poll(tree *Tree) {
	if t == nil {
		return
	}
	if t.suspended {
		t.resumeIfMissed(tree)
		return
	}
	for _, p := range tree.Members() {
		inGroup, stopped := p.Group == tree.root, p.State == inspect.Stopped
		switch {
		case inGroup && stopped && forTerminal(p.StopSignal):
			t.wanted, t.blocked = true, true
		case inGroup && p.IgnoresTTIN, !inGroup && stopped:
			// The second is the command of a nested timebox, whose group needs it first.
			t.wanted = true
		}
	}
	t.lend(tree)
}

// resumeIfMissed covers a quick "fg" whose CONT came before the front had stopped itself. A job that is
// really suspended does not stay in the foreground from one poll to the next.
func (t *Terminal) resumeIfMissed(tree *Tree) {
	before := t.backInForeground
	if t.backInForeground = t.CallerInForeground(); before && t.backInForeground {
		_ = signalGroup(t.caller, syscall.SIGCONT)
		t.Resume(tree)
	}
}

func (t *Terminal) lend(tree *Tree) {
	if !t.wanted || t.suspended {
		return
	}
	if t.CallerInForeground() {
		if t.modes == nil {
			t.modes, _ = term.GetState(t.fd)
		}
		if t.give(tree.root) {
			t.lent = true
			t.held.Store(true)
		}
	}
	if t.blocked && t.foreground() == tree.root {
		t.blocked = false
		tree.SignalGroup(syscall.SIGCONT)
	}
}

// Suspend stops the command with sig because the caller is being stopped.
func (t *Terminal) Suspend(tree *Tree, sig syscall.Signal) {
	if t != nil && !t.suspended {
		t.suspended = true
		t.takeBack()
		tree.SignalGroup(sig)
	}
}

// Resume continues the command because the caller was continued.
func (t *Terminal) Resume(tree *Tree) {
	if t != nil && t.suspended {
		t.suspended, t.backInForeground = false, false
		t.lend(tree)
		tree.SignalGroup(syscall.SIGCONT)
	}
}

// takeBack leaves the terminal alone if someone outside the tree, such as the shell, has taken it.
func (t *Terminal) takeBack() {
	if !t.held.Swap(false) {
		return
	}
	if session, err := unix.Getsid(0); err == nil && t.foreground() != session && t.foreground() != parentGroup(t.caller) {
		t.give(t.caller)
	}
}

func parentGroup(pid int) int {
	p, ok := inspect.Get(pid)
	if !ok {
		return 0
	}
	group, _ := syscall.Getpgid(p.Parent)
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
	if t != nil && !t.CallerInForeground() && signalGroup(t.foreground(), 0) != nil {
		t.Started()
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
