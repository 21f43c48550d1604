package diagnose

import (
	"slices"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/survey"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// Stacks is what has been read of a tree's stacks.
type Stacks struct {
	ByPID map[int]*stack.Dump
	// Errors says why a process has no dump.
	Errors map[int]error
	// Later are further readings of the process that is busy.
	Later []*stack.Dump
	// Folders are the names of the command's folder, to which files are made relative.
	Folders []string
}

// Suspects returns the processes whose stacks are worth reading, the likeliest first: the one with
// the given pid, then workers, then the processes above them.
func (h *History) Suspects(pid int) []*inspect.Process {
	const maxOfEach = 24
	if len(h.samples) == 0 {
		return nil
	}
	v := newView(h, h.last())
	slices.Reverse(v.leaves)
	suspects := slices.Concat(v.leaves[:min(len(v.leaves), maxOfEach)], v.wrappers[:min(len(v.wrappers), maxOfEach)])
	suspects = slices.DeleteFunc(suspects, func(p *inspect.Process) bool {
		return p.PID == pid || p.Exiting || p.Unproved
	})
	if named := v.byPID[pid]; named != nil {
		return slices.Insert(suspects, 0, named)
	}
	return suspects
}

// Witnesses orders the suspects for a choice of one: test runners, then the process with the given pid and those
// above it, then the rest, and servers last.
func (h *History) Witnesses(pid int) []*inspect.Process {
	suspects := h.Suspects(pid)
	if len(suspects) == 0 {
		return nil
	}
	v := newView(h, h.last())
	rank := func(p *inspect.Process) int {
		switch {
		case survey.IsRunner(p):
			return 0
		case listens(p):
			return 3
		case v.within(v.byPID[pid], p.PID):
			return 1
		}
		return 2
	}
	slices.SortStableFunc(suspects, func(a, b *inspect.Process) int { return rank(a) - rank(b) })
	return suspects
}

// threadsOf returns the threads of a process as its reader ranked them, or none if it was not read.
func (v *view) threadsOf(p *inspect.Process) []stack.Thread {
	dump := v.history.stacks.ByPID[p.PID]
	if dump == nil {
		return nil
	}
	return dump.Threads
}

func (v *view) testIn(p *inspect.Process) string {
	threads := v.threadsOf(p)
	if len(threads) == 0 {
		return ""
	}
	return threads[0].Test
}

func (v *view) showsTest() bool {
	return slices.ContainsFunc(v.all(), func(p *inspect.Process) bool { return v.testIn(p) != "" })
}

func hasOwn(t stack.Thread) bool { return stack.HasOwn(t.Frames) }

// holdsUpProgram reports whether a thread is the first of its process, or one in the user's code for which
// the program may be waiting. A server waits for clients instead.
func (v *view) holdsUpProgram(p *inspect.Process, t *inspect.Thread) bool {
	threads := v.threadsOf(p)
	at := slices.IndexFunc(threads, func(read stack.Thread) bool { return read.ID == t.ID && hasOwn(read) })
	awaited := at == 0 || at > 0 && waitOf(p, threads[0]) == stack.Blocked
	return t.ID == p.PID || awaited && (!listens(p) || v.testIn(p) != "")
}

// waitOf completes what a runtime shows of a thread's wait by the system call that it is in.
func waitOf(p *inspect.Process, t stack.Thread) stack.Wait {
	system := threadByID(p, t.ID)
	switch {
	case t.RunsChild:
		return stack.ForChild
	case t.Wait != stack.Unclear || system == nil:
		return t.Wait
	case system.Call == inspect.CallChild:
		return stack.ForChild
	case system.Call == inspect.CallSleep:
		return stack.Timed
	case system.Call == inspect.CallFutex && !system.Timed:
		return parkedWait(p, t)
	case waitsForNothing(p, system):
		return stack.Blocked
	case system.Timed &&
		!slices.ContainsFunc(system.Waits, func(w inspect.Wait) bool { return !isWaker(p, p.File(w.FD)) }):
		return stack.Timed
	}
	return stack.Unclear
}

// parkedWait allows for an executor, which parks a task's thread while another one polls on its behalf.
func parkedWait(p *inspect.Process, t stack.Thread) stack.Wait {
	polls := slices.ContainsFunc(p.Threads, func(other inspect.Thread) bool {
		return other.Call == inspect.CallPoll && !waitsForNothing(p, &other)
	})
	if t.InExecutor && polls {
		return stack.Unclear
	}
	return stack.Blocked
}

// awaitsLock tells a thread that cannot get a lock from one that waits for work, as idle ones do.
// A lock that is built into a language has no frame, so the user's own is then the innermost.
func awaitsLock(p *inspect.Process, t stack.Thread) bool {
	if !hasOwn(t) || waitOf(p, t) != stack.Blocked {
		return false
	}
	system := threadByID(p, t.ID)
	if t.InnermostOwn() == 0 {
		return system != nil && system.Call == inspect.CallFutex
	}
	return t.TakesLock
}

// waitsElsewhere reports whether the stacks show that no code of the user's waits for a connection.
func (v *view) waitsElsewhere(p *inspect.Process) bool {
	threads := v.threadsOf(p)
	if len(threads) == 0 || !hasOwn(threads[0]) {
		return false
	}
	wait := waitOf(p, threads[0])
	return wait == stack.Timed || wait == stack.Blocked && !v.othersWaitOutside(p)
}

// othersWaitOutside reports whether some thread in the user's code waits for a child or for a server,
// in which case a blocked one may only be waiting for that thread.
func (v *view) othersWaitOutside(p *inspect.Process) bool {
	isClient := slices.ContainsFunc(p.Files, func(file inspect.File) bool { return v.isClientEnd(&file) })
	if dump := v.history.stacks.ByPID[p.PID]; dump != nil && dump.HiddenThreads {
		return isClient || slices.Contains(v.wrappers, p)
	}
	return slices.ContainsFunc(v.threadsOf(p), func(t stack.Thread) bool {
		wait, system := waitOf(p, t), threadByID(p, t.ID)
		reads := wait == stack.ForIO || wait == stack.Unclear && system != nil && system.Call == inspect.CallRead
		return hasOwn(t) && (wait == stack.ForChild || reads && isClient)
	})
}
