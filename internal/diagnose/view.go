package diagnose

import (
	"iter"
	"slices"

	"github.com/timebox/timebox/internal/stack/node"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// view is one sample, arranged for the rules that look for a wait.
type view struct {
	*Sample
	history *History
	// leaves have no children but resident compilers, and those that were left behind come last. The others
	// are mostly wrappers, whose own timers say nothing.
	leaves, wrappers []*inspect.Process
	ports            []int
	byPID            map[int]*inspect.Process
}

func newView(h *History, s *Sample) *view {
	v := &view{Sample: s, history: h, ports: Ports(s.Snapshot), byPID: make(map[int]*inspect.Process, len(s.Processes))}
	parents := make(map[int]bool, len(s.Processes))
	for i := range s.Processes {
		v.byPID[s.Processes[i].PID] = &s.Processes[i]
	}
	for i := range s.Processes {
		if p := &s.Processes[i]; !v.isResidentCompiler(p) {
			parents[p.Parent] = true
		}
	}
	var leftovers, compilers []*inspect.Process
	for i := range s.Processes {
		p := &s.Processes[i]
		switch {
		case v.isResidentCompiler(p):
			compilers = append(compilers, p)
		case parents[p.PID]:
			v.wrappers = append(v.wrappers, p)
		case v.within(p, h.Command):
			v.leaves = append(v.leaves, p)
		default:
			leftovers = append(leftovers, p)
		}
	}
	v.leaves = append(v.leaves, leftovers...)
	slices.Reverse(v.wrappers)
	v.wrappers = append(v.wrappers, compilers...)
	return v
}

// isResidentCompiler recognises a child that only stands by, and so says nothing of what its host waits for.
func (v *view) isResidentCompiler(p *inspect.Process) bool {
	host := v.byPID[p.Parent]
	return node.StandsBy(p) && host != nil && node.IsProgram(host.Name)
}

// all returns the leaves and then the wrappers, innermost first.
func (v *view) all() []*inspect.Process { return slices.Concat(v.leaves, v.wrappers) }

// lineage yields a process and then its ancestors in the tree. The bound is for a listing that raced
// with the reuse of a pid, and so has a cycle.
func (v *view) lineage(p *inspect.Process) iter.Seq[*inspect.Process] {
	const deepest = 64
	return func(yield func(*inspect.Process) bool) {
		for depth, at := 0, p; depth < deepest && at != nil && yield(at); depth++ {
			at = v.byPID[at.Parent]
		}
	}
}

// inLineage reports whether a process or one of its ancestors fits.
func (v *view) inLineage(p *inspect.Process, fits func(*inspect.Process) bool) bool {
	for at := range v.lineage(p) {
		if fits(at) {
			return true
		}
	}
	return false
}

// within reports whether p is the process with the given pid, or descends from it.
func (v *view) within(p *inspect.Process, pid int) bool {
	return v.inLineage(p, func(at *inspect.Process) bool { return at.PID == pid })
}

// waiter is a thread's wait for one open file.
type waiter struct {
	process *inspect.Process
	thread  *inspect.Thread
	file    *inspect.File
	inspect.Wait
}

func waiters(processes []*inspect.Process) iter.Seq[waiter] {
	return func(yield func(waiter) bool) {
		for _, p := range processes {
			for i := range p.Threads {
				for _, wait := range p.Threads[i].Waits {
					if file := p.File(wait.FD); file != nil && !yield(waiter{p, &p.Threads[i], file, wait}) {
						return
					}
				}
			}
		}
	}
}

// direct reports whether the program's first thread is blocked on this file and nothing else.
func (w waiter) direct() bool {
	return w.thread.ID == w.process.PID &&
		(w.thread.Call != inspect.CallPoll || len(w.thread.Waits) == 1 && !w.Standing)
}

func hasCall(p *inspect.Process, call inspect.Call) bool {
	return slices.ContainsFunc(p.Threads, func(t inspect.Thread) bool { return t.Call == call })
}

func hidden(p *inspect.Process) bool {
	return p.FilesHidden || len(p.Threads) == 0 || hasCall(p, inspect.CallHidden)
}

func (v *view) callsHidden() bool { return slices.ContainsFunc(v.leaves, hidden) }

// betweenChildren reports whether a shell was caught just as one child ended.
func (v *view) betweenChildren() bool {
	return slices.ContainsFunc(v.leaves, func(p *inspect.Process) bool {
		return p.Exiting || p.State == inspect.Disk || hasCall(p, inspect.CallChild)
	})
}

// swallower names a program at the end of a pipeline that prints nothing until its input ends.
func (v *view) swallower() string {
	for _, p := range v.leaves {
		in := p.File(0)
		if in != nil && in.Kind == inspect.FilePipe && in.Path != v.history.Stdin &&
			slices.Contains([]string{"tail", "sort", "wc", "tac"}, p.Name) {
			return p.Name
		}
	}
	return ""
}
