package golang

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/remote"
)

// testOf names the test, subtest, example or benchmark that a goroutine runs, or gives "".
func (p *program) testOf(memory *remote.Memory, g goroutine, frames []stack.Frame) string {
	if p.layout.hasTests && p.startedByTesting(g) {
		t := p.runnerArgument(memory, g)
		if t != 0 {
			return readTestName(memory, t+p.layout.testName)
		}
	}
	return calledByRunner(frames)
}

// calledByRunner names the example, benchmark or fuzz test among the frames, or gives "".
func calledByRunner(frames []stack.Frame) string {
	for i := 1; i < len(frames); i++ {
		switch frames[i].Function {
		case "testing.runExample", "testing.(*B).runN", "testing.fRunner":
			function := frames[i-1].Function
			name := function[strings.LastIndexByte(function, '.')+1:]
			if isTestName(name) {
				return name
			}
		}
	}
	return ""
}

// runnerArgument finds the *testing.T of a goroutine that began with "go tRunner(t, fn)". It lies in the frame
// that made that call, at the bottom of the stack, which holds still even while the goroutine runs.
func (p *program) runnerArgument(memory *remote.Memory, g goroutine) uint64 {
	const bottomWords = 40
	start := p.placeAt(g.startPC).function
	for i := range uint64(bottomWords) {
		slot := g.stack.end - (i+1)*remote.WordSize
		pc := memory.Word(slot)
		if pc <= g.startPC || p.placeAt(pc-1).function != start {
			continue
		}
		target, _ := p.module.arch.CallBefore(p.memory, pc, p.module.text.holds)
		if p.placeAt(target).function == runsTests {
			caller := p.module.arch.GoFrameCaller(memory, slot-remote.WordSize)
			return memory.Word(caller.SP + p.module.arch.GoArguments)
		}
	}
	return 0
}

func readTestName(memory *remote.Memory, header uint64) string {
	const longest = 256
	size := memory.Word(header + remote.WordSize)
	name := string(memory.Bytes(memory.Word(header), int(min(size, longest))))
	if size > longest {
		name, _, _ = strings.Cut(name, "/")
	}
	if !isTestName(name) || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return ""
	}
	return name
}

func isTestName(name string) bool {
	return stack.HasPrefix(name, "Test", "Fuzz", "Example", "Benchmark")
}
