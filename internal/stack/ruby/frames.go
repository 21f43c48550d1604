package ruby

import (
	"math/bits"
	"path"
	"slices"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/remote"
	"github.com/timebox/timebox/internal/sys/inspect"
)

const (
	maxThreads = 1024
	maxFrames  = 16384
)

// These offsets in a thread are the same in every version. Its first word links it to the next.
const threadObjectAt, ractorAt, vmAt = 16, 24, 32

// state is what the VM knows of a thread.
type state uint8

const (
	runnable state = iota
	// stopped sleeps, waits with a timeout, or is in a system call.
	stopped
	// stoppedForever can be woken only by another thread.
	stoppedForever
)

type thread struct {
	// object is its Thread.
	object uint64
	state  state
	// system is nil if it is not known which thread of the process this is.
	system *inspect.Thread
	frames []frame
}

// frame is one call, and its receiver.
type frame struct {
	stack.Frame
	self uint64
}

// runsOwnCode reports whether a thread is in the midst of the user's code, and not in a call that this has made.
func (t thread) runsOwnCode() bool {
	return t.state == runnable && len(t.frames) > 0 && t.frames[0].Own
}

// readThreads gives the main thread and then the others, oldest first.
func (h *heap) readThreads(process *inspect.Process) (threads []thread) {
	const stateMask = 3
	main := h.Word(h.vm + mainThreadAt)
	for at, links := main, 0; (at != main || links == 0) && h.Afford(links <= maxThreads); at, links = h.Word(at), links+1 {
		// The ring also passes through its head, which is no thread.
		if h.Word(at+vmAt) != h.vm {
			continue
		}
		t := thread{object: h.Word(at + threadObjectAt), state: state(h.Byte(at+h.status) & stateMask)}
		// After a fork, the id that Ruby keeps may be the parent's.
		id := process.PID
		if at != main {
			id = h.systemID(at)
		}
		if i := slices.IndexFunc(process.Threads, func(s inspect.Thread) bool { return s.ID == id }); i >= 0 {
			t.system = &process.Threads[i]
		}
		t.frames = h.readFrames(h.Word(at + h.context))
		threads = append(threads, t)
	}
	return threads
}

// systemID is 0 for a thread that has none of the system's at the moment.
func (h *heap) systemID(thread uint64) int {
	if h.native != 0 {
		thread = h.Word(thread + h.native)
	}
	if thread == 0 {
		return 0
	}
	return h.Int(thread + h.id)
}

// readFrames reads the stack of a thread's current fiber. Its frames grow down from its end, where the first is a
// dummy.
func (h *heap) readFrames(context uint64) (frames []frame) {
	const sizeAt, innermostAt, codeAt, selfAt, environmentAt = 8, 16, 16, 24, 32
	start, innermost := h.Word(context), h.Word(context+innermostAt)
	end := start + h.Word(context+sizeAt)*remote.WordSize
	if start == 0 || innermost == 0 ||
		!h.Expect(start <= innermost && innermost <= end && (end-innermost)%h.frameSize == 0) {
		return nil
	}
	for at := innermost; at+h.frameSize < end && h.Afford(h.frameCount < maxFrames); at += h.frameSize {
		h.frameCount++
		f := frame{self: h.Word(at + selfAt)}
		switch code, counter := h.Word(at+codeAt), h.Word(at); {
		case code == 0:
			f.Function = h.nameOfBuiltin(h.Word(at + environmentAt))
		case h.typeOf(code) == codeType && counter != 0:
			f.Frame = h.place(code, counter)
		}
		if f.Function != "" {
			frames = append(frames, f)
		}
	}
	return frames
}

// nameOfBuiltin names the method of a frame that runs C, or returns "".
func (h *heap) nameOfBuiltin(environment uint64) string {
	const methodBelow, idAt = 2 * remote.WordSize, 24
	method := h.Word(environment - methodBelow)
	if h.typeOf(method) != methodType {
		return ""
	}
	return h.name(h.Word(method + idAt))
}

// place says what a program counter means. That points past the instruction which is being run.
func (h *heap) place(code, counter uint64) stack.Frame {
	const bodyAt, sizeAt, instructionsAt, pathAt, labelAt = 16, 4, 8, 64, 80
	body := h.Word(code + bodyAt)
	name := h.Word(body + pathAt)
	// A name as it was given comes with the real path, unless that is the same. Text given to eval has none.
	if h.typeOf(name) == arrayType {
		given, resolved := h.item(name, 0), h.item(name, 1)
		name = given
		if h.typeOf(resolved) == stringType {
			name = resolved
		}
	}
	f, file := stack.Frame{Function: h.text(h.Word(body + labelAt))}, h.text(name)
	f.TopLevel = f.Function == "<main>" || f.Function == "<top (required)>"
	position := (counter - h.Word(body+instructionsAt)) / remote.WordSize
	if path.IsAbs(file) && h.Expect(position <= uint64(h.U32(body+sizeAt))) {
		f.File, f.Own, f.Line = file, h.files.isOwn(file), h.lineAt(body+h.lines, max(position, 1)-1)
	}
	return f
}

// lineAt looks an instruction up in a table that has an entry for each run of instructions.
func (h *heap) lineAt(table, position uint64) int {
	const countAt, indexAt, entrySize = 16, 24, 12
	count := uint64(h.U32(table + countAt))
	entry := count
	if count > 1 {
		entry = h.runsUpTo(h.Word(table+indexAt), position)
	}
	if entry == 0 || !h.Expect(entry <= count) {
		return 0
	}
	return max(h.Int(h.Word(table)+(entry-1)*entrySize), 0)
}

// runsUpTo counts the runs that start at a position or before it. For the first positions the index has the answers,
// of 7 bits each. Blocks follow, each with the count before it, counts of 9 bits before its second and later words,
// and those words, in which a bit marks each start.
func (h *heap) runsUpTo(index, position uint64) uint64 {
	const direct, perWord, blocksAt, perBlock, blockSize, countsAt, wordsAt = 54, 9, 48, 512, 80, 8, 16
	if position < direct {
		return h.Word(index+position/perWord*remote.WordSize) >> (position % perWord * 7) & 0x7f
	}
	position -= direct
	block, word := index+blocksAt+position/perBlock*blockSize, position%perBlock/64
	runs := uint64(h.U32(block))
	if word > 0 {
		runs += h.Word(block+countsAt) >> ((word - 1) * 9) & 0x1ff
	}
	return runs + uint64(bits.OnesCount64(h.Word(block+wordsAt+word*remote.WordSize)<<(63-position%64)))
}
