package golang

import (
	"strings"
	"time"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/remote"
	"github.com/timebox/timebox/internal/sys/arch"
)

const (
	// maxFrames cuts a deep stack short.
	maxFrames = 100
	// maxSampled bounds the goroutines whose threads are stopped.
	maxSampled = 4
)

// place is all that is known of one pc.
type place struct {
	// function is the one whose code it is, and frames has first those that were inlined into it.
	function string
	frames   []stack.Frame
	special  bool
	// frameSize is how far the function has moved the stack pointer, or -1.
	frameSize int
}

func (p *program) placeAt(pc uint64) *place {
	const maxInlining, maxPlaces = 32, 10_000
	if p.places[pc] != nil {
		return p.places[pc]
	}
	f, ok := p.module.functionAt(pc)
	if !ok || len(p.places) >= maxPlaces {
		return &place{frameSize: -1}
	}
	found := &place{function: f.name(), special: f.special(), frameSize: f.value(funcFrameSizes, pc)}
	p.places[pc] = found
	for range maxInlining {
		name, call, inlined := f.inlinedAt(pc)
		if !inlined {
			name = found.function
		}
		file, line := f.position(pc)
		// The compiler puts the jump of an empty loop on line 1, so that a debugger can step through it.
		if line == 1 && strings.HasSuffix(file, ".go") {
			file, line = f.position(pc - 1)
		}
		file, own := p.sources.resolve(file)
		found.frames = append(found.frames,
			stack.Frame{Function: withoutShapes(name), File: file, Line: line, Own: own})
		if !inlined {
			break
		}
		pc = call
	}
	return found
}

// withoutShapes spells a generic function as a traceback does.
func withoutShapes(name string) string {
	open, end := strings.IndexByte(name, '['), strings.LastIndexByte(name, ']')
	if open < 0 || end < open {
		return name
	}
	return name[:open] + "[...]" + name[end+1:]
}

// unwind follows the frame sizes in the runtime's tables. It gives nothing unless they lead to the
// bottom of the stack, or through maxFrames valid frames. exact means that the PC is not a return address.
func (p *program) unwind(memory *remote.Memory, within span, frame arch.Registers, exact bool) []stack.Frame {
	var frames []stack.Frame
	var callee *place
	for len(frames) < maxFrames {
		if !exact {
			frame.PC--
		}
		at := p.placeAt(frame.PC)
		if at.frameSize < 0 || !within.holds(frame.SP) {
			return nil
		}
		if at.function == "runtime.goexit" {
			// The wrapper of a go statement has that statement's position, but is not the user's code.
			if callee != nil && callee.special && callee.function != "runtime.main" {
				return frames[:len(frames)-1]
			}
			return frames
		}
		frames, callee = append(frames, at.frames...), at
		// A signal handler fakes the calls to these.
		exact = at.function == "runtime.asyncPreempt" || at.function == "runtime.sigpanic"
		frame = p.module.arch.GoCaller(memory, frame, uint64(at.frameSize), exact)
	}
	return frames
}

// trace gives a goroutine's frames, if it can, and the state that they belong to. The goroutine may be
// on the move, or in code that has a stack of its own as the race detector's does, so it tries again.
func (p *program) trace(g goroutine) (goroutine, []stack.Frame) {
	const maxTries, parkedTries, timeout = 200, 3, 20 * time.Millisecond
	sampled := false
	start := time.Now()
	for try := 0; try < maxTries && (try < parkedTries || sampled && time.Since(start) < timeout); try++ {
		memory := p.fresh()
		g = p.goroutineAt(memory, g.address)
		if !g.alive() {
			break
		}
		if g.status != statusRunning {
			frames := p.unwind(memory, g.stack, arch.Registers{PC: g.pc, SP: g.sp, LR: g.lr}, g.pc == g.startPC)
			if frames != nil && p.goroutineAt(p.fresh(), g.address) == g {
				return g, frames
			}
			continue
		}
		if !sampled {
			sampled = true
			p.sampled++
		}
		if p.sampled > maxSampled {
			break
		}
		registers, err := p.target.Registers(p.ctx, p.threadOf(memory, g))
		if err != nil {
			sampled = false
			continue
		}
		frames := p.unwindRunning(g, registers)
		if frames != nil {
			return g, frames
		}
	}
	return g, nil
}

func (p *program) unwindRunning(g goroutine, registers arch.Registers) []stack.Frame {
	memory := p.fresh()
	if g.stack.holds(registers.SP) {
		return p.unwind(memory, g.stack, registers, true)
	}
	// The runtime reads the clock and allocates on the thread's stack, and frame pointers lead back from there.
	const maxHops = 32
	fp := registers.FP
	for hop := 0; hop < maxHops && !g.stack.holds(fp); hop++ {
		fp = memory.Word(fp)
	}
	frames := p.unwind(memory, g.stack, p.module.arch.GoFrameCaller(memory, fp), false)
	// That skips one frame, which must not be the user's.
	if !stack.HasOwn(frames) || !inPackage(frames[0], "runtime") && !inPackage(frames[0], "time") {
		return nil
	}
	return frames
}

// threadOf gives 0 for a goroutine that has no thread.
func (p *program) threadOf(memory *remote.Memory, g goroutine) int {
	m := memory.Word(g.address + p.layout.m)
	if m == 0 {
		return 0
	}
	return int(memory.U32(m + p.layout.threadID))
}

func inPackage(frame stack.Frame, name string) bool {
	rest, found := strings.CutPrefix(frame.Function, name)
	return found && strings.HasPrefix(rest, ".")
}
