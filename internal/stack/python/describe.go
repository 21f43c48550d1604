package python

import "github.com/timebox/timebox/internal/stack"

// described is a candidate, with what is needed to tell whether another thread waits for it.
type described struct {
	stack.Candidate
	frames []frame
	// object is its threading.Thread, or 0 for one that threading did not start.
	object uint64
}

// explain turns threads, oldest first, into a dump.
func (h *heap) explain(threads []thread) *stack.Dump {
	dump := &stack.Dump{}
	var all []*described
	var candidates []stack.Candidate
	for _, t := range threads {
		if len(t.frames) == 0 || h.Err() != nil {
			continue
		}
		s := h.describe(t)
		isAwaited := h.awaitedBy(s)
		s.Main, s.Awaits = len(all) == 0, func(i int) bool { return isAwaited(all[i]) }
		all, candidates = append(all, s), append(candidates, s.Candidate)
		dump.MainReturned = dump.MainReturned || indexOf(s.frames, shutdown) >= 0
	}
	dump.Threads = stack.Rank(candidates)
	return dump
}

func (h *heap) describe(t thread) *described {
	s := &described{frames: t.frames}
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
	s.RunsChild, s.UsesPool = s.CallsFile("/subprocess.py"), s.CallsFile("/multiprocessing/", "/concurrent/futures/")
	s.Own, s.Background = stack.HasOwn(s.Frames), isBackground(s.Wait, t.system)
	if !s.Own {
		s.Test = ""
	}
	return s
}

// awaitedBy returns a test for the threads that a waiter may be waiting for: the one that it joins or, if it
// waits for a future, any worker of a pool.
func (h *heap) awaitedBy(waiter *described) func(*described) bool {
	inLibrary := waiter.frames[:len(waiter.LibraryCalls())]
	const futures = "concurrent/futures/_base.py:"
	if indexOf(inLibrary, futures+"result", futures+"exception", futures+"wait", futures+"as_completed",
		futures+"__exit__", "asyncio/threads.py:to_thread") >= 0 {
		return func(s *described) bool { return indexOf(s.frames, "concurrent/futures/thread.py:_worker") >= 0 }
	}
	var joined uint64
	joining := indexOf(inLibrary, join)
	if joining >= 0 {
		joined = h.local(inLibrary[joining], "self")
	}
	return func(s *described) bool { return joined != 0 && s.object == joined }
}
