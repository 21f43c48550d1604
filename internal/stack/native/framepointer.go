package native

import (
	"github.com/timebox/timebox/internal/stack/remote"
)

// prologue is what a function's code says of the size of its frame.
type prologue struct {
	// locals is the space that it takes below the registers that it saves or, with a link register, below its frame
	// pointer.
	locals uint64
	// fixed means that this size is known, and the same in every call.
	fixed bool
}

// recoverFramePointer works out the frame pointer of a function that needs it to be unwound, when the
// kernel did not tell it and no callee saved it. It gives 0 rather than guess.
//
// A search of the stack would find the remains of earlier calls. So the place is computed from the
// prologue, and must then hold the return address of a call to this very function.
func (p *program) recoverFramePointer(memory *remote.Memory, f frame, s *site) uint64 {
	const alignment, maxPushed = 16, 64
	if p.arch.LinkRegister {
		fp := p.framePointerAbove(f, s)
		// A verification that is under way goes on through this frame.
		if fp != 0 && (p.verifying || p.unwindsFrom(memory, f, s, fp)) {
			return fp
		}
		return 0
	}
	if !p.prologueOf(s).fixed {
		return 0
	}
	cfa := (f.SP + uint64(s.rules.saved) + s.prologue.locals + alignment - 1) &^ (alignment - 1)
	computed := cfa - 2*remote.WordSize
	pushed := p.arch.PushedArguments(p.code, f.PC, s.prologue.locals)

	// A signal or a call through a register shows no target, so the guess counts only if the whole stack
	// unwinds from it.
	fp := computed + pushed
	returnAddress := memory.Word(fp + remote.WordSize)
	target, isCall := p.callBefore(returnAddress)
	plausible := isCall && (target == 0 || p.leadsTo(target, s.function)) || p.returnsFromSignal(returnAddress)
	if plausible && p.unwindsFrom(memory, f, s, fp) {
		return fp
	}
	for fp = computed; fp <= computed+maxPushed; fp += alignment {
		target, _ = p.callBefore(memory.Word(fp + remote.WordSize))
		if target != 0 && p.leadsTo(target, s.function) {
			return fp
		}
	}
	return 0
}

// framePointerAbove is where the code of a processor with a link register puts the frame pointer, or 0.
func (p *program) framePointerAbove(f frame, s *site) uint64 {
	if !p.prologueOf(s).fixed {
		return 0
	}
	return f.SP + s.prologue.locals
}

func (p *program) returnsFromSignal(address uint64) bool {
	s := p.siteAt(address - 1)
	return s != nil && s.signal
}

// unwindsFrom reports whether a frame pointer leads to the start of the thread.
func (p *program) unwindsFrom(memory *remote.Memory, f frame, s *site, fp uint64) bool {
	if p.verifying {
		return false
	}
	p.verifying = true
	defer func() { p.verifying = false }()
	f.FP = fp
	caller, ok := p.caller(memory, f, s)
	if ok {
		_, ok = p.unwind(memory, caller)
	}
	return ok
}

func (p *program) prologueOf(s *site) *prologue {
	if s.prologue == nil {
		s.prologue = p.readPrologue(s)
	}
	return s.prologue
}

func (p *program) readPrologue(s *site) *prologue {
	const maxFunction = 256 << 10
	start, measure := s.framed, p.arch.LocalsSize
	if p.arch.LinkRegister {
		start, measure = s.function.start, p.arch.FrameDepth
	}
	if !s.function.holds(start) || s.function.end-start > maxFunction {
		return &prologue{}
	}
	code := p.code.Bytes(start, int(s.function.end-start))
	locals, fixed := measure(code)
	return &prologue{locals: locals, fixed: fixed && code != nil}
}

// leadsTo reports whether a call to target arrives in a function, at once or by a tail call.
func (p *program) leadsTo(target uint64, function span) bool {
	const maxSearched = 1024
	if target == function.start {
		return true
	}
	s := p.siteAt(target)
	if s == nil || target >= s.function.end {
		return false
	}
	for jump := range p.arch.Jumps(p.code, target, min(s.function.end, target+maxSearched)) {
		if jump == function.start {
			return true
		}
	}
	return false
}
