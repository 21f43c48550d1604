package v8

import "github.com/timebox/timebox/internal/stack/remote"

// Offsets in the object that holds the state of an async function or generator. The last is the function's promise, or
// the generator's queue of requests.
const taskFunctionAt, taskOffsetAt, taskResumeModeAt, taskContinuationAt, taskResultAt = 24, 48, 56, 64, 80

// Offsets in a promise.
const reactionsAt, statusAt = 24, 32

// Task is a call of an async function or generator that waits at an await. The zero Task is none.
type Task struct{ state Value }

func (v Value) task() Task {
	continuation := v.field(taskContinuationAt)
	// A generator without a request waits at a yield.
	awaits := v.kind() == asyncFunction ||
		v.kind() == asyncGenerator && v.field(taskResultAt).kind() == generatorRequest
	if !awaits || !isSmall(continuation.word) || continuation.small() < 0 ||
		!v.field(taskFunctionAt).shared().Exists() {
		return Task{}
	}
	return Task{v}
}

// Exists reports whether there is a task.
func (t Task) Exists() bool { return t.state.heap != nil }

// Function is the closure that was called.
func (t Task) Function() Value { return t.state.field(taskFunctionAt) }

// Frame is the await.
func (t Task) Frame() Frame {
	shared := t.Function().shared()
	return frameAt(shared, shared.bytecode().positionOfRegister(t.state.field(taskOffsetAt)))
}

// IsModuleBody reports whether the await is at the top level of a module.
func (t Task) IsModuleBody() bool {
	return t.Function().scope().slot(extensionSlot).kind() == module && t.Function().shared().startPosition() == 0
}

// IsWatched reports whether anything has been attached to its promise, as by catch.
func (t Task) IsWatched() bool {
	return t.state.field(taskResultAt).as(promise).field(reactionsAt).kind() == reaction
}

// Waiter returns the task that would go on if this one ended. If there is none, abandoned means that its result
// leads to a promise that is settled already, as after a race that it has lost.
func (t Task) Waiter() (waiter Task, abandoned bool) {
	s := search{seen: map[Value]bool{}}
	return s.from(t.state.field(taskResultAt)), s.metSettled
}

// Resumes returns the task that a call of this function may let go on.
func (v Value) Resumes() Task { return (&search{seen: map[Value]bool{}}).from(v) }

// search follows promises to their reactions, and these to the promises that they settle in turn. The fields of the
// objects on that way differ between versions, and so are told apart by their types.
type search struct {
	seen       map[Value]bool
	metSettled bool
}

// from goes breadth first, since a task that awaits a promise itself is a surer answer than one behind a closure.
func (s *search) from(start Value) Task {
	const maxSteps = 256
	for queue := []Value{start}; len(queue) > 0 && len(s.seen) < maxSteps; queue = queue[1:] {
		if v := queue[0]; v.task().Exists() {
			return v.task()
		} else if !s.seen[v] {
			s.seen[v] = true
			queue = s.appendNext(queue, v)
		}
	}
	return Task{}
}

func (s *search) appendNext(queue []Value, v Value) []Value {
	const statusMask, maxFields = 3, 8
	switch k := v.kind(); {
	case k == promise && v.field(statusAt).small()&statusMask != 0:
		s.metSettled = true
	case k == promise:
		return append(queue, v.field(reactionsAt).as(reaction))
	case k == reaction, k == capability, k == generatorRequest:
		for index := range min(uint64(uint8(v.field(classAt).bits(classSizeAt))), maxFields) {
			queue = append(queue, v.field(index*remote.WordSize))
		}
	case v.isBuiltInClosure():
		for _, captured := range v.scope().slots(extensionSlot, 1) {
			queue = append(queue, captured)
		}
	case k == function:
		return v.appendSettlers(queue)
	}
	return queue
}

// isBuiltInClosure recognises the functions that V8 makes to settle a promise, or to resume an await.
func (v Value) isBuiltInClosure() bool {
	const maxSlots = 8
	return v.scope().Exists() && v.scope().length() <= maxSlots && !v.shared().script().Exists()
}

// appendSettlers takes a closure that has captured a promise's resolve or reject to be one that calls it. That is not
// so for a variable of the whole file, which every function there can see.
func (v Value) appendSettlers(queue []Value) []Value {
	const maxScopes, maxSlots = 3, 16
	depth := 0
	for s := range v.scopes() {
		if depth++; depth > maxScopes || s.length() > maxSlots || s.slot(outerScopeSlot) == s.globalScope() {
			break
		}
		for _, captured := range s.slots(extensionSlot, 1) {
			if captured.unboxed().isBuiltInClosure() {
				queue = append(queue, captured.unboxed())
			}
		}
	}
	return queue
}
