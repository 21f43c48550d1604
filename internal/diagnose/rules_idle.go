package diagnose

import (
	"slices"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/survey"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// This file holds the rules for a tree that waits for nothing outside itself.

func (v *view) deadlockedLeaf() *Finding    { return v.findDeadlock(v.plainLeaves()) }
func (v *view) sleepingLeaf() *Finding      { return v.findSleep(v.plainLeaves()) }
func (v *view) deadlockedWrapper() *Finding { return v.findDeadlock(v.restingWrappers()) }
func (v *view) sleepingWrapper() *Finding   { return v.findSleep(v.restingWrappers()) }

// plainLeaves is nil if a call is hidden, since that may be the real wait.
func (v *view) plainLeaves() []*inspect.Process {
	if v.callsHidden() {
		return nil
	}
	return v.leaves
}

// restingWrappers is nil if a leaf may be doing something.
func (v *view) restingWrappers() []*inspect.Process {
	if v.callsHidden() || anyRunning(v.Sample) || v.betweenChildren() ||
		slices.ContainsFunc(v.leaves, func(p *inspect.Process) bool { return hasCall(p, inspect.CallOther) }) {
		return nil
	}
	return v.wrappers
}

func (v *view) findDeadlock(processes []*inspect.Process) *Finding {
	i := slices.IndexFunc(processes, deadlocked)
	if i < 0 {
		return nil
	}
	// To the kernel, a sleep without an end looks like any wait without a timeout.
	if threads := v.threadsOf(processes[i]); len(threads) > 0 && threads[0].Wait == stack.Timed {
		return found(envelope.KindSleeping, processes[i])
	}
	f := found(envelope.KindThreads, processes[i])
	first := threadByID(processes[i], f.PID)
	if first != nil && first.Call == inspect.CallPoll {
		f.Variant = IdleLoop
	}
	return f
}

func (v *view) findSleep(processes []*inspect.Process) *Finding {
	for _, p := range processes {
		timers := timedThreads(p)
		if len(timers) == 0 {
			continue
		}
		f := found(envelope.KindSleeping, p)
		if reason := survey.MaskedDeadlock(p, timers); reason != "" {
			f.Kind, f.Reason = envelope.KindUnknown, reason
		} else if v.onlyHelpersTick(p, timers) {
			f.Kind, f.Reason = envelope.KindUnknown, "only its other threads have timers, which may be its runtime's, and no stack shows a line of yours"
		}
		return f
	}
	return nil
}

// onlyHelpersTick reports whether stacks were asked for, and neither they nor the first thread tie the timers to the
// program.
func (v *view) onlyHelpersTick(p *inspect.Process, timers []inspect.Thread) bool {
	dumps, threads := v.history.stacks.ByPID, v.threadsOf(p)
	if dumps == nil || dumps[p.PID].HasOwnFrame() || len(threads) > 0 && threads[0].Wait == stack.Timed {
		return false
	}
	return !slices.ContainsFunc(timers, func(t inspect.Thread) bool { return t.ID == p.PID })
}

func deadlocked(p *inspect.Process) bool {
	return len(p.Threads) > 0 && len(p.Threads) >= p.ThreadCount &&
		!slices.ContainsFunc(p.Threads, func(t inspect.Thread) bool {
			return !survey.IsHousekeeping(p, &t) && (t.Call != inspect.CallFutex || t.Timed) && !waitsForNothing(p, &t)
		})
}

// waitsForNothing recognises an event loop that has no timeout, and only the means to wake itself.
func waitsForNothing(p *inspect.Process, t *inspect.Thread) bool {
	return t.Call == inspect.CallPoll && !t.Timed && len(t.Waits) > 0 &&
		!slices.ContainsFunc(t.Waits, func(w inspect.Wait) bool { return w.Write || !isWaker(p, p.File(w.FD)) })
}

func isWaker(p *inspect.Process, file *inspect.File) bool {
	const lastStandardFile = 2
	switch {
	case file == nil || file.FD <= lastStandardFile:
		return false
	case file.Kind == inspect.FilePipe:
		return p.HasBothEnds(file)
	case file.Socket != nil:
		// The two ends of a socket pair are opened together.
		other := p.File(file.FD + 1)
		return isUnnamed(file.Socket) && other != nil && isUnnamed(other.Socket)
	}
	return file.Path == "anon_inode:[eventfd]" || file.Path == "anon_inode:[io_uring]"
}

func isUnnamed(s *inspect.Socket) bool {
	return s != nil && s.Protocol == inspect.Unix && s.State == inspect.Connected && s.Peer == ""
}

func timedThreads(p *inspect.Process) []inspect.Thread {
	return slices.DeleteFunc(slices.Clone(p.Threads), func(t inspect.Thread) bool {
		onTimer := slices.ContainsFunc(t.Waits, func(w inspect.Wait) bool {
			file := p.File(w.FD)
			return file != nil && file.Kind == inspect.FileTimer
		})
		return survey.IsHousekeeping(p, &t) || !t.Timed && !onTimer && t.Call != inspect.CallSleep
	})
}
