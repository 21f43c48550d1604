package native

import (
	"slices"

	"github.com/timebox/timebox/internal/stack/remote"
	"github.com/timebox/timebox/internal/sys/arch"
)

// A leaf is a function that keeps its return address in the link register. The kernel does not show that
// register of a blocked thread, and most locks wait in a leaf.

// route is a function that was called, and a leaf to which that may have led.
type route struct{ called, leaf uint64 }

// recoverLink works out where a leaf returns to. It gives nothing rather than guess, and several addresses if
// the caller has several calls that it may be in.
//
// The caller has saved its own return address, and the call before that names it. A search of the stack also finds
// the remains of earlier calls. So an address counts only if it lies where a function that calls the leaf would have
// saved it, and the whole stack unwinds from there.
func (p *program) recoverLink(memory *remote.Memory, leaf frame, s *site) (links []uint64) {
	const maxDistance = 4096
	sp := leaf.apply(memory, s.rules.cfa, 0)
	if sp == 0 || p.verifying {
		return nil
	}
	for slot := sp; slot < sp+maxDistance && links == nil; slot += remote.WordSize {
		called, _ := p.callBefore(memory.Word(slot) &^ p.arch.SignatureBits)
		if called == 0 {
			continue
		}
		var found uint64
		for _, link := range p.linksOn(route{called, s.function.start}) {
			cfa := p.frameThatSaved(memory, frame{Registers: arch.Registers{PC: link, SP: sp}}, slot)
			if cfa == 0 {
				continue
			}
			if links != nil && cfa != found {
				return nil
			}
			links, found = append(links, link), cfa
		}
	}
	return links
}

// frameThatSaved gives the CFA of a frame, or 0 unless it has its return address in slot and leads to the thread's
// start.
func (p *program) frameThatSaved(memory *remote.Memory, f frame, slot uint64) uint64 {
	s := p.siteAt(f.address())
	if s == nil {
		return 0
	}
	if s.rules.cfa.base == columnFP {
		f.FP = p.framePointerAbove(f, s)
	}
	cfa := f.apply(memory, s.rules.cfa, 0)
	if s.rules.pc != (rule{stored, columnCFA, int64(slot - cfa)}) || !p.unwindsFrom(memory, f, s, f.FP) {
		return 0
	}
	return cfa
}

// linksOn lists the return addresses of the calls to a route's leaf, in the function that was called and those to
// which it jumps.
func (p *program) linksOn(r route) []uint64 {
	const maxRoutes = 512
	links, known := p.links[r]
	if known || len(p.links) >= maxRoutes {
		return links
	}
	for _, function := range p.reachedFrom(r.called) {
		for link := function.start + p.arch.InstructionUnit; link <= function.end; link += p.arch.InstructionUnit {
			target, _ := p.callBefore(link)
			if target != 0 &&
				slices.ContainsFunc(p.reachedFrom(target), func(f span) bool { return f.start == r.leaf }) {
				links = append(links, link)
			}
		}
	}
	p.links[r] = links
	return links
}

// reachedFrom lists the function at an address, and those that it reaches by tail calls.
func (p *program) reachedFrom(address uint64) []span {
	const maxFunction, maxReached = 32 << 10, 8
	reached, known := p.reached[address]
	if known || len(p.reached) >= maxSites {
		return reached
	}
	add := func(address uint64) {
		if len(reached) == maxReached || slices.ContainsFunc(reached, func(f span) bool { return f.holds(address) }) {
			return
		}
		function := p.functionAt(address)
		if function.holds(address) && function.end-function.start <= maxFunction {
			reached = append(reached, function)
		}
	}
	add(address)
	for i := 0; i < len(reached); i++ {
		for target := range p.arch.Jumps(p.code, reached[i].start, reached[i].end) {
			add(target)
		}
	}
	p.reached[address] = reached
	return reached
}

// functionAt is empty for code that no table describes.
func (p *program) functionAt(address uint64) span {
	o := p.objectAt(address)
	if o == nil {
		return span{}
	}
	d, ok := o.describe(address - o.bias)
	if !ok {
		return span{}
	}
	return span{d.start + o.bias, d.end + o.bias}
}

// callerWithoutRules steps out of a stub or the vDSO, which no table describes, given a thread's own registers.
// Such code is a leaf, or has a frame pointer. In that case its caller's is taken to lie at the bottom of a frame,
// as it does in the C library.
func (p *program) callerWithoutRules(memory *remote.Memory, f frame, s *site) frame {
	saved := memory.Word(f.FP+remote.WordSize) &^ p.arch.SignatureBits
	if s.object.path == vdso && (saved == f.LR || p.objectAt(f.LR) == s.object) {
		for range maxCalls {
			if p.objectAt(saved) != s.object {
				break
			}
			f.FP = memory.Word(f.FP)
			saved = memory.Word(f.FP+remote.WordSize) &^ p.arch.SignatureBits
		}
		fp := memory.Word(f.FP)
		return frame{Registers: arch.Registers{PC: saved, SP: fp, FP: fp}}
	}
	return frame{Registers: arch.Registers{PC: f.LR, SP: f.SP, FP: f.FP}}
}
