// Package golang reads the goroutines of a Go program from its memory. It needs neither symbols nor
// DWARF, which test binaries lack: the runtime's own tables name the code, and the descriptions of types
// that it keeps for reflection give the layout of its structures. Where that cannot be done, it reads what a
// test program prints on QUIT.
package golang

import (
	"context"
	"errors"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/remote"
)

// ErrNoUserCode means a Go program of which no source is on this machine, or a tool such as go itself.
var ErrNoUserCode = errors.New("a Go program without the user's code")

// program is the state of one reading of a process.
type program struct {
	ctx    context.Context
	target stack.Target
	// memory caches the code and the tables, which do not change. Everything else is read through fresh.
	memory  *remote.Memory
	module  *module
	sources *sources
	layout  *layout
	places  map[uint64]*place
	// sampled counts the goroutines whose threads have been asked for their registers.
	sampled int
}

// Read is the [stack.Reader] for the versions of Go that versions.go lists.
func Read(ctx context.Context, target stack.Target) (*stack.Dump, error) {
	p := newProgram(ctx, target)
	threads, err := p.read()
	// A read that the context cut short gives zeros, so any result could be wrong.
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	return &stack.Dump{Threads: threads, HiddenTimers: !p.onlyAwaitsAlarm(threads)}, nil
}

func newProgram(ctx context.Context, target stack.Target) *program {
	return &program{ctx: ctx, target: target, memory: remote.NewCache(ctx, target), places: map[uint64]*place{}}
}

func (p *program) read() ([]stack.Thread, error) {
	built, err := readBuild(p.ctx, p.target)
	if built.isTool() {
		return nil, ErrNoUserCode
	} else if err != nil {
		return nil, err
	}
	p.module, err = findModule(p.memory, built)
	if err != nil {
		return nil, err
	}
	p.sources = findSources(p.target, p.module.files())
	if p.sources == nil {
		return nil, ErrNoUserCode
	}
	p.layout, err = readLayout(p.module)
	if err != nil {
		return nil, err
	}
	all, err := p.goroutines()
	if err != nil {
		return nil, err
	}
	chosen, err := p.choose(all)
	if err != nil {
		return nil, err
	}
	return stack.Rank(describeAll(p.sightAll(chosen))), nil
}

func (p *program) fresh() *remote.Memory { return remote.NewCache(p.ctx, p.target) }
