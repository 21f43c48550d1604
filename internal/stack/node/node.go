// Package node reads a Node process from its memory: the JavaScript that its threads run, the awaits that hold it
// up, the test that is under way, and what keeps its event loop alive.
package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/remote"
	v8 "github.com/timebox/timebox/internal/stack/v8"
	"github.com/timebox/timebox/internal/text"
)

// afterScan is the time that is kept for making sense of what a scan of the heap has found.
const afterScan = 40 * time.Millisecond

var errNoScan = errors.New("its heap is too large, or the machine too busy, to search for awaits in time")

// Read is a stack.Reader. Its error for a version that it does not know is [v8.ErrUnknownBuild].
func Read(ctx context.Context, target stack.Target) (*stack.Dump, error) {
	return read(ctx, target, true)
}

// ReadCalls is like Read, but leaves out the awaits, which take a search of the whole heap.
func ReadCalls(ctx context.Context, target stack.Target) (*stack.Dump, error) {
	return read(ctx, target, false)
}

// open reads the threads and their event loops.
func open(ctx context.Context, target stack.Target) (*process, error) {
	image := Image(ctx, target)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	} else if image == "" {
		return nil, stack.ErrOtherRuntime
	}
	engine, err := v8.Identify(ctx, target, image)
	if err != nil {
		return nil, err
	}
	p := &process{target: target, engine: engine, sources: newSources(target)}
	err = p.readThreads(ctx)
	if err != nil {
		return nil, err
	}
	p.readLoops()
	return p, nil
}

func read(ctx context.Context, target stack.Target, findAwaits bool) (*stack.Dump, error) {
	p, err := open(ctx, target)
	if err != nil {
		return nil, err
	}
	for _, t := range p.threads {
		t.frames = p.sources.locateAll(t.calls)
	}
	var scanErr error
	if findAwaits && p.mayAwait() {
		scanErr = p.readAwaits(ctx)
	}
	dump := p.explain(scanErr == nil)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case p.heap.Err() != nil:
		return nil, fmt.Errorf("reading Node's heap: %w", p.heap.Err())
	case scanErr != nil && !dump.HasOwnFrame():
		return nil, scanErr
	}
	return dump, nil
}

// Image returns the mapped file that holds Node, or "" if the process is not Node.
func Image(ctx context.Context, target stack.Target) string {
	if !IsProgram(stack.ProgramName(target)) {
		return ""
	}
	image := target.Executable()
	for _, mapping := range target.Mappings() {
		if strings.Contains(mapping.Path, "/libnode.so") {
			image = mapping.Path
		}
	}
	if remote.LoadExports(remote.NewSnapshot(ctx, target),
		target.Mappings(), image).Address("node_module_register") == 0 {
		return ""
	}
	return image
}

// process is one reading.
type process struct {
	target  stack.Target
	engine  *v8.Engine
	sources *sources
	// threads has the main one first.
	threads []*thread
	// heap is the look at the memory from which all but the threads' calls are taken.
	heap *v8.Heap
	// runnerReturned is as in a dump, and false without a scan.
	runnerReturned bool
}

func (p *process) readLoops() {
	p.heap, p.sources.vitestModules = p.engine.Heap(), nil
	for _, t := range p.threads {
		t.loop = findLoop(p.heap, t.isolate.Address, t.environment)
		t.timers, _ = t.loop.timers()
		t.tests, t.testsOver = p.testsIn(t)
		p.sources.vitestModules = append(p.sources.vitestModules,
			t.loop.vitest().Get("evaluatedModules", "idToModuleMap"))
	}
}

// mayAwait spares the search where it could add nothing that matters.
func (p *process) mayAwait() bool {
	if slices.ContainsFunc(p.threads, func(t *thread) bool { return len(t.tests) > 0 }) {
		return true
	}
	return !stack.HasOwn(p.threads[0].frames) && !isJestWorker(p.target.Process())
}

func (p *process) readAwaits(ctx context.Context) error {
	if deadline, has := ctx.Deadline(); has {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-afterScan))
		defer cancel()
	}
	scan, err := p.engine.Scan(ctx)
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, remote.ErrTooLarge) {
		return errNoScan
	} else if err != nil {
		return err
	}
	// Timers have come and gone meanwhile, and must be seen at the same moment as the tasks that they resume.
	p.readLoops()
	tasks := scan.Tasks(p.heap)
	p.runnerReturned = !slices.ContainsFunc(tasks, func(task v8.Task) bool {
		script := task.Function().Script()
		return isMocha(script) || text.ContainsAny(script, "/@jest/", "/jest-cli/")
	})
	for _, t := range p.threads {
		t.chains = p.chainsIn(t, tasks)
	}
	return nil
}
