// Package tree starts a command and then signals, reaps and ends everything that descends from it.
//
// A pid is signalled only while it is known to be ours: it is an unreaped child, or its start time
// was checked just before. Nothing is ever sent to a pid or group of 1 or less.
package tree

import (
	"errors"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	"github.com/timebox/timebox/internal/spawn"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// Tree is a command and its descendants. Members may be called from any goroutine; the other
// methods belong to one.
type Tree struct {
	root int
	// adopts means that this process is a subreaper and that all its children, but the spared, are
	// the tree's. Otherwise the tree is the root's group and what parent links have led to.
	adopts  bool
	spared  []int
	changed chan os.Signal
	// signalled holds the processes that have had the latest signal.
	signalled map[int]bool
	childless bool

	mu     sync.Mutex
	status *syscall.WaitStatus
	stop   syscall.Signal
	known  []inspect.Process
	// crowd is the latest list of members, if that was long.
	crowd []inspect.Process
}

// Start starts a command in a process group of its own. With adopt, this process takes over the
// command's orphans where the system allows that, and must have no other children.
func Start(c spawn.Command, adopt bool) (*Tree, error) {
	t := &Tree{adopts: adopt && becomeSubreaper(), changed: make(chan os.Signal, 1)}
	var err error
	if t.root, err = c.Start(); err != nil {
		return nil, err
	}
	t.listen()
	return t, nil
}

// listen also covers whatever happened before it was called.
func (t *Tree) listen() {
	signal.Notify(t.changed, syscall.SIGCHLD)
	t.poke()
}

func (t *Tree) poke() {
	select {
	case t.changed <- syscall.SIGCHLD:
	default:
	}
}

// Close releases the tree's hold on SIGCHLD.
func (t *Tree) Close() { signal.Stop(t.changed) }

// PID is the command's pid, which is also its process group.
func (t *Tree) PID() int { return t.root }

// Adopts reports whether Changed fires when the last process of the tree ends.
// If not, Empty has to be polled.
func (t *Tree) Adopts() bool { return t.adopts }

// Changed fires when Reap may have something to do.
func (t *Tree) Changed() <-chan os.Signal { return t.changed }

// Reap collects children that have ended. It returns how many, and the signal that newly stopped
// the command, if any.
func (t *Tree) Reap() (reaped int, stop syscall.Signal) {
	target := -1
	if !t.adopts {
		if _, ended := t.Status(); ended {
			return 0, 0
		}
		target = t.root
	}
	// The bound keeps a fork loop from holding us here.
	for range 4096 {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(target, &status, syscall.WNOHANG|syscall.WUNTRACED, nil)
		t.childless = errors.Is(err, syscall.ECHILD)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if pid <= 0 {
			return reaped, stop
		}
		if !status.Stopped() {
			reaped++
		}
		if pid == t.root && t.record(status) {
			stop = status.StopSignal()
		}
	}
	t.poke()
	return reaped, stop
}

// record reports whether the command has only stopped.
func (t *Tree) record(status syscall.WaitStatus) (stopped bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.status != nil: // Its pid has been reused.
	case status.Stopped():
		t.stop = status.StopSignal()
		return true
	default:
		t.status = &status
	}
	return false
}

// Status returns how the command ended, if it has.
func (t *Tree) Status() (status syscall.WaitStatus, ended bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.status == nil {
		return 0, false
	}
	return *t.status, true
}

// Empty reports whether, as of the last Reap, the whole tree is gone.
func (t *Tree) Empty() bool {
	_, ended := t.Status()
	switch {
	case t.adopts && len(t.spared) == 0:
		return t.childless
	case t.adopts:
		return len(t.children()) == 0
	case !ended:
		return false
	}
	groupGone := errors.Is(signalGroup(t.root, 0), syscall.ESRCH)
	if !inspect.Available() {
		return groupGone
	}
	t.mu.Lock()
	strayed := slices.ContainsFunc(t.known, func(p inspect.Process) bool { return p.Group != t.root })
	t.mu.Unlock()
	return groupGone && !strayed || len(t.Members()) == 0
}

// Members lists the living processes, parents first.
func (t *Tree) Members() []inspect.Process {
	var members []inspect.Process
	if t.adopts {
		members = inspect.Descendants(os.Getpid())
		if len(t.spared) > 0 {
			members = inspect.Below(members, func(p *inspect.Process) bool {
				return p.Parent == os.Getpid() && !slices.Contains(t.spared, p.PID)
			})
		}
	} else {
		members = t.membersByLinks()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range members {
		// Waiting for a stop consumes the kernel's note of its signal.
		if p := &members[i]; p.PID == t.root && p.State == inspect.Stopped {
			p.StopSignal = t.stop
		}
	}
	const long = 100
	if t.crowd = nil; t.adopts && len(members) > long {
		t.crowd = slices.Clone(members)
	}
	return members
}

// membersByLinks remembers what it finds, so that a process stays a member after its parent is gone.
func (t *Tree) membersByLinks() []inspect.Process {
	if t.root <= 1 {
		return nil // Group 0 or 1 is that of pid 1, below which hangs every process there is.
	}
	all := inspect.All()
	t.mu.Lock()
	defer t.mu.Unlock()
	starts := make(map[int]uint64, len(t.known))
	for _, p := range t.known {
		starts[p.PID] = p.Start
	}
	// Once the root is reaped, a new process with its pid means that the group is another's.
	reused := t.status != nil && slices.ContainsFunc(all, func(p inspect.Process) bool {
		return p.PID == t.root && p.State != inspect.Zombie
	})
	t.known = inspect.Below(all, func(p *inspect.Process) bool {
		start, seen := starts[p.PID]
		return seen && start == p.Start || !reused && (p.Group == t.root || p.PID == t.root)
	})
	// No tree of ours has us in it, so such a root is someone else's.
	if slices.ContainsFunc(t.known, func(p inspect.Process) bool { return p.PID == os.Getpid() }) {
		t.known = nil
	}
	return slices.Clone(t.known)
}

// children lists our own children that belong to the tree, zombies included.
func (t *Tree) children() []int {
	return slices.DeleteFunc(ownChildren(), func(pid int) bool { return slices.Contains(t.spared, pid) })
}
