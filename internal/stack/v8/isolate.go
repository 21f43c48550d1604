package v8

import (
	"cmp"
	"slices"
	"strings"

	"github.com/timebox/timebox/internal/stack/remote"
	"github.com/timebox/timebox/internal/sys/arch"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// Isolate is the instance of V8 that one thread runs: the main one, or a worker.
type Isolate struct {
	Address uint64
	// state is the pointer to itself in its ThreadLocalTop.
	state uint64
	// stackEnd is the outer end of its thread's stack.
	stackEnd uint64
}

func isAnonymous(m *inspect.Mapping) bool { return m.Path == "" || strings.HasPrefix(m.Path, "[anon") }

// IsData reports whether a word may be a pointer to one of the process's own structures.
func (e *Engine) IsData(word uint64) bool {
	mapping := remote.MappingAt(e.target.Mappings(), word)
	return word%remote.WordSize == 0 && mapping != nil && mapping.Writable
}

// FindIsolate searches a thread's stack from its outer end for a pointer to an isolate whose limit is in that stack.
func (h *Heap) FindIsolate(sp uint64) (Isolate, bool) {
	// The main thread's stack begins with its environment, and is mapped only as far as it has been used.
	const maxSearch, mainStack, maxState = 3 << 20, 64 << 20, 20 << 10
	const selfAt, limitAt = 8, 16
	mapping := remote.MappingAt(h.target.Mappings(), sp)
	if mapping == nil {
		return Isolate{}, false
	}
	lowest := mapping.Start
	if !isAnonymous(mapping) {
		lowest -= mainStack
	}
	for at := mapping.End - remote.WordSize; at >= sp && mapping.End-at < maxSearch && h.Err() == nil; at -= remote.WordSize {
		address := h.Word(at)
		if !h.IsData(address) || h.Word(address+selfAt) != address ||
			h.Word(address+limitAt)-lowest >= mapping.End-lowest {
			continue
		}
		for state := address + limitAt; state < address+maxState; state += remote.WordSize {
			// Compiled code keeps the current scope in a register, and may leave none here.
			current := state + uint64(h.currentContext)
			if h.Word(state) == address && (h.Word(current) == 0 || h.ValueAt(current).kind() == scope) {
				return Isolate{address, state, mapping.End}, true
			}
		}
	}
	return Isolate{}, false
}

// EmbedderData returns one of the pointers that the host keeps with the global scope around a function or a scope.
func (v Value) EmbedderData(index int) uint64 {
	if v.kind() == function {
		v = v.scope()
	}
	data := v.globalScope().field(48)
	if index >= data.length() {
		return 0
	}
	return data.slot(index).word
}

// Offsets from a frame pointer.
const (
	returnAddressAbove                                             = 8
	markerBelow, functionBelow, bytecodeBelow, bytecodeOffsetBelow = 8, 16, 32, 40
)

// Stack returns the JavaScript that a thread is in, the innermost first, and one of the isolate's scopes. The thread
// must stand still meanwhile. One that waits in a system call needs only its stack pointer, and has no frames if its
// event loop is idle.
func (i Isolate) Stack(h *Heap, registers arch.Registers) (frames []Frame, someScope Value) {
	const maxFrames, maxSteps = 256, 4096
	someScope = h.ValueAt(i.state + uint64(h.currentContext)).as(scope)
	fp, pc := h.Word(i.state+uint64(h.exitFrame)), uint64(0)
	inJavaScript := fp < registers.SP || fp >= i.stackEnd || !slices.Contains(h.exitMarkers, h.Word(fp-markerBelow))
	if inJavaScript {
		fp, pc = registers.FP, h.innermostPC(registers)
	}
	for step, inner := 0, registers.SP; fp >= inner && fp < i.stackEnd && step < maxSteps && len(frames) < maxFrames; step++ {
		frames = append(frames, h.framesAt(fp, pc)...)
		someScope = cmp.Or(someScope, h.ValueAt(fp-functionBelow).scope())
		// A return address is just past its call.
		inner, pc, fp = fp+remote.WordSize, h.returnAddressAt(fp+returnAddressAbove)-1, h.Word(fp)
	}
	return frames, someScope
}

func (h *Heap) returnAddressAt(address uint64) uint64 {
	return h.Word(address) &^ arch.Host().SignatureBits
}

// innermostPC allows for code that has no frame of its own, such as a built-in stub or a prologue. If compiled code
// has called that, its return address is in the link register or near the top of the stack.
func (h *Heap) innermostPC(registers arch.Registers) uint64 {
	const reach = 64 * remote.WordSize
	shared := h.ValueAt(registers.FP - functionBelow).shared()
	if !shared.Exists() || h.compiledAt(registers.PC).isOf(shared) {
		return registers.PC
	} else if h.compiledAt(registers.LR).isOf(shared) {
		return registers.LR - 1
	}
	for at := registers.SP; at < min(registers.FP, registers.SP+reach); at += remote.WordSize {
		if pc := h.returnAddressAt(at); h.compiledAt(pc).isOf(shared) {
			return pc - 1
		}
	}
	return registers.PC
}

// framesAt gives none for a frame of C++ or of a built-in function.
func (h *Heap) framesAt(fp, pc uint64) []Frame {
	shared := h.ValueAt(fp - functionBelow).shared()
	if !shared.script().Exists() || h.ValueAt(fp-markerBelow).kind() != scope {
		return nil
	}
	// Compiled code comes first: a frame that it has taken over in a loop still has the interpreter's last offset.
	if code := h.compiledAt(pc); code.isOf(shared) {
		return code.frames(shared, pc)
	} else if code.code.Exists() || h.ValueAt(fp-bytecodeBelow) != shared.bytecode() {
		return []Frame{frameAt(shared, NoPosition)}
	}
	return []Frame{frameAt(shared, shared.bytecode().positionOfRegister(h.ValueAt(fp-bytecodeOffsetBelow)))}
}

// AtStart reports whether a frame has not got past its function's first check, and so says little.
func (f Frame) AtStart() bool { return f.Position == f.shared.startPosition() }
