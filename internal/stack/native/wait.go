package native

import (
	"strings"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/text"
)

// activity is finer than a stack.Wait. Its order is that of a candidate's WaitRank.
type activity uint8

const (
	computing activity = iota
	locking
	// awaiting is on a condition, a semaphore or a channel, as idle workers are too.
	awaiting
	unknown
	reaping
	sleeping
	accepting
	joining
)

// activityOf goes by the outermost known call among those that the user's code has led to.
func activityOf(t *thread, frames []stack.Frame) activity {
	if t.running {
		return computing
	}
	found := unknown
	for _, frame := range frames {
		if frame.Own {
			break
		}
		// An executor parks its thread in the same way whatever its tasks wait for.
		if strings.Contains(frame.Function, "tokio::runtime::") {
			return unknown
		}
		// The kernel no longer shows the timeout of a wait that a stop has restarted.
		if text.ContainsAny(frame.Function, "::park_timeout", "::wait_timeout") {
			return sleeping
		}
		known := activityIn(frame.Function)
		if known != unknown {
			found = known
		}
	}
	return found
}

func activityIn(function string) activity {
	switch strings.TrimLeft(function, "_") {
	case "pthread_mutex_lock", "pthread_rwlock_rdlock", "pthread_rwlock_wrlock", "mtx_lock", "cxa_guard_acquire":
		return locking
	case "pthread_cond_wait", "pthread_barrier_wait", "sem_wait", "cnd_wait", "std::condition_variable::wait",
		"std::__atomic_futex_unsigned_base::_M_futex_wait_until", "std::__detail::__platform_wait":
		return awaiting
	case "pthread_cond_timedwait", "pthread_cond_clockwait", "pthread_mutex_timedlock", "pthread_mutex_clocklock",
		"pthread_timedjoin_np", "sem_timedwait", "sem_clockwait",
		"cnd_timedwait", "nanosleep", "clock_nanosleep", "sleep", "usleep":
		return sleeping
	case "pthread_join", "pthread_clockjoin_ex", "thrd_join", "std::thread::join":
		return joining
	case "accept", "accept4":
		return accepting
	case "wait", "waitpid", "wait4", "waitid":
		return reaping
	}
	if !stack.HasPrefix(strings.TrimPrefix(function, "<"), "std::", "parking_lot") {
		return unknown
	}
	switch {
	case text.ContainsAny(function, "::lock_contended", "::read_contended", "::write_contended", "::lock_slow"):
		return locking
	case text.ContainsAny(function, "std::thread::scoped::scope") && !strings.Contains(function, "{"):
		return joining
	case text.ContainsAny(function, "::park", "Condvar", "std::sync::mpmc::", "::futex_wait"):
		return awaiting
	}
	return unknown
}

func (a activity) wait(t *thread) stack.Wait {
	switch a {
	case computing:
		return stack.Running
	case locking, awaiting, joining:
		// Rust and C++ use the same functions with and without a timeout.
		if t.Call == inspect.CallFutex && t.Timed {
			return stack.Timed
		}
		return stack.Blocked
	case sleeping:
		return stack.Timed
	case accepting:
		return stack.ForClient
	case reaping:
		return stack.ForChild
	}
	return stack.Unclear
}
