package python

import "github.com/timebox/timebox/internal/stack/remote"

const maxTasks = 2048

// registeredTasks lists what asyncio.all_tasks would look through, as far as the budget goes. Some may be over, or
// belong to another loop.
func (h *heap) registeredTasks(state uint64, turn frame, loop uint64) (tasks []uint64) {
	add := func(task uint64) {
		tasks = append(tasks, task)
		h.taskBudget--
	}
	switch {
	case h.taskBudget == 0 || loop == 0:
	case h.minor >= 14:
		h.Try(func() { h.linkedTasks(state, loop, add) })
	default:
		h.Try(func() { h.weaklyHeldTasks(turn, add) })
	}
	return tasks
}

// weaklyHeldTasks goes through the WeakSet in the module asyncio.tasks, which the loop's own module imports.
func (h *heap) weaklyHeldTasks(turn frame, add func(task uint64)) {
	const moduleDictAt, setMaskAt, setTableAt, entrySize, referentAt, maxEntries = 16, 32, 40, 16, 16, 1 << 16
	name := "_scheduled_tasks"
	if h.minor < 12 {
		name = "_all_tasks"
	}
	module := h.item(h.Word(turn.address+h.frame.globals), "tasks")
	set := h.firstAttribute(h.item(h.Word(module+moduleDictAt), name))
	h.Expect(h.typeOf(set) == h.setType)
	table, entries := h.Word(set+setTableAt), min(h.Word(set+setMaskAt)+1, maxEntries)
	for i := uint64(0); i < entries && h.taskBudget > 0 && h.Err() == nil; i++ {
		// An entry that has been removed has the hash -1.
		reference, hash := h.Word(table+i*entrySize), h.Word(table+i*entrySize+remote.WordSize)
		if reference != 0 && int64(hash) != -1 {
			add(h.Word(reference + referentAt))
		}
	}
}

// linkedTasks goes round a thread's ring of tasks. Offsets here differ between patch releases, so both ends are
// found by the loop: the ring's head is the first link after it in the thread state, and each task begins with it.
func (h *heap) linkedTasks(state, loop uint64, add func(task uint64)) {
	const largestState, largestTask = 2048, 512
	head := state
	for h.Word(head) != loop && h.Expect(head < state+largestState) {
		head += remote.WordSize
	}
	for !h.isLink(head) && h.Expect(head < state+largestState) {
		head += remote.WordSize
	}
	for before, node := head, h.Word(head); node != head && h.taskBudget > 0; before, node = node, h.Word(node) {
		if !h.Expect(h.Word(node+remote.WordSize) == before) {
			return
		}
		for slot := node; slot > node-largestTask && h.Err() == nil; slot -= remote.WordSize {
			if h.Word(slot) == loop {
				add(slot - loopAt)
				break
			}
		}
		h.visit(node)
	}
}

// isLink reports whether an address holds a pointer to the next node of a ring, which points back at it.
func (h *heap) isLink(address uint64) bool {
	var back uint64
	return h.Try(func() { back = h.Word(h.Word(address) + remote.WordSize) }) && back == address
}
