package python

import (
	"cmp"
	"slices"

	"github.com/timebox/timebox/internal/stack"
)

// suspect is a thread with what decides its rank.
type suspect struct {
	stack.Thread
	frames []frame
	// object is its threading.Thread, or 0 for one that threading did not start.
	object          uint64
	own, background bool
}

// explain turns threads, oldest first, into a dump.
func (h *heap) explain(threads []thread) *stack.Dump {
	dump := &stack.Dump{Runtime: stack.Python}
	var suspects []*suspect
	for _, t := range threads {
		if len(t.frames) > 0 && h.Err() == nil {
			s := h.describe(t)
			suspects = append(suspects, s)
			dump.MainReturned = dump.MainReturned || indexOf(s.frames, shutdown) >= 0
		}
	}
	if len(suspects) == 0 {
		return dump
	}
	main := suspects[0]
	slices.SortStableFunc(suspects, func(a, b *suspect) int { return cmp.Compare(a.rank(main), b.rank(main)) })
	chain := h.waitChain(suspects)
	for _, s := range slices.Backward(chain) {
		s.Test = chain[0].Test
		dump.Threads = append(dump.Threads, s.Thread)
	}
	for _, s := range suspects {
		if !slices.Contains(chain, s) {
			dump.Threads = append(dump.Threads, s.Thread)
		}
	}
	return dump
}

func (h *heap) describe(t thread) *suspect {
	s := &suspect{frames: t.frames}
	s.Wait = h.waitOf(t.frames)
	if loopIsIdle(t.frames) {
		task := h.pendingTask(t.frames)
		if len(task) > 0 {
			s.Wait = h.waitOfTask(task[0], t.frames[1])
			s.frames = append(task, t.frames[2:]...)
		}
	}
	s.Test = h.testName(s.frames)
	// What lies outside this frame is where the parent stood when it forked.
	forked := indexOf(s.frames, "multiprocessing/process.py:_bootstrap")
	if forked >= 0 {
		s.frames = s.frames[:forked+1]
	}
	outermost := s.frames[len(s.frames)-1]
	if outermost.library == "threading.py:_bootstrap" {
		s.object = h.local(outermost, "self")
	}
	for _, f := range s.frames {
		s.Frames = append(s.Frames, f.Frame)
	}
	if t.system != nil {
		s.ID = t.system.ID
	}
	s.own, s.background = stack.HasOwn(s.Frames), isBackground(s.Wait, t.system)
	if !s.own {
		s.Test = ""
	}
	return s
}

func (s *suspect) rank(main *suspect) int {
	switch {
	case s.Test != "":
		return 0
	case s == main && s.own:
		return 1
	case s.own && !s.background:
		return 2
	case s.own:
		return 3
	}
	return 4
}

// waitChain starts at the first suspect, and goes on to the thread with user code that each one waits for.
func (h *heap) waitChain(suspects []*suspect) []*suspect {
	const longest = 16
	chain := []*suspect{suspects[0]}
	for len(chain) < longest {
		isAwaited := h.awaitedBy(chain[len(chain)-1])
		next := slices.IndexFunc(suspects, func(s *suspect) bool { return s.own && isAwaited(s) && !slices.Contains(chain, s) })
		if next < 0 {
			break
		}
		chain = append(chain, suspects[next])
	}
	return chain
}

// awaitedBy tells the threads that a waiter may be waiting for: the very one that it joins, or for a
// future any that runs a pool's work.
func (h *heap) awaitedBy(waiter *suspect) func(*suspect) bool {
	inLibrary := waiter.frames
	firstOwn := slices.IndexFunc(inLibrary, func(f frame) bool { return f.Own })
	if firstOwn >= 0 {
		inLibrary = inLibrary[:firstOwn]
	}
	const futures = "concurrent/futures/_base.py:"
	if indexOf(inLibrary, futures+"result", futures+"exception", futures+"wait", futures+"as_completed", futures+"__exit__", "asyncio/threads.py:to_thread") >= 0 {
		return func(s *suspect) bool { return indexOf(s.frames, "concurrent/futures/thread.py:_worker") >= 0 }
	}
	var joined uint64
	joining := indexOf(inLibrary, join)
	if joining >= 0 {
		joined = h.local(inLibrary[joining], "self")
	}
	return func(s *suspect) bool { return joined != 0 && s.object == joined }
}
