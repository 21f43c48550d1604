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
	// calls is empty if no JavaScript is under way, and frames is the same with lines.
	calls  []v8.Frame
	frames []stack.Frame
	// running means that it was not in a system call.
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

// readThread is nil for one that runs no JavaScript. A running thread is often caught where its place is not known, as
// in a stub or the garbage collector, and so is sampled until it shows one.
func (p *process) readThread(ctx context.Context, id int) (best *thread, err error) {
	const samples, gap = 12, 500 * time.Microsecond
	for range samples {
		var t *thread
		t, err = p.sample(ctx, id)
		switch {
		case errors.Is(err, errMoved):
			continue
		case t == nil:
			return best, err
		case best == nil || p.precision(t) >= p.precision(best):
			best = t
		}
		if !t.running || p.precision(t) == atLine {
			break
		}
		time.Sleep(gap)
	}
	return best, err
}

// precision is how much a sample tells.
type precision int

const (
	inNoCode precision = iota
	inOthersCode
	inFunction
	atFunctionStart
	atLine
)

func (p *process) precision(t *thread) precision {
	own := slices.IndexFunc(t.calls, func(call v8.Frame) bool { return p.sources.isOwn(call.Script) })
	switch {
	case len(t.calls) == 0:
		return inNoCode
	case own < 0:
		return inOthersCode
	case t.calls[own].Position == v8.NoPosition:
		return inFunction
	case t.calls[own].AtStart():
		return atFunctionStart
	}
	return atLine
}

var errMoved = errors.New("its main thread did not stand still for long enough")

// sample does no more than it must while the thread is stopped.
func (p *process) sample(ctx context.Context, id int) (t *thread, err error) {
	registers, resume, err := p.target.Pause(ctx, id)
	if err != nil {
		return nil, err
	}
	defer func() {
		if !resume() {
			t, err = nil, errMoved
		}
	}()
	heap := p.engine.Heap()
	isolate, found := heap.FindIsolate(registers.SP)
	if !found {
		return nil, nil
	}
	calls, scope := isolate.Stack(heap, registers)
	return &thread{
		id: id, isolate: isolate, environment: scope.EmbedderData(environmentIndex),
		calls: calls, running: registers.FP != 0,
	}, nil
}
