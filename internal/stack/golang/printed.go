package golang

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/text"
)

// explain returns nil if none of the traceback's files is the user's.
func (t *traceback) explain(target stack.Target) *stack.Dump {
	sources := findSources(target, t.files)
	if sources == nil {
		return nil
	}
	byID := map[uint64]*printed{}
	for _, g := range t.goroutines {
		byID[g.id] = g
	}
	listings := &stack.Listings{Target: target}
	var all []sighting
	for _, g := range t.goroutines {
		s := sighting{id: g.id, parentID: g.parentID, frames: g.resolve(sources), test: g.test(byID)}
		if g.id != mainID && len(s.frames) > 0 &&
			inPackage(s.frames[len(s.frames)-1], "runtime") && !stack.HasOwn(s.frames) {
			continue
		}
		s.creator = g.creator.Function
		_, s.startedByUser = sources.resolve(g.creator.File)
		s.wait, s.begun = g.waitOf(s.frames, listings), g.status == "running" || len(s.frames) > 1
		all = append(all, s)
	}
	return &stack.Dump{Threads: stack.Rank(describeAll(all)), HiddenTimers: true}
}

// files yields each once.
func (t *traceback) files(yield func(string) bool) {
	seen := map[string]bool{}
	for _, g := range t.goroutines {
		for _, frame := range append(slices.Clip(g.frames), g.creator) {
			if frame.File != "" && !seen[frame.File] && !yield(frame.File) {
				return
			}
			seen[frame.File] = true
		}
	}
}

// resolve leaves out the bottom of the stack. The wrapper of a go statement has that statement's position, but is
// not the user's code.
func (g *printed) resolve(sources *sources) (frames []stack.Frame) {
	for _, frame := range g.frames {
		frame.File, frame.Own = sources.resolve(frame.File)
		if frame.Line == 1 {
			frame.Line = 0 // The compiler makes this one up for the body of an empty loop.
		}
		if frame.Function != "runtime.goexit" && !strings.Contains(frame.Function, ".gowrap") {
			frames = append(frames, frame)
		}
	}
	return frames
}

func (g *printed) waitOf(frames []stack.Frame, listings *stack.Listings) stack.Wait {
	ready := g.status == "runnable" || g.status == "preempted"
	if g.status == "running" || ready && len(frames) > 0 && frames[0].Function != "runtime.gopark" {
		return stack.Running
	}
	wait, thread := waitAmong(frames), stack.Thread{Frames: frames}
	if wait == stack.Blocked && stack.HasOwn(frames) && thread.CallsFunction("runtime.chanrecv", "runtime.selectgo") {
		if _, from := listings.Around(frames[thread.InnermostOwn()]); receivesTicks(from) {
			return stack.Timed
		}
	}
	return wait
}

// receivesTicks reports whether the first statement, or a case of it, names the channel of a timer. A traceback does
// not show what a channel is.
func receivesTicks(lines []string) bool {
	const maxLines = 200
	for i, line := range lines[:min(len(lines), maxLines)] {
		words := strings.TrimSpace(line)
		isLevel := stack.Indentation(line) == stack.Indentation(lines[0])
		if i > 0 && (!strings.HasPrefix(strings.TrimSpace(lines[0]), "select {") ||
			isLevel && strings.HasPrefix(words, "}")) {
			break
		}
		if (i == 0 || isLevel) && text.ContainsAny(words+" ", "time.After(", "time.Tick(", ".C ", ".C:") {
			return true
		}
	}
	return false
}

// test names the test that a goroutine runs. A subtest has the name of its test, since a traceback has no other.
func (g *printed) test(byID map[uint64]*printed) (name string) {
	if !strings.HasPrefix(g.creator.Function, "testing.(*T).Run") {
		return calledByRunner(g.frames)
	}
	for range maxGenerations {
		if g == nil || g.id == mainID {
			break
		}
		name = cmp.Or(g.testFunction(), name)
		g = byID[g.parentID]
	}
	return name
}

// testFunction is "TestA" for a goroutine that the testing package has started in pkg.TestA or pkg.TestA.func1.
func (g *printed) testFunction() string {
	runner := slices.IndexFunc(g.frames, func(f stack.Frame) bool { return f.Function == runsTests })
	if runner < 1 {
		return ""
	}
	_, function, _ := strings.Cut(path.Base(g.frames[runner-1].Function), ".")
	if name, _, _ := strings.Cut(function, "."); isTestName(name) {
		return name
	}
	return ""
}

// testsFolderOf reports whether a dump is that of the package in whose folder a test program runs.
func testsFolderOf(target stack.Target, dump *stack.Dump) bool {
	return slices.ContainsFunc(dump.Threads, func(t stack.Thread) bool {
		return slices.ContainsFunc(t.Frames, func(f stack.Frame) bool {
			// A link may give the folder another path, as it does /tmp on macOS.
			return f.Own && strings.HasSuffix(f.File, "_test.go") && strings.HasSuffix(target.Dir(), path.Dir(f.File))
		})
	})
}
