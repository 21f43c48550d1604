package python

import (
	"slices"

	"github.com/timebox/timebox/internal/stack"
)

var queueReads = []string{
	"queue.py:get", "multiprocessing/queues.py:get", "asyncio/queues.py:get", "anyio/streams/memory.py:receive",
}

// libraryCalls are the frames that the user's code has led to.
func (s *described) libraryCalls() []frame { return s.frames[:len(s.LibraryCalls())] }

func (s *described) isInside(functions ...string) bool {
	return indexOf(s.libraryCalls(), functions...) >= 0
}

// awaitedBy returns a test for the threads and tasks that a waiter may be waiting for, or nil.
func (h *heap) awaitedBy(waiter *described) func(*described) bool {
	const (
		futures = "concurrent/futures/_base.py:"
		pool    = "multiprocessing/pool.py:"
		anyio   = "anyio/_backends/_asyncio.py:"
	)
	running := func(function string) func(*described) bool {
		return func(s *described) bool { return indexOf(s.frames, function) >= 0 }
	}
	switch {
	case waiter.heldBy != nil:
		return func(s *described) bool { return s == waiter.heldBy }
	case waiter.isInside(futures+"result", futures+"exception", futures+"wait", futures+"as_completed",
		futures+"__exit__", "asyncio/threads.py:to_thread"):
		return running("concurrent/futures/thread.py:run")
	case waiter.isInside(pool+"wait", pool+"next", pool+"join"):
		return func(s *described) bool { return s.Own && running(pool+"worker")(s) }
	case waiter.isInside(anyio + "run_sync_in_worker_thread"):
		return func(s *described) bool { return s.Own && !s.isTask && running(anyio+"run")(s) }
	case waiter.isInside("queue.py:join", "asyncio/queues.py:join"):
		// Nothing shows who has taken an item, but it is not one that waits for the next.
		return func(s *described) bool { return s.isTask == waiter.isTask && !s.Idle && !s.Background && s.isBlocked() }
	case waiter.waitsOn != nil:
		return func(s *described) bool {
			return slices.ContainsFunc(s.notifies, func(object uint64) bool {
				return slices.Contains(waiter.waitsOn, object)
			})
		}
	case waiter.isInside(join):
		joined := h.local(waiter.frames[indexOf(waiter.frames, join)], "self")
		return func(s *described) bool { return joined != 0 && s.object == joined }
	case waiter.Wait == stack.Blocked && !waiter.isInside("queue.py:get", "queue.py:put"):
		// A group of the user's own making waits on an event or a condition.
		return func(s *described) bool { return s.locks && !s.isTask }
	}
	return nil
}

// markDeadlocked sets TakesLock on the tasks of a loop that wait for one, unless some task waits for the world
// outside. That one may hold the lock.
func markDeadlocked(loop []*described) {
	notified := map[uint64]bool{}
	for _, s := range loop {
		for _, object := range s.notifies {
			notified[object] = true
		}
	}
	mayGoOn := slices.ContainsFunc(loop, func(s *described) bool {
		return s.Wait != stack.Blocked && s.Wait != stack.ForClient &&
			!slices.ContainsFunc(s.waitsOn, func(object uint64) bool { return notified[object] })
	})
	for _, s := range loop {
		s.TakesLock = s.locks && !mayGoOn
	}
}

// isBlocked goes by the call for a task, whose Wait is unclear while its loop has any timer.
func (s *described) isBlocked() bool {
	return s.locks || s.Wait == stack.Blocked || s.isTask && awaitsTask(s.frames[0])
}

// waitRank puts a wait for a lock first. Among tasks, one that waits for the world outside goes even before that, since
// tasks often queue at a semaphore behind it.
func waitRank(s *described) int {
	switch {
	case s.isTask && !s.isBlocked() && !s.Idle:
		return 0
	case s.locks:
		return 1
	case s.isBlocked() && !s.Idle:
		return 2
	}
	return 3
}
