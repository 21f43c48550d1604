package proc

import (
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/windows"

	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// Signal asks the tree to end, by CTRL_BREAK to the command's group, and terminates the programs of MSYS2,
// which swallow that. If it can reach none of the others, or for KILL, it terminates the tree, as the
// signal would a process that does not catch it.
func (t *Tree) Signal(sig sys.Signal) {
	t.leaving.follow(t.job, t.changed)
	if sig != sys.Kill && t.command != nil && t.ask(sig) {
		return
	}
	if t.command != nil {
		t.command.terminated.CompareAndSwap(0, int32(sig))
	}
	t.job.terminate(sig)
}

// ask reports false if CTRL_BREAK cannot reach the tree. The console's host may hang, as when its
// terminal has stopped reading. The grace then runs as if the tree had been asked.
func (t *Tree) ask(sig sys.Signal) bool {
	const timeout = 50 * time.Millisecond
	sent := make(chan bool, 1)
	go func() {
		// This comes first, or a script would take its next step when the present one dies.
		ended := t.endMSYS(sig)
		members, _ := t.job.pids()
		if !slices.ContainsFunc(onConsole(), func(pid uint32) bool { return members[int(pid)] && !ended[int(pid)] }) {
			sent <- false
			return
		}
		t.command.asked.Store(int32(sig))
		// The group has the command's pid, which is not reused while we hold the command.
		err := windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(t.command.pid))
		runtime.KeepAlive(t.command)
		sent <- err == nil
	}()
	select {
	case reached := <-sent:
		return reached
	case <-time.After(timeout):
		return true
	}
}

// endMSYS terminates the members that are programs of MSYS2, parents first, and returns their pids.
// It looks again for those that a shell was just starting, but not for long: a native parent may keep starting more.
func (t *Tree) endMSYS(sig sys.Signal) (ended map[int]bool) {
	const rounds = 4
	ended = make(map[int]bool)
	for range rounds {
		members, _ := t.Members()
		members = slices.DeleteFunc(members, func(p inspect.Process) bool { return ended[p.PID] || !runsMSYS(p.PID) })
		if len(members) == 0 {
			break
		}
		for _, p := range members {
			handle := t.Handle(p)
			if p.PID == t.command.pid {
				handle = t.command.Handle()
			}
			_ = handle.Signal(sig)
			ended[p.PID] = true
		}
	}
	return ended
}

// SignalStragglers does nothing: what CTRL_BREAK did not reach has the grace, and is then terminated.
func (*Tree) SignalStragglers(sys.Signal) {}

// Interrupt finds no tools: Ctrl-C cannot be sent to a process group.
func (*Tree) Interrupt(sys.Signal) []inspect.Process { return nil }

// EndCleanUp has nothing to end.
func (*Tree) EndCleanUp() []inspect.Process { return nil }

// Tools finds none, since none could be sent Ctrl-C.
func Tools([]inspect.Process) []inspect.Process { return nil }

// Inquire only ends the tree, since no signal has stacks printed here.
func (t *Tree) Inquire(Inquiry) { t.Signal(sys.Terminate) }

// Kill terminates the tree and waits until it is gone. It fails with ErrOutOfTime.
func (t *Tree) Kill(deadline time.Time) error {
	// It is repeated for a process that was just being started.
	const again = 50 * time.Millisecond
	for {
		t.Signal(sys.Kill)
		gone := t.awaitEmpty(min(time.Until(deadline), again))
		if gone {
			return nil
		} else if time.Now().After(deadline) {
			return ErrOutOfTime
		}
	}
}

func (t *Tree) awaitEmpty(timeout time.Duration) bool {
	const poll = 10 * time.Millisecond
	for deadline := time.Now().Add(timeout); !t.Empty(); {
		if time.Now().After(deadline) {
			return false
		}
		select {
		case <-t.changed:
		case <-time.After(poll):
		}
	}
	return true
}

// KillTime is the most that is spent on a tree that is slow to die, when nobody waits.
const KillTime = 3 * time.Second

// End gives the tree TERM and a grace, then kills it for at most killTime.
func (t *Tree) End(grace, killTime time.Duration) error {
	if grace > 0 {
		t.Signal(sys.Terminate)
		t.awaitEmpty(grace)
	}
	return t.Kill(time.Now().Add(killTime))
}
