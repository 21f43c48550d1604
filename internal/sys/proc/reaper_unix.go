//go:build unix

package proc

import (
	"errors"
	"os"
	"os/signal"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/internal/sys"
)

// reaper is the only thing in this process that waits for children. It hands each status to the
// Child that it belongs to, so that no run can take another's.
var reaper childTable

// childTable is guarded by sys.Waiting.
type childTable struct {
	// children are the ones that were started here and are not reaped yet, by pid.
	children map[int]*Child
	// adopters are the trees that answer for orphans. While there is one, every child is reaped.
	adopters map[*Tree]bool
	// starting counts the children that may exist but are not in the table yet.
	starting int
	// deaths counts all that were reaped.
	deaths int

	once sync.Once
	wake chan os.Signal
}

// register enters the child that fork makes. The lock is not held meanwhile, since an exec can hang.
func (t *childTable) register(fork func() (pid int, err error), held bool) (*Child, error) {
	sys.Waiting.Lock()
	t.starting++
	sys.Waiting.Unlock()
	pid, err := fork()

	var child *Child
	t.change(func() {
		t.starting--
		if err == nil {
			child = &Child{pid: pid, held: held, changed: make(notifier, 1), done: make(chan struct{})}
			t.children[pid] = child
		}
	})
	return child, err
}

// change alters the table, and then looks at all that has happened before.
func (t *childTable) change(alter func()) {
	t.once.Do(func() {
		t.children, t.adopters, t.wake = make(map[int]*Child), make(map[*Tree]bool), make(chan os.Signal, 1)
		go func() {
			for range t.wake {
				t.reap()
			}
		}()
	})
	signal.Notify(t.wake, unix.SIGCHLD) // Every time, since a host program may have reset it.
	sys.Waiting.Lock()
	alter()
	sys.Waiting.Unlock()
	t.reap()
}

// reap takes the news of every child that has some.
func (t *childTable) reap() {
	sys.Waiting.Lock()
	defer sys.Waiting.Unlock()
	before := t.deaths
	for _, child := range t.children {
		if child.held {
			child.peek()
		} else {
			t.waitFor(child.pid)
		}
	}
	if len(t.adopters) == 0 || t.starting > 0 {
		return
	}
	// The bound keeps a fork loop from holding the lock; its next death brings us back.
	for n := 0; n < 4096 && t.waitFor(-1); n++ {
		continue
	}
	if t.deaths != before {
		for tree := range t.adopters {
			tree.changed.notify()
		}
	}
}

// waitFor takes one piece of news of a child, or with -1 of any, and reports whether there was one.
func (t *childTable) waitFor(target int) bool {
	var status unix.WaitStatus
	pid, err := unix.Wait4(target, &status, unix.WNOHANG|unix.WUNTRACED, nil)
	if errors.Is(err, unix.ECHILD) && target > 0 {
		// The host program has taken its status, and with that its number.
		t.children[target].reaped = true
		delete(t.children, target)
	}
	if pid <= 0 {
		return false
	}
	child := t.children[pid]
	// Go's own test for a stop is false for SIGSTOP on the BSDs.
	const stopMark = 0x7f
	if status&stopMark == stopMark {
		child.stopped(sys.Signal(status >> 8 & 0xff))
		return true
	}
	t.deaths++
	delete(t.children, pid)
	if child != nil {
		child.reaped = true
		child.ended(exitOf(status))
	}
	return true
}

func exitOf(status unix.WaitStatus) sys.Exit {
	if status.Signaled() {
		return sys.Exit{Signal: sys.Signal(status.Signal()), DumpedCore: status.CoreDump()}
	}
	return sys.Exit{Code: status.ExitStatus()}
}

func (t *childTable) deathCount() int {
	sys.Waiting.Lock()
	defer sys.Waiting.Unlock()
	return t.deaths
}

// news is what waitid tells of a child. pid is 0 if there is none.
type news struct{ pid, code, status int }

// hasChild reports whether an unreaped child matches.
func hasChild(idType, id int) bool {
	_, err := waitid(idType, id, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT)
	return err == nil
}
