package php

import (
	"strings"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/remote"
)

const (
	maxFrames = 16384
	maxText   = 4096
	// maxDecoded bounds the bytes of the strings that one attempt goes through.
	maxDecoded = 4 << 20
)

// These offsets are the same in every version.
const (
	// In a hash table.
	bucketsAt, bucketCountAt = 16, 24
	// In a function, and nameAt also in a class.
	nameAt, scopeAt = 8, 16
)

// heap reads PHP's objects during one attempt.
type heap struct {
	*remote.Memory
	*interpreter
	texts   map[uint64]string
	decoded int
}

// frame is one call.
type frame struct {
	stack.Frame
	// code is its function, or 0 if that is written in C, and instruction is the last that it has recorded.
	code, instruction uint64
	// scope is the class that defines a method, and this its object.
	scope, this uint64
}

// readFrames gives the calls, the innermost first, and goes on from a generator or fiber to what has resumed it.
func (h *heap) readFrames() (frames []frame) {
	const functionAt, thisAt, flagsAt, callerAt, calledFromC = 24, 32, 40, 48, 1 << 17
	at := h.Word(h.globals + h.current)
	for links := 0; at != 0 && h.Afford(links < maxFrames); links++ {
		// Generators and fibers add frames that have no function, or none with a name.
		if function := h.Word(at + functionAt); function != 0 {
			f := h.describe(function, h.Word(at))
			if f.this = h.Word(at + thisAt); f.Function != "" {
				frames = append(frames, f)
			}
		}
		// A frame that has been left since may be in use for a call that is being prepared, whose chain ends too soon.
		caller := h.Word(at + callerAt)
		h.Expect(caller != 0 || h.Word(at+functionAt) == 0 || h.U32(at+flagsAt)&calledFromC != 0)
		at = caller
	}
	return frames
}

func (h *heap) describe(function, instruction uint64) (f frame) {
	const inC, inFile, inEval = 1, 2, 4
	kind := h.Byte(function)
	h.Expect(kind == inC || kind == inFile || kind == inEval)
	f.Function, f.scope = h.text(h.Word(function+nameAt)), h.Word(function+scopeAt)
	// PHP 8.4 writes a closure's whole place into its name.
	if strings.Contains(f.Function, "{closure") {
		f.Function = "{closure}"
	}
	if f.scope != 0 && f.Function != "" {
		f.Function = h.text(h.Word(f.scope+nameAt)) + "::" + f.Function
	}
	if kind == inC {
		return f
	}
	if f.Function == "" {
		f.Function, f.TopLevel = "{main}", true
	}
	f.code, f.instruction = function, instruction
	f.File, f.Line = h.text(h.Word(function+h.file)), h.lineAt(function, instruction)
	return f
}

// lineAt is 0 for an instruction that is not the function's.
func (h *heap) lineAt(function, instruction uint64) int {
	const size, lineAt = 32, 24
	offset := instruction - h.Word(function+h.opcodes)
	if offset%size != 0 || offset/size >= uint64(h.U32(function+h.opcodeCount)) {
		return 0
	}
	return max(h.Int(instruction+lineAt), 0)
}

// text reads a string, which may be null. It stops at a NUL, after which an anonymous class's name has its place.
func (h *heap) text(object uint64) string {
	const lengthAt, contentAt = 16, 24
	text, known := h.texts[object]
	if known || object == 0 {
		return text
	}
	length := h.Word(object + lengthAt)
	h.Expect(length <= maxText && h.Byte(object+contentAt+length) == 0)
	text = h.CString(object+contentAt, maxText)
	h.decoded += len(text)
	if h.Afford(h.decoded <= maxDecoded) {
		h.texts[object] = text
	}
	return text
}
