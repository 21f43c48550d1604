package node

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/timebox/timebox/internal/stack"
	v8 "github.com/timebox/timebox/internal/stack/v8"
)

// maxThreads bounds how many of the system's threads are searched for an isolate.
const maxThreads = 128

// thread is the main thread or a worker.
type thread struct {
	id      int
	isolate v8.Isolate
	// environment is the address of Node's C++ object of that name.
	environment uint64
	// frames is empty if no JavaScript is under way. running means that it was not in a system call.
	frames  []stack.Frame
	running bool

	loop      loop
	timers    []timer
	tests     []test
	testsOver bool
	chains    []chain
}

var errNoIsolate = errors.New("no JavaScript was found in its main thread")

func (p *process) readThreads(ctx context.Context) error {
	process := p.target.Process()
	main, err := p.readThread(ctx, process.PID)
	if main == nil {
		return cmp.Or(ctx.Err(), err, errNoIsolate)
	}
	p.threads = []*thread{main}
	for _, other := range process.Threads[:min(len(process.Threads), maxThreads)] {
		if other.ID == process.PID || ctx.Err() != nil {
			continue
		}
		// Most are helpers of V8 and libuv, and any may end or refuse.
		if worker, _ := p.readThread(ctx, other.ID); worker != nil {
			p.threads = append(p.threads, worker)
		}
	}
	return ctx.Err()
}

// readThread is nil for one that runs no JavaScript. A running thread is often caught where its line is not known, as
// in a stub or the garbage collector, and so is sampled until it shows one.
func (p *process) readThread(ctx context.Context, id int) (best *thread, err error) {
	const samples, gap = 12, 500 * time.Microsecond
	for sample := 0; sample < samples && ctx.Err() == nil; sample++ {
		var t *thread
		var calls []v8.Frame
		t, calls, err = p.sample(ctx, id)
		switch {
		case errors.Is(err, errMoved):
			continue
		case err != nil, t == nil && best == nil && (id != p.target.Process().PID || sample > 1):
			return best, err
		case t == nil:
			continue
		}
		t.frames = p.sources.locateAll(calls)
		own := slices.IndexFunc(t.frames, func(f stack.Frame) bool { return f.Own })
		hasLine := own >= 0 && t.frames[own].Line > 0
		if hasLine && !calls[own].AtStart() || !t.running && !(best != nil && stack.HasOwn(best.frames)) {
			return t, nil
		}
		if best == nil || hasLine || len(best.frames) == 0 || own >= 0 && !stack.HasOwn(best.frames) {
			best = t
		}
		time.Sleep(gap)
	}
	return best, err
}

var errMoved = errors.New("its main thread did not stand still for long enough")

// sample does no more than it must while the thread is stopped.
func (p *process) sample(ctx context.Context, id int) (t *thread, calls []v8.Frame, err error) {
	registers, resume, err := p.target.Pause(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	defer func() {
		if !resume() {
			t, calls, err = nil, nil, errMoved
		}
	}()
	heap := p.engine.Heap()
	isolate, found := heap.FindIsolate(registers.SP)
	if !found {
		return nil, nil, nil
	}
	t = &thread{id: id, isolate: isolate, environment: isolate.EmbedderData(heap, environmentIndex), running: registers.FP != 0}
	return t, isolate.Stack(heap, registers), nil
}
