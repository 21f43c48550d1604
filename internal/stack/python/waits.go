package python

import (
	"slices"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys/inspect"
)

const (
	join     = "threading.py:join"
	shutdown = "threading.py:_shutdown"
)

// waitOf says what a thread's frames show it to wait for. A call into C, such as that of a plain
// lock or of time.sleep, has no frame.
func waitOf(frames []frame, w witness) stack.Wait {
	switch frames[0].library {
	case "threading.py:wait", join:
		return w.waitByTimeout(frames)
	case "threading.py:_wait_for_tstate_lock":
		if len(frames) > 1 && frames[1].library == join {
			return w.waitByTimeout(frames[1:])
		}
	case shutdown, "concurrent/futures/thread.py:_worker", "multiprocessing/synchronize.py:__enter__":
		return stack.Blocked
	case "subprocess.py:_try_wait", "multiprocessing/popen_fork.py:poll":
		return stack.ForChild
	case "socket.py:accept":
		return stack.ForClient
	case "socket.py:readinto", "ssl.py:read":
		return stack.ForIO
	case "selectors.py:select":
		if len(frames) > 1 && frames[1].library == "socketserver.py:serve_forever" {
			return stack.ForClient
		}
	}
	return stack.Unclear
}

// waitByTimeout looks only at whether a function's timeout is None.
func (h *heap) waitByTimeout(frames []frame) stack.Wait {
	timeout := h.local(frames[0], "timeout")
	switch timeout {
	case 0:
		return stack.Unclear
	case h.none:
		return stack.Blocked
	}
	return stack.Timed
}

// awaitsTask reports whether a task's innermost frame is a wait that only another task can end.
func awaitsTask(innermost frame) bool {
	return slices.Contains([]string{
		"asyncio/locks.py:wait", "asyncio/locks.py:acquire", "asyncio/queues.py:get", "asyncio/queues.py:put",
	}, innermost.library)
}

// waitOfTask says what a suspended task waits for. While the loop has a timer, a wait for another
// task may be under a timeout.
func waitOfTask(innermost frame, loopIsUntimed bool) stack.Wait {
	if awaitsTask(innermost) && loopIsUntimed {
		return stack.Blocked
	}
	switch innermost.library {
	case "asyncio/tasks.py:sleep":
		return stack.Timed
	case "asyncio/streams.py:_wait_for_data":
		return stack.ForIO
	case "asyncio/base_events.py:serve_forever":
		return stack.ForClient
	case "asyncio/base_subprocess.py:_wait":
		return stack.ForChild
	}
	return stack.Unclear
}

// isBackground reports whether a thread looks like a ticker or a server, which seldom explains a hang.
func isBackground(wait stack.Wait, system *inspect.Thread) bool {
	sleeps := system != nil && (system.Call == inspect.CallSleep || system.Call == inspect.CallPoll && system.Timed)
	return sleeps || wait == stack.Timed || wait == stack.ForClient
}
