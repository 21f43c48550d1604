package python

import (
	"slices"
	"strings"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/remote"
	"github.com/timebox/timebox/internal/sys/arch"
	"github.com/timebox/timebox/internal/sys/inspect"
)

const (
	maxThreads = 1024
	maxFrames  = 16384
)

// thread is one thread state.
type thread struct {
	// system is nil if it is not known which thread of the process this is.
	system *inspect.Thread
	state  uint64
	frames []frame
}

// frame is one call, and where it lies in memory.
type frame struct {
	place
	address, code uint64
}

// position is an instruction, as an offset in bytes into its code.
type position struct {
	code   uint64
	offset int
}

// place is what a position means.
type place struct {
	stack.Frame
	// library is the module and the unqualified name of a function that is not the user's, as in
	// "asyncio/locks.py:wait".
	library string
}

// readThreads gives the main interpreter's threads, oldest first.
func (h *heap) readThreads(process *inspect.Process) []thread {
	interpretersAt, threadsAt := h.interpreters, h.threads
	if h.publishedThreads != 0 {
		interpretersAt, threadsAt = h.Word(h.runtime+h.publishedInterpreters), h.Word(h.runtime+h.publishedThreads)
	}
	// The pointer to the main interpreter follows the head of the list.
	main := h.Word(h.runtime + interpretersAt + remote.WordSize)
	var states []uint64
	for state := h.Word(main + threadsAt); state != 0 && h.visit(state); state = h.Word(state + h.thread.next) {
		states = append(states, state)
		h.Expect(h.Word(state+h.thread.interpreter) == main)
		h.Afford(len(states) <= maxThreads)
	}
	var threads []thread
	for _, state := range slices.Backward(states) {
		system := h.systemThread(state, process)
		// A fork that bypasses Python leaves the states of threads that only the parent has.
		inherited := system == nil && process.ThreadCount == 1 && len(states) > 1
		if !inherited {
			threads = append(threads, thread{system: system, state: state, frames: h.readFrames(state)})
		}
	}
	return threads
}

// systemThread tries the id that glibc keeps, which is right after a fork too, and then Python's own.
func (h *heap) systemThread(state uint64, process *inspect.Process) *inspect.Thread {
	var ids []int
	pthread := h.Word(state + h.thread.pthread)
	h.Try(func() { ids = append(ids, h.Int(pthread+arch.Host().ThreadIDInPthread)) })
	if h.thread.id != 0 {
		ids = append(ids, h.Int(state+h.thread.id))
	}
	for _, id := range ids {
		i := slices.IndexFunc(process.Threads, func(t inspect.Thread) bool { return t.ID == id })
		if i >= 0 {
			return &process.Threads[i]
		}
	}
	return nil
}

func (h *heap) readFrames(state uint64) []frame {
	// Owners from this one on mark where C called into the interpreter.
	const ownedByInterpreter = 3
	if h.thread.cframe != 0 {
		state = h.Word(state + h.thread.cframe)
	}
	var frames []frame
	innermost := h.Word(state + h.thread.frame)
	for address := innermost; address != 0 && h.visit(address); address = h.Word(address + h.frame.caller) {
		h.frameCount++
		h.Afford(h.frameCount <= maxFrames)
		if h.frame.owner != 0 && h.Byte(address+h.frame.owner) >= ownedByInterpreter {
			continue
		}
		f := h.readFrame(address)
		// The interpreter puts a frame of its own under a call of __init__.
		if f.File != "__init__" {
			frames = append(frames, f)
		}
	}
	return frames
}

func (h *heap) readFrame(address uint64) frame {
	const instructionSize = 2
	code := h.reference(address + h.frame.code)
	if !h.Expect(h.typeOf(code) == h.codeType) {
		return frame{}
	}
	at := position{code: code}
	switch {
	case h.minor >= 11:
		at.offset = int(h.Word(address+h.frame.instruction) - code - h.code.instructions)
		h.Expect(at.offset >= -instructionSize && at.offset < int(h.Word(code+sizeAt))*instructionSize)
	case h.minor == 10:
		at.offset = h.Int(address+h.frame.instruction) * instructionSize
	default:
		at.offset = h.Int(address + h.frame.instruction)
	}
	found, known := h.places[at]
	if !known && h.Err() == nil {
		found = h.readPlace(at)
		if h.Err() == nil {
			h.places[at] = found
		}
	}
	return frame{place: found, address: address, code: code}
}

func (h *heap) readPlace(at position) place {
	function, name := h.text(h.Word(at.code+h.code.name)), h.text(h.Word(at.code+h.code.file))
	table := h.Word(at.code + h.code.lines)
	if !h.Expect(h.typeOf(table) == h.bytesType) {
		return place{}
	}
	return h.files.placeOf(function, name, func() int {
		lines := h.content(table+bytesAt, h.Word(table+sizeAt), maxLineTable)
		return lineAt(h.minor, lines, h.Int(at.code+h.code.firstLine), at.offset)
	})
}

func unqualified(function string) string { return function[strings.LastIndexByte(function, '.')+1:] }

// indexOf finds the innermost frame in one of the given library functions, or gives -1.
func indexOf(frames []frame, functions ...string) int {
	return slices.IndexFunc(frames, func(f frame) bool { return slices.Contains(functions, f.library) })
}
