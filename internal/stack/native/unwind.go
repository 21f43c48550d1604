package native

import (
	"cmp"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/remote"
	"github.com/timebox/timebox/internal/sys/arch"
)

const (
	// maxCalls cuts a deep stack short.
	maxCalls = 100
	maxSites = 4096
)

// frame is the registers of one call. A value of 0 is unknown.
type frame struct {
	arch.Registers
	// exact means that PC is where the thread stands, not a return address.
	exact bool
}

// site is all that is known of one address in the code.
type site struct {
	object *object
	// function is the code around it, in memory. It is empty if there are no rules.
	function span
	rules    rules
	framed   uint64
	signal   bool
	prologue *prologue

	symbol string
	frames []stack.Frame
}

type span struct{ start, end uint64 }

func (s span) holds(address uint64) bool { return s.start <= address && address < s.end }

// call is one frame of a thread.
type call struct {
	site *site
	// entered is where its caller called, if that is another function which then jumped here.
	entered *site
	// candidates, if there are several, are the sites at which it may stand. site is the first.
	candidates []*site
}

// siteAt gives nil for an address outside the code of any readable object.
func (p *program) siteAt(address uint64) *site {
	s := p.sites[address]
	if s != nil || len(p.sites) >= maxSites {
		return s
	}
	o := p.objectAt(address)
	if o == nil {
		return nil
	}
	s = &site{object: o}
	p.sites[address] = s
	d, ok := o.describe(address - o.bias)
	if ok {
		s.rules, s.framed, ok = o.rulesAt(&d, address-o.bias)
	}
	if ok {
		s.function, s.framed, s.signal = span{d.start + o.bias, d.end + o.bias}, s.framed+o.bias, d.signal
	}
	return s
}

// unwind gives the calls from a frame outwards, as far as they are certain. complete means that they
// reach the start of the thread, or maxCalls.
func (p *program) unwind(memory *remote.Memory, f frame) (calls []call, complete bool) {
	var links []uint64
	for len(calls) < maxCalls {
		if p.arch.SignalReturn != nil && !f.exact {
			interrupted, ok := p.arch.SignalReturn(memory, f.Registers)
			if ok {
				f = frame{Registers: interrupted, exact: true}
			}
		}
		s := p.siteAt(f.address())
		if s == nil {
			return calls, false
		}
		if len(calls) > 0 && !f.exact && !s.signal {
			callee := &calls[len(calls)-1]
			target, isCall := p.callBefore(f.PC)
			if !isCall {
				return calls, false
			}
			if target != 0 && target != callee.site.function.start && len(links) <= 1 {
				callee.entered = p.siteAt(target)
			}
		}
		calls, links = append(calls, call{site: s, candidates: p.sitesBefore(links)}), nil
		if s.rules.pc.kind == undefined {
			return calls, true
		}
		if f.FP == 0 && s.rules.cfa.kind == sum && s.rules.cfa.base == columnFP {
			f.FP = p.recoverFramePointer(memory, f, s)
		}
		if p.arch.LinkRegister && f.exact && f.LR == 0 && s.rules.pc.kind == unchanged {
			links = p.recoverLink(memory, f, s)
			f.LR = cmp.Or(links...)
		}
		var ok bool
		f, ok = p.caller(memory, f, s)
		if !ok {
			return calls, false
		}
	}
	return calls, true
}

// sitesBefore gives the sites of the calls that have the given return addresses, which must have been visited.
func (p *program) sitesBefore(links []uint64) (sites []*site) {
	for _, link := range links {
		sites = append(sites, p.siteAt(link-1))
	}
	return sites
}

func (p *program) callBefore(address uint64) (target uint64, isCall bool) {
	return p.arch.CallBefore(p.code, address, func(at uint64) bool {
		mapping := remote.MappingAt(p.target.Mappings(), at)
		return mapping != nil && mapping.Executable
	})
}

// address lies inside the instruction that the frame is executing, which for a caller is the call.
func (f frame) address() uint64 {
	if f.exact {
		return f.PC
	}
	return f.PC - 1
}

func (p *program) caller(memory *remote.Memory, f frame, s *site) (caller frame, ok bool) {
	if s.function == (span{}) && f.LR != 0 {
		return p.callerWithoutRules(memory, f, s), true
	}
	cfa := f.apply(memory, s.rules.cfa, 0)
	caller = frame{Registers: arch.Registers{PC: f.LR, SP: cfa, FP: f.FP}, exact: s.signal}
	if s.rules.pc.kind != unchanged {
		caller.PC = f.apply(memory, s.rules.pc, cfa) &^ p.arch.SignatureBits
	}
	if s.rules.fp.kind != unchanged {
		caller.FP = f.apply(memory, s.rules.fp, cfa)
	}
	// A caller lies further up the same stack, except under a signal handler or a leaf that returns by a link register.
	return caller, caller.PC != 0 && (cfa > f.SP || s.signal || f.LR != 0)
}

// apply gives 0 if the value cannot be known.
func (f frame) apply(memory *remote.Memory, r rule, cfa uint64) uint64 {
	var base uint64
	switch r.base {
	case columnFP:
		base = f.FP
	case columnSP:
		base = f.SP
	case columnCFA:
		base = cfa
	}
	switch {
	case base == 0:
		return 0
	case r.kind == sum:
		return base + uint64(r.offset)
	case r.kind == stored:
		return memory.Word(base + uint64(r.offset))
	}
	return 0
}
