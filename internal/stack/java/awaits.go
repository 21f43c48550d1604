package java

import (
	"slices"

	"github.com/timebox/timebox/internal/stack"
)

const (
	concurrent = "java.util.concurrent."
	poolWorker = concurrent + "ThreadPoolExecutor.runWorker"
)

// awaitedBy returns a test for the threads that a waiter may be waiting for, or nil. A dump does not say whose
// end or result is awaited, so this goes by the kind of wait.
func awaitedBy(waiter *thread, all []*thread) func(*thread) bool {
	switch {
	case waiter.isInside("java.lang.Thread.join"):
		joinable := func(t *thread) bool { return t != waiter && t.name != "main" && !t.runs(poolWorker) }
		// Daemons are seldom joined, so they count only if there is no other thread.
		onlyDaemons := !slices.ContainsFunc(all, func(t *thread) bool { return joinable(t) && !t.daemon })
		return func(t *thread) bool { return joinable(t) && (onlyDaemons || !t.daemon) }
	case waiter.isInside(concurrent + "FutureTask.get"):
		return func(t *thread) bool { return t.runs(concurrent + "FutureTask.run") }
	case waiter.isInside(concurrent + "ThreadPoolExecutor.awaitTermination"):
		return func(t *thread) bool { return t.runs(poolWorker) }
	case waiter.isInside(concurrent+"CompletableFuture.get",
		concurrent+"CompletableFuture.join", concurrent+"ForkJoinTask."):
		return func(t *thread) bool {
			return t.runs(concurrent+"CompletableFuture$AsyncSupply.run", concurrent+"CompletableFuture$AsyncRun.run",
				concurrent+"ForkJoinTask.doExec") || t.isHeldUp()
		}
	case waiter.isInside(concurrent+"CountDownLatch.await", concurrent+"Phaser."):
		return (*thread).isHeldUp
	case waiter.state == "WAITING" && !waiter.takesLock() && !waiter.isInside(queues...):
		// A group of the user's own making waits on a condition or a semaphore.
		return (*thread).takesLock
	}
	return nil
}

var queues = []string{
	concurrent + "ArrayBlockingQueue.", concurrent + "LinkedBlockingQueue.", concurrent + "LinkedBlockingDeque.",
	concurrent + "LinkedTransferQueue.",
	concurrent + "PriorityBlockingQueue.", concurrent + "SynchronousQueue.", concurrent + "DelayQueue.",
}

// runs reports whether any of the thread's calls is of one of the methods.
func (t *thread) runs(methods ...string) bool {
	return slices.ContainsFunc(t.calls, func(c call) bool { return slices.Contains(methods, c.method) })
}

func (t *thread) takesLock() bool {
	const locks = concurrent + "locks."
	return t.state == "BLOCKED" || t.isInside(locks+"ReentrantLock.lock", locks+"ReentrantReadWriteLock$ReadLock.lock",
		locks+"ReentrantReadWriteLock$WriteLock.lock", locks+"StampedLock.readLock", locks+"StampedLock.writeLock")
}

func (t *thread) isIdle() bool {
	return slices.ContainsFunc(queues, func(queue string) bool { return t.isInside(queue + "take") })
}

// isHeldUp reports whether a thread is busy, or blocked in the midst of its work. One in Object.wait may be idle.
func (t *thread) isHeldUp() bool {
	wait := waitOf(t)
	return wait == stack.Running ||
		wait == stack.Blocked && !t.isIdle() && (t.takesLock() || !t.isInside("java.lang.Object.wait"))
}

// waitRank puts a thread that is busy or wants a lock first, and an idle one last.
func waitRank(t *thread) int {
	switch {
	case t.takesLock() || waitOf(t) == stack.Running:
		return 0
	case t.isHeldUp():
		return 1
	case !t.isIdle():
		return 2
	}
	return 3
}
