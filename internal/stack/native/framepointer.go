package native

import (
	"bytes"
	"encoding/binary"

	"github.com/timebox/timebox/internal/stack/peek"
)

// prologue is what a function's code says of the size of its frame.
type prologue struct {
	// locals is the room that it makes below the registers that it saves.
	locals uint64
	// variable means that the size depends on the run, as with alloca, or is unknown.
	variable bool
}

// recoverFramePointer works out the frame pointer of a function that needs it to be unwound, when the
// kernel did not tell it and no callee saved it. It gives 0 rather than guess.
//
// A search of the stack would find the remains of earlier calls. So the place is computed from the
// prologue, and must then hold the return address of a call to this very function.
func (p *program) recoverFramePointer(memory *peek.Pages, f frame, s *site) uint64 {
	const alignment, mostPushed = 16, 64
	if s.prologue == nil {
		s.prologue = p.readPrologue(s)
	}
	if s.prologue.variable {
		return 0
	}
	cfa := (f.sp + uint64(s.rules.saved) + s.prologue.locals + alignment - 1) &^ (alignment - 1)
	computed := cfa - 2*wordSize
	pushed := p.pushedArguments(f.pc, s.prologue)

	// A signal or a call through a register shows no target, so all the frames above must vouch for it.
	fp := computed + pushed
	returnAddress := memory.Word(fp + wordSize)
	target, isCall := p.callBefore(returnAddress)
	plausible := isCall && (target == 0 || p.leadsTo(target, s.function)) || p.returnsFromSignal(returnAddress)
	if plausible && p.unwindsFrom(memory, f, s, fp) {
		return fp
	}
	for fp = computed; fp <= computed+mostPushed; fp += alignment {
		target, _ = p.callBefore(memory.Word(fp + wordSize))
		if target != 0 && p.leadsTo(target, s.function) {
			return fp
		}
	}
	return 0
}

func (p *program) returnsFromSignal(address uint64) bool {
	s := p.siteAt(address - 1)
	return s != nil && s.signal
}

// unwindsFrom reports whether a frame pointer leads to the start of the thread.
func (p *program) unwindsFrom(memory *peek.Pages, f frame, s *site, fp uint64) bool {
	if p.vouching {
		return false
	}
	p.vouching = true
	defer func() { p.vouching = false }()
	f.fp = fp
	caller, ok := f.caller(memory, s)
	if ok {
		_, ok = p.unwind(memory, caller)
	}
	return ok
}

// pushedArguments is how much the call that returns to pc has put on the stack, if the code there takes it off.
func (p *program) pushedArguments(pc uint64, of *prologue) uint64 {
	code := p.code.Bytes(pc, 4)
	if !bytes.HasPrefix(code, []byte(addSP8)) || code[3]%16 != 0 || code[3] >= 0x80 {
		return 0
	}
	next := p.code.Bytes(pc+4, 1)
	isEpilogue := uint64(code[3]) == of.locals && len(next) == 1 && (next[0] == popFP || next[0] == popBX)
	if isEpilogue {
		return 0
	}
	return uint64(code[3])
}

// Machine code for amd64. The numbers give the bits of the operand that follows.
const (
	addSP8       = "\x48\x83\xc4"
	subSP8       = "\x48\x83\xec"
	subSP32      = "\x48\x81\xec"
	alignSP8     = "\x48\x83\xe4"
	alignSP32    = "\x48\x81\xe4"
	gccProbeEnd  = "\x4c\x8d\x9c\x24" // lea r11, [rsp+N]
	llvmProbeEnd = "\x49\x81\xeb"     // sub r11, N
	popBX, popFP = 0x5b, 0x5d
)

// readPrologue matches bytes without decoding instructions. A false match gives a size that the checks reject.
func (p *program) readPrologue(s *site) *prologue {
	const longestFunction, longestPrologue, probeSize = 256 << 10, 64, 4096
	if s.framed < s.function.start || s.framed >= s.function.end || s.function.end-s.framed > longestFunction {
		return &prologue{variable: true}
	}
	code := p.code.Bytes(s.framed, int(s.function.end-s.framed))
	found := &prologue{variable: code == nil || movesStackFreely(code)}
	probeLoop := false
	for i, end := 0, longestPrologue; i < min(end, len(code)); i++ {
		rest := code[i:]
		switch {
		case len(rest) < 8:
		case bytes.HasPrefix(rest, []byte(gccProbeEnd)):
			found.locals, probeLoop = uint64(-int32(binary.LittleEndian.Uint32(rest[4:]))), true
		case bytes.HasPrefix(rest, []byte(llvmProbeEnd)):
			found.locals, probeLoop = uint64(binary.LittleEndian.Uint32(rest[3:])), true
		case bytes.HasPrefix(rest, []byte(addSP8+"\x80")): // 128 fits a byte only as a negative number.
			found.locals += 128
			return found
		case bytes.HasPrefix(rest, []byte(subSP8)):
			found.locals += uint64(rest[3])
			return found
		case bytes.HasPrefix(rest, []byte(subSP32)):
			size := uint64(binary.LittleEndian.Uint32(rest[3:]))
			if !probeLoop {
				found.locals += size
			}
			// A large frame grows a page at a time.
			if size != probeSize {
				return found
			}
			probeLoop, end = false, i+longestPrologue/2
		}
	}
	return found
}

// movesStackFreely looks for the stack pointer being aligned, set from a register or lowered by one.
func movesStackFreely(code []byte) bool {
	const wide, wideHighSource, subtract, move, sourceBits, toSP, fromFP = 0x48, 0x4c, 0x29, 0x89, 0x38, 0xc4, 0xec
	for i := 0; i+2 < len(code); i++ {
		prefix, op, operands := code[i], code[i+1], code[i+2]
		leaves := prefix == wide && op == move && operands == fromFP
		if (prefix == wide || prefix == wideHighSource) && (op == subtract || op == move) && operands&^sourceBits == toSP && !leaves {
			return true
		}
	}
	return bytes.Contains(code, []byte(alignSP8)) || bytes.Contains(code, []byte(alignSP32))
}
