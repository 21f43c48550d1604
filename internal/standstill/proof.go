// Package standstill proves that a test run can never go on. Ending one healthy run is worse than waiting out any
// number of hangs, so whatever is not known to be harmless is an obstacle to the proof.
package standstill

import (
	"slices"
	"strings"
	"time"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// Evidence is all that the proof rests on.
type Evidence struct {
	// Limit is the length of the run's limit, or 0 if it has none.
	Limit     time.Duration
	Processes []Process
	// Again is a second look at the tree, taken after all the rest was read.
	Again []inspect.Process
	// HeldOutside are the files, as in inspect.File.Path, that a process outside the tree has too.
	HeldOutside []string
}

// Process is one of the tree's.
type Process struct {
	inspect.Process
	inspect.Wakers
	stack.Rest
	// RunsTests means that it is a test runner or a worker of one, and InUserCode that some thread is in a test or in
	// other code of the user's. StandsBy means that it is only a tool of its parent's, as esbuild is.
	RunsTests, InUserCode, StandsBy bool
	// Finished means that it is a runner that has printed its final summary, and has nothing left to do.
	Finished bool
}

// Obstacle is a reason why a run may yet go on.
type Obstacle string

// The obstacles.
const (
	None       Obstacle = ""
	Hidden     Obstacle = "a process cannot be seen in full"
	Ran        Obstacle = "a thread has run"
	Timer      Obstacle = "a timer is due"
	Signal     Obstacle = "a signal may wake it"
	Outside    Obstacle = "it waits for something outside the tree"
	OtherChild Obstacle = "the end of a child may wake a test"
	NoTests    Obstacle = "it is not a test run"
)

// Obstacle returns None if the tree is a test run in which nothing can wake before the limit.
func (e *Evidence) Obstacle() Obstacle {
	if !slices.ContainsFunc(e.Processes, func(p Process) bool { return p.RunsTests }) {
		return NoTests
	}
	if !e.isStill() {
		return Ran
	}
	for i := range e.Processes {
		p := &e.Processes[i]
		if obstacle := e.waker(p); obstacle != None {
			return obstacle
		}
		// An alarm cannot be seen, and ends a process that has no handler. So all that may be there are the tests,
		// what started them, and what reads their output.
		hasChildren := slices.ContainsFunc(e.Processes, func(child Process) bool { return child.Parent == p.PID })
		isFilter := len(p.Threads) == 1 && p.Threads[0].Call == inspect.CallRead && e.isBesideTests(p)
		if hasChildren && p.InUserCode || !e.leadsToTests(p) && !p.StandsBy && !isFilter {
			return OtherChild
		}
	}
	return None
}

// isStill reports whether no thread has run, begun or ended between the two looks.
func (e *Evidence) isStill() bool {
	return slices.EqualFunc(e.Processes, e.Again, func(before Process, after inspect.Process) bool {
		return before.Same(&after) && slices.EqualFunc(before.Threads, after.Threads, func(a, b inspect.Thread) bool {
			return a.ID == b.ID && a.Wakeups == b.Wakeups && b.State == inspect.Sleeping
		})
	})
}

// leadsToTests reports whether a process runs tests, or is above one that does. A fork only looks like its parent.
func (e *Evidence) leadsToTests(p *Process) bool {
	return p.RunsTests && !p.Forked || slices.ContainsFunc(e.Processes, func(child Process) bool {
		return child.Parent == p.PID && child.PID != p.PID && e.leadsToTests(&child)
	})
}

// isBesideTests reports whether a process's parent is one that has started the tests.
func (e *Evidence) isBesideTests(p *Process) bool {
	return slices.ContainsFunc(e.Processes, func(parent Process) bool {
		return parent.PID == p.Parent && !parent.RunsTests && e.leadsToTests(&parent)
	})
}

func (e *Evidence) isWrapper(p *Process) bool {
	return slices.ContainsFunc(e.Processes, func(child Process) bool {
		return child.Parent == p.PID && !child.StandsBy
	})
}

// isDue takes a timeout that may have been set as early as the run's start.
func (e *Evidence) isDue(timeout time.Duration) bool { return e.Limit == 0 || timeout <= e.Limit }

// waker returns what may wake one process.
func (e *Evidence) waker(p *Process) Obstacle {
	isWrapper := e.isWrapper(p)
	mayWake := func(sig sys.Signal) bool {
		isFault := slices.Contains([]string{"SEGV", "BUS", "FPE", "ILL", "ABRT", "PIPE", "CHLD"}, sig.Name())
		isRoutine := p.Routine != nil && p.Routine(sig)
		// A wrapper catches signals to pass them on, or to clean up.
		return !isFault && !isRoutine && (!isWrapper || sig.Name() == "ALRM")
	}
	switch {
	case p.FilesHidden, p.Unproved, p.OwnNamespace, len(p.Threads) == 0, len(p.Threads) != p.ThreadCount:
		return Hidden
	case p.HasTimer && e.isDue(p.Timer):
		return Timer
	case slices.ContainsFunc(p.Caught, mayWake):
		return Signal
	case p.WaitsInSharedMemory:
		return Outside
	}
	for i := range p.Threads {
		t := &p.Threads[i]
		waitsOnFiles := t.Call == inspect.CallPoll || t.Call == inspect.CallRead || t.Call == inspect.CallWrite
		switch {
		case t.State != inspect.Sleeping:
			return Ran
		case t.Wakeups == 0, t.Unlisted, t.Call == inspect.CallHidden:
			return Hidden
		case t.Timed && e.isDue(t.Timeout) && !slices.Contains(p.Managed, t.ID):
			return Timer
		case t.Call == inspect.CallSleep && !t.Timed, t.Call == inspect.CallChild && !isWrapper:
			return Signal
		case t.Call == inspect.CallSleep, t.Call == inspect.CallChild, t.Call == inspect.CallFutex:
		case !waitsOnFiles,
			slices.ContainsFunc(t.Waits, func(w inspect.Wait) bool { return !e.isInside(p, t, p.File(w.FD)) }):
			return Outside
		}
	}
	return None
}

// isInside reports whether only the tree can end a thread's wait for a file.
func (e *Evidence) isInside(p *Process, t *inspect.Thread, file *inspect.File) bool {
	isManaged := slices.Contains(p.Managed, t.ID)
	switch {
	case file == nil || slices.Contains(e.HeldOutside, file.Path):
		return false
	case file.Path == "anon_inode:[eventfd]":
		return isManaged || !p.HasRing
	case file.Path == "anon_inode:[io_uring]":
		return isManaged // Its runtime has shown that no request is under way.
	case file.Path == "anon_inode:[pidfd]":
		return e.isWrapper(p)
	case strings.HasPrefix(file.Path, "pipe:"):
		return e.holds(func(other *inspect.File) bool { return other != file && other.Path == file.Path })
	case file.Socket == nil:
		return false
	case file.Socket.State == inspect.Listening:
		// A listener outside the runtime's event loops is a debugger's.
		return p.Finished && !e.isWrapper(p) && (isManaged || len(p.Managed) == 0)
	}
	// A socket's own timeout, which cannot be seen, ends a read or a write but not a poll.
	isPeer := func(other *inspect.File) bool { return other.Socket != nil && other.Socket.ID == file.Socket.PeerID }
	return file.Socket.Protocol == inspect.Unix && file.Socket.PeerID != 0 &&
		t.Call == inspect.CallPoll && e.holds(isPeer)
}

// holds reports whether the tree, and nothing else, has a file that fits.
func (e *Evidence) holds(fits func(*inspect.File) bool) bool {
	for i := range e.Processes {
		for j := range e.Processes[i].Files {
			if file := &e.Processes[i].Files[j]; fits(file) && !slices.Contains(e.HeldOutside, file.Path) {
				return true
			}
		}
	}
	return false
}
