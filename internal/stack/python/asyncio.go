package python

import (
	"slices"

	"github.com/timebox/timebox/internal/stack/remote"
)

const (
	loopTurn  = "asyncio/base_events.py:_run_once"
	maxAwaits = 256
)

// loopIsIdle reports whether a thread waits for events in asyncio's own loop.
func loopIsIdle(frames []frame) bool {
	return len(frames) > 1 && frames[0].library == "selectors.py:select" && frames[1].library == loopTurn
}

// pendingTask is where the task that an idle loop was started for is suspended, innermost first.
// It goes on into a task that is awaited directly or through wait_for, but not into those under gather or wait.
func (h *heap) pendingTask(frames []frame) []frame {
	start := indexOf(frames, "asyncio/base_events.py:run_until_complete")
	if start < 0 {
		return nil
	}
	task := h.local(frames[start], "future")
	var awaits []frame
	intact := h.Try(func() {
		for task != 0 && h.typeName(task) == "_asyncio.Task" && h.visit(task) {
			var coroutine uint64
			coroutine, task = h.taskParts(task)
			for h.isCoroutine(coroutine) && h.visit(coroutine) && h.Expect(len(awaits) < maxAwaits) {
				address := coroutine + h.frame.inCoroutine
				if h.minor < 11 {
					address = h.Word(address)
				}
				f := h.readFrame(address)
				awaits = append(awaits, f)
				// Before 3.12 this waits on a future of its own, beside the task.
				if f.library == "asyncio/tasks.py:wait_for" && h.minor < 12 {
					task = h.local(f, "fut")
				}
				coroutine = h.awaited(address)
			}
		}
	})
	if !intact {
		return nil
	}
	slices.Reverse(awaits)
	return awaits
}

// taskParts finds a task's coroutine by its type, since no header has a task's layout. The future
// that the task waits for is kept just before it.
func (h *heap) taskParts(task uint64) (coroutine, future uint64) {
	const largest = 512
	size := min(h.Word(h.typeOf(task)+typeSizeAt), largest)
	for slot := task + sizeAt; slot < task+size; slot += remote.WordSize {
		if h.hasType(h.Word(slot), h.coroutineType) {
			return h.Word(slot), h.Word(slot - remote.WordSize)
		}
	}
	return 0, 0
}

// hasType is safe on a word that may be no pointer at all.
func (h *heap) hasType(word, wanted uint64) bool {
	var found uint64
	return h.Try(func() { found = h.typeOf(word) }) && found == wanted
}

func (h *heap) isCoroutine(word uint64) bool {
	return h.hasType(word, h.coroutineType) || h.hasType(word, h.generatorType)
}

// awaited is the top of a suspended frame's value stack, which is what it awaits.
func (h *heap) awaited(address uint64) uint64 {
	if h.frame.top != 0 {
		return h.reference(h.Word(address+h.frame.top) - remote.WordSize)
	}
	bottom := address + h.frame.locals
	if h.frame.bottom != 0 {
		bottom = h.Word(address + h.frame.bottom)
	}
	depth := h.Int(address + h.frame.topIndex)
	if !h.Expect(depth > 0) {
		return 0
	}
	return h.reference(bottom + uint64(depth-1)*remote.WordSize)
}
