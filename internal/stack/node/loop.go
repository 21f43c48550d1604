package node

import (
	"github.com/timebox/timebox/internal/stack/remote"
	v8 "github.com/timebox/timebox/internal/stack/v8"
)

// environmentIndex is the place of the Environment in the data that Node keeps with each global scope.
const environmentIndex = 32

// loop is a thread's event loop. The layout of Node's own C++ objects changes even within a major version, so what is
// needed of them is searched for. That of libuv's is fixed.
type loop struct {
	heap *v8.Heap
	// clock is the libuv timer that serves all of JavaScript's, or 0 if that was not found.
	clock uint64
	// These are the functions that Node calls for timers and for process.nextTick.
	processTimers, processTicks v8.Value
}

// Offsets in libuv's handles, and in its loop.
const (
	handleLoopAt, handleTypeAt, handleLinkAt, handleFlagsAt = 8, 16, 32, 88
	streamFileAt, datagramFileAt, childPIDAt, signalAt      = 184, 176, 104, 104
	pipeIsChannelAt                                         = 248
	loopHandlesAt, loopRequestsAt                           = 16, 32
)

// handleType is libuv's uv_handle_type.
type handleType uint32

const (
	asyncHandle handleType = 1 + iota
	checkHandle
	watcherHandle
	pollingWatcherHandle
	_
	idleHandle
	pipeHandle
	pollHandle
	prepareHandle
	childHandle
	_
	tcpHandle
	timerHandle
	terminalHandle
	udpHandle
	signalHandle
)

func findLoop(h *v8.Heap, isolate, environment uint64) loop {
	const environmentSize = 4096
	l, pastIsolate := loop{heap: h}, false
	for at := environment; environment != 0 && at < environment+environmentSize && h.Err() == nil; at += remote.WordSize {
		word := h.Word(at)
		pastIsolate = pastIsolate || word == isolate
		if pastIsolate && l.clock == 0 && handleType(h.U32(at+handleTypeAt)) == timerHandle &&
			l.isLinked(at+handleLinkAt) {
			l.clock = at
		}
		if !l.processTimers.Exists() && h.IsData(word) {
			l.searchRealm(word, isolate, environment)
		}
	}
	return l
}

// process is JavaScript's object of that name.
func (l *loop) process() v8.Value { return l.processTicks.Variable("process") }

// entryScript is the path with which Node was started, which may lack the file's extension, or "".
func (l *loop) entryScript() string { return l.process().Get("argv").Element(1).Text() }

// isLinked reports whether the next node of a doubly linked list points back to this one.
func (l *loop) isLinked(node uint64) bool {
	return l.heap.Word(l.heap.Word(node)+remote.WordSize) == node
}

// searchRealm recognises the object that has the environment and its isolate, and then holds on to Node's callbacks.
func (l *loop) searchRealm(realm, isolate, environment uint64) {
	const headSize, realmSize = 256, 2048
	h, isRealm := l.heap, false
	for at := realm; at < realm+headSize; at += remote.WordSize {
		isRealm = isRealm || h.Word(at) == environment && h.Word(at+remote.WordSize) == isolate
	}
	for at := realm; isRealm && at < realm+realmSize; at += remote.WordSize {
		if !h.IsData(h.Word(at)) {
			continue
		}
		switch held := h.ValueAt(h.Word(at)); held.Start().Name {
		case "processTimers":
			l.processTimers = held
		case "processTicksAndRejections":
			l.processTicks = held
		}
	}
}

// handle is one that is active: it waits for something.
type handle struct {
	kind    handleType
	address uint64
	// referenced means that it keeps the loop alive.
	referenced bool
	// wrap is its JavaScript object, if it has one.
	wrap v8.Value
}

// handles returns those that are active, and reports whether it has seen them all.
func (l *loop) handles() (handles []handle, whole bool) {
	const maxHandles, closing, active, referenced = 1 << 14, 3, 4, 8
	h := l.heap
	if l.clock == 0 {
		return nil, false
	}
	head := h.Word(l.clock+handleLoopAt) + loopHandlesAt
	for count, node := 0, h.Word(head); count < maxHandles && l.isLinked(node); count, node = count+1, h.Word(node) {
		if node == head {
			return handles, h.Err() == nil
		}
		address := node - handleLinkAt
		if flags := h.U32(address + handleFlagsAt); flags&(active|closing) == active {
			handles = append(handles,
				handle{handleType(h.U32(address + handleTypeAt)), address, flags&referenced != 0, l.wrapOf(address)})
		}
	}
	return handles, false
}

// wrapOf goes through the C++ object that contains a handle, which holds on to the JavaScript one after its vtable.
func (l *loop) wrapOf(handle uint64) v8.Value {
	const maxWrapSize = 1024
	owner := l.heap.Word(handle)
	if wrap := l.heap.ValueAt(l.heap.Word(owner + remote.WordSize)); handle-owner < maxWrapSize && wrap.IsObject() {
		return wrap
	}
	return v8.Value{}
}

// hasRequests reports whether it waits for a file operation, a lookup, a connect, a write, or work in the thread pool.
func (l *loop) hasRequests() bool {
	return l.clock != 0 && l.heap.U32(l.heap.Word(l.clock+handleLoopAt)+loopRequestsAt) > 0
}
