package python

import (
	"cmp"
	"slices"

	"github.com/timebox/timebox/internal/stack/remote"
)

const (
	loopTurn  = "asyncio/base_events.py:_run_once"
	maxAwaits = 256
)

// These offsets into a future or a task are the same in every version.
const loopAt, firstCallbackAt, moreCallbacksAt = 16, 24, 40

// task is a suspended asyncio task, together with those that it awaits directly.
type task struct {
	object uint64
	// frames has the innermost first, and future is what that one waits for.
	frames []frame
	future uint64
	// next is what it awaits directly or through wait_for, which may be another task.
	next uint64
}

// loopIsIdle reports whether a thread waits for events in asyncio's own loop.
func loopIsIdle(frames []frame) bool {
	return len(frames) > 1 && frames[0].library == "selectors.py:select" && frames[1].library == loopTurn
}

// suspendedTasks lists the tasks of the loop that a thread runs in the given frame. A task that another awaits
// directly is part of that one's stack. If main is among them, it comes first.
func (h *heap) suspendedTasks(t thread, turn frame, main uint64) (tasks []*task) {
	loop := h.local(turn, "self")
	byObject, awaited := map[uint64]*task{}, map[uint64]bool{}
	var all []*task
	for objects := append(h.registeredTasks(t.state, turn, loop), main); len(objects) > 0; objects = objects[1:] {
		if byObject[objects[0]] != nil {
			continue
		}
		// A task that waits for no future is over, or running, or about to run.
		found := h.readTask(objects[0], loop, objects[0] == main && loopIsIdle(t.frames))
		if found != nil {
			byObject[found.object], awaited[found.next] = found, true
			all, objects = append(all, found), append(objects, found.next)
		}
	}
	precedence := func(t *task) int {
		switch {
		case t.object == main:
			return 0
		case !awaited[t.object]:
			return 1
		}
		return 2
	}
	// The registry's order differs from run to run, which that of the lines does not.
	slices.SortStableFunc(all, func(a, b *task) int {
		return cmp.Or(cmp.Compare(precedence(a), precedence(b)),
			slices.CompareFunc(a.frames, b.frames, func(a, b frame) int {
				return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
			}))
	})
	for _, head := range all {
		if byObject[head.object] == nil {
			continue
		}
		delete(byObject, head.object)
		for inner := byObject[head.next]; inner != nil && len(head.frames) < maxAwaits; inner = byObject[head.next] {
			delete(byObject, inner.object)
			head.frames, head.future, head.next = slices.Concat(inner.frames, head.frames), inner.future, inner.next
		}
		tasks = append(tasks, head)
	}
	return tasks
}

// readTask returns nil for anything but a task of the loop that waits for a future, or is known to be suspended.
func (h *heap) readTask(object, loop uint64, suspended bool) *task {
	t := &task{object: object}
	intact := h.Try(func() {
		if !h.Expect(h.typeName(object) == "_asyncio.Task" && h.Word(object+loopAt) == loop) {
			return
		}
		var coroutine uint64
		coroutine, t.future = h.taskParts(object)
		t.next = t.future
		h.Expect(suspended || t.future != 0)
		for coroutine != 0 && h.Expect(len(t.frames) < maxAwaits) {
			address := coroutine + h.frame.inCoroutine
			if h.minor < 11 {
				address = h.Word(address)
			}
			f := h.readFrame(address)
			t.frames = append(t.frames, f)
			// Before 3.12 this waits on a future of its own, beside the task.
			if f.library == "asyncio/tasks.py:wait_for" && h.minor < 12 {
				t.next = h.local(f, "fut")
			}
			coroutine = h.coroutineIn(h.awaited(address))
		}
	})
	if !intact || len(t.frames) == 0 {
		return nil
	}
	slices.Reverse(t.frames)
	return t
}

// notified lists the objects that a future's callbacks hold, as their self or in their closure. That is how the end
// of a task reaches gather, wait, shield and the task groups of asyncio and anyio.
func (h *heap) notified(future uint64, depth int) []uint64 {
	const maxCallbacks, maxCells, maxDepth, methodSelfAt, listItemsAt = 4, 16, 3, 24, 24
	var held, further []uint64
	h.Try(func() {
		loop, callbacks := h.Word(future+loopAt), []uint64{h.Word(future + firstCallbackAt)}
		if list := h.Word(future + moreCallbacksAt); list != 0 {
			for i := range min(h.Word(list+sizeAt), maxCallbacks) {
				pair := h.Word(h.Word(list+listItemsAt) + i*remote.WordSize)
				callbacks = append(callbacks, h.Word(pair+h.tupleItems))
			}
		}
		for _, callback := range callbacks {
			if h.hasType(callback, h.methodType) {
				held = append(held, h.Word(callback+methodSelfAt))
			} else if h.hasType(callback, h.functionType) && h.Word(callback+h.closure) != 0 {
				cells := h.Word(callback + h.closure)
				for i := range min(h.Word(cells+sizeAt), maxCells) {
					held = append(held, h.Word(h.Word(cells+h.tupleItems+i*remote.WordSize)+cellContentAt))
				}
			}
		}
		held = slices.DeleteFunc(held, func(object uint64) bool { return object == 0 || object == loop })
		// One gather may be handed to another, with no task between them.
		outer := slices.IndexFunc(held, func(object uint64) bool { return h.typeName(object) == "_GatheringFuture" })
		if outer >= 0 && depth < maxDepth {
			further = h.notified(held[outer], depth+1)
		}
	})
	return append(held, further...)
}

// waitedOn lists the objects through which a task expects to be woken: its future, and the group or queue whose
// method it is in.
func (h *heap) waitedOn(t *task) []uint64 {
	objects := []uint64{t.future}
	for _, f := range t.frames {
		if f.Own {
			break
		}
		objects = append(objects, h.local(f, "self"))
	}
	return objects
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

// coroutineIn returns the coroutine or generator that an awaited object runs, or 0. All have their frame in the same
// place.
func (h *heap) coroutineIn(awaited uint64) (coroutine uint64) {
	const generatorAt = 16
	if h.hasType(awaited, h.coroutineType) || h.hasType(awaited, h.generatorType) {
		return awaited
	}
	h.Try(func() {
		if name := h.typeName(awaited); name == "async_generator_asend" || name == "async_generator_athrow" {
			coroutine = h.Word(awaited + generatorAt)
		}
	})
	return coroutine
}

// awaited is the top of a suspended frame's value stack, which is what it awaits.
func (h *heap) awaited(address uint64) uint64 {
	if h.minor >= 15 {
		// An iterator's index lies above it.
		return h.reference(h.Word(address+h.frame.top) - 2*remote.WordSize)
	}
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
