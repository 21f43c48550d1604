// Package native reads the threads of a C, C++ or Rust program. It unwinds with .eh_frame, takes names
// from the symbol tables, and lines and inlined calls from DWARF where there is some.
package native

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/native/debuginfo"
	"github.com/timebox/timebox/internal/stack/remote"
	"github.com/timebox/timebox/internal/sys/arch"
	"github.com/timebox/timebox/internal/sys/inspect"
)

const (
	// maxThreads is as many as a snapshot lists. With more, the one that matters could be missing.
	maxThreads = 512
	// maxSampled bounds the running threads that are stopped.
	maxSampled = 4
)

// program is the state of one reading of a process.
type program struct {
	ctx    context.Context
	target stack.Target
	arch   *arch.Arch
	// code caches machine code, which does not change.
	code    *remote.Memory
	objects map[string]*object
	sites   map[uint64]*site
	files   stack.Presence
	// links and reached keep what the search for a leaf's caller has learnt of the code.
	links   map[route][]uint64
	reached map[uint64][]span
	// verifying is set while the stack is unwound from a recovered register, to keep that from nesting.
	verifying bool
}

// thread is a thread of the snapshot, and what is learnt of it.
type thread struct {
	*inspect.Thread
	calls   []call
	running bool
	ended   bool
}

// Read is the [stack.Reader] for machine code. It takes a program that is stripped or part of
// the system, or written in Go, for another runtime.
//
// Only a frame whose source file is on this machine is Own, so a program without DWARF has none.
func Read(ctx context.Context, target stack.Target) (*stack.Dump, error) {
	p := &program{
		ctx: ctx, target: target, code: remote.NewCache(ctx, target),
		objects: map[string]*object{}, sites: map[uint64]*site{}, files: stack.Presence{},
		links: map[route][]uint64{}, reached: map[uint64][]span{},
	}
	defer p.closeObjects()
	main := p.object(target.Executable())
	if !mayHaveUserCode(main) {
		return nil, stack.ErrOtherRuntime
	}
	p.arch = main.file.Arch
	if target.Process().ThreadCount > maxThreads {
		return nil, fmt.Errorf("more than %d threads", maxThreads)
	}
	threads := p.traceThreads()
	p.nameSites()
	dump := p.explain(threads)
	// A read that the context cut short gives zeros, so any result could be wrong.
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if len(p.sites) >= maxSites {
		return nil, fmt.Errorf("the stacks have %d different frames or more", maxSites)
	}
	return dump, nil
}

func mayHaveUserCode(main *object) bool {
	if main == nil || main.file.Section(".go.buildinfo") != nil || isRustToolchain(main.path) {
		return false
	}
	return debuginfo.Present(main.file) || main.file.Section(".symtab") != nil && !isSystemObject(main.path)
}

func (p *program) traceThreads() []thread {
	var threads []thread
	sampled := 0
	for i := range p.target.Process().Threads {
		t := thread{Thread: &p.target.Process().Threads[i]}
		t.running = t.State == inspect.Running
		if t.running {
			sampled++
		}
		if !t.running || sampled <= maxSampled {
			err := p.trace(&t)
			t.ended = errors.Is(err, os.ErrProcessDone)
		}
		threads = append(threads, t)
	}
	return threads
}

// trace unwinds a thread that may move meanwhile. A stack counts if the thread has stood still, or if
// it leads all the way to the thread's start.
func (p *program) trace(t *thread) error {
	const maxTries = 6
	registers, err := p.target.Registers(p.ctx, t.ID)
	for try := 0; err == nil && try < maxTries; try++ {
		calls, complete := p.unwind(remote.NewCache(p.ctx, p.target), frame{Registers: registers, exact: true})
		if complete {
			t.calls = calls
			return nil
		}
		before := registers
		registers, err = p.target.Registers(p.ctx, t.ID)
		if err == nil && registers == before && !t.running {
			t.calls = calls
			return nil
		}
		// Only the innermost frame needs no memory.
		t.calls = calls[:min(1, len(calls))]
	}
	return err
}
