package ruby

import (
	"slices"
	"strings"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// explain turns threads, the main one first, into a dump.
func (h *heap) explain(all []thread) *stack.Dump {
	var threads []thread
	var candidates []stack.Candidate
	// Only the thread that waits for a child, as Process.detach starts one, lives long without any frame.
	reapers := map[uint64]bool{}
	for i, t := range all {
		// Beneath a fork lies the place where the parent stood.
		fork := slices.IndexFunc(t.frames, func(f frame) bool { return f.Function == "fork" && f.File == "" })
		if fork >= 0 {
			t.frames = t.frames[:fork+1]
		}
		if len(t.frames) == 0 {
			reapers[t.object] = true
			continue
		}
		c := h.describe(t)
		c.Main = i == 0
		threads, candidates = append(threads, t), append(candidates, c)
	}
	for i, t := range threads {
		switch c := &candidates[i]; {
		case t.waitsIn("join", "value"):
			c.RunsChild = c.RunsChild || reapers[t.frames[0].self]
			c.Awaits = func(other int) bool { return threads[other].object == t.frames[0].self }
		case c.Wait == stack.Blocked && !c.TakesLock:
			// A group of the user's own making waits on a queue or a condition.
			c.Awaits = func(other int) bool { return candidates[other].TakesLock }
		}
	}
	return &stack.Dump{Threads: stack.Rank(candidates)}
}

func (h *heap) describe(t thread) (c stack.Candidate) {
	for _, f := range t.frames {
		c.Frames = append(c.Frames, f.Frame)
	}
	test, runner := h.testName(t.frames)
	stack.Disown(c.Frames[runner:])
	c.Test, c.Own, c.Wait = test, stack.HasOwn(c.Frames), h.waitOf(t)
	c.RunsChild = c.CallsFile("/open3.rb") || t.waitsIn("system", "`")
	c.TakesLock = c.Wait == stack.Blocked && t.waitsIn("lock", "synchronize", "enter", "mon_synchronize", "mon_enter")
	c.Idle, c.Sleeps = t.waitsIn("pop", "shift", "deq"), c.Wait == stack.Timed
	c.Background = c.Sleeps || c.Wait == stack.ForClient
	if t.system != nil {
		c.ID = t.system.ID
	}
	switch {
	case c.TakesLock:
	case c.Wait == stack.Blocked && !c.Idle:
		c.WaitRank = 1
	default:
		c.WaitRank = 2
	}
	return c
}

// waitsIn reports whether a thread waits in a method of Ruby's own that has one of the names.
func (t thread) waitsIn(methods ...string) bool {
	return t.state != runnable && t.frames[0].File == "" && slices.Contains(methods, t.frames[0].Function)
}

func (h *heap) waitOf(t thread) stack.Wait {
	switch {
	case t.state == stoppedForever:
		return stack.Blocked
	case t.state == runnable:
		// It may wait for its turn, or an extension may block it without the VM's knowledge.
		if t.system == nil || t.system.State == inspect.Running || t.system.Call == inspect.CallFutex {
			return stack.Running
		}
	case t.state != stopped:
		// It is being ended.
	case t.waitsIn("sleep", "pop", "shift", "deq", "push", "<<", "enq", "join") &&
		h.typeOf(t.frames[0].self) != fileType:
		return stack.Timed
	case h.typeOf(t.frames[0].self) == fileType && strings.Contains(t.frames[0].Function, "accept"):
		return stack.ForClient
	case h.typeOf(t.frames[0].self) == fileType:
		return stack.ForIO
	case t.waitsIn("wait", "wait2", "waitpid", "waitpid2", "waitall"):
		return stack.ForChild
	}
	return stack.Unclear
}
