// Package php reads the stack of PHP 8 from its memory.
//
// While PHP runs simple instructions it keeps its place in a register, and memory shows only where it last made a
// call. So the innermost line of a running script counts only if the register gives it, or if it is seen to move.
package php

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/remote"
	"github.com/timebox/timebox/internal/sys/inspect"
)

const (
	attempts = 16
	pause    = 200 * time.Microsecond
)

var (
	errUnrecorded = errors.New("it runs a loop that leaves no record of its line in memory")
	errCompiled   = errors.New("it runs code from PHP's JIT, which keeps no record of its line")
)

// Read is a stack.Reader. An idle server has no threads in its dump.
func Read(ctx context.Context, target stack.Target) (*stack.Dump, error) {
	if !strings.HasPrefix(stack.ProgramName(target), "php") {
		return nil, stack.ErrOtherRuntime
	}
	php, err := identify(remote.NewSnapshot(ctx, target), target)
	if err != nil {
		return nil, err
	}
	state := target.Process().State
	atRest := state == inspect.Sleeping || state == inspect.Disk
	var recorded uint64
	for attempt := 1; ; attempt++ {
		h := &heap{Memory: remote.NewSnapshot(ctx, target), interpreter: php, texts: map[uint64]string{}}
		frames := h.readFrames()
		err = h.Err()
		if err == nil && !atRest && len(frames) > 0 && frames[0].code != 0 {
			moved := recorded != 0 && recorded != frames[0].instruction && frames[0].Line != 0
			if recorded = frames[0].instruction; !moved {
				err = h.placeByRegister(ctx, target, &frames[0])
			}
		}
		if err == nil {
			dump := h.explain(frames, target)
			if err = h.Err(); err == nil {
				return dump, nil
			}
		}
		mayPass := errors.Is(err, remote.ErrGarbled) || errors.Is(err, errUnrecorded) || errors.Is(err, errCompiled)
		if !mayPass || attempt == attempts || len(frames) > maxFrames/attempts {
			return nil, fmt.Errorf("reading PHP's stack: %w", err)
		}
		time.Sleep(pause)
	}
}

// placeByRegister corrects the line of the innermost frame. It stops the process for a moment.
func (h *heap) placeByRegister(ctx context.Context, target stack.Target, innermost *frame) error {
	// The JIT's code lies in shared memory.
	if slices.ContainsFunc(target.Mappings(), func(m inspect.Mapping) bool {
		return m.Executable && stack.HasPrefix(m.Path, "/dev/zero", "/anon_hugepage", "/SYSV", "[anon_shmem:")
	}) {
		return errCompiled
	}
	registers, err := target.Registers(ctx, target.Process().PID)
	innermost.Line = h.lineAt(innermost.code, registers.Pinned)
	if h.Err() == nil && (err != nil || innermost.Line == 0) {
		return errUnrecorded
	}
	return h.Err()
}

// interpreter is a version's layout, and the address of its executor's variables.
type interpreter struct {
	*layout
	globals uint64
}

func identify(memory *remote.Memory, target stack.Target) (*interpreter, error) {
	const apiAt = 4
	exports := remote.LoadExports(memory, target.Mappings(), target.Executable())
	globals, threadSafe := exports.Address("executor_globals"), exports.Address("executor_globals_offset") != 0
	switch {
	case memory.Err() != nil:
		return nil, memory.Err()
	case threadSafe:
		return nil, errors.New("a thread-safe (ZTS) build of PHP cannot be read")
	case globals == 0:
		return nil, stack.ErrOtherRuntime
	}
	// Every module has the number of the interface that it was built for, which changes with each minor version.
	firstModule := memory.Word(memory.Word(exports.Address("module_registry") + bucketsAt))
	api := memory.Int(firstModule + apiAt)
	row := slices.IndexFunc(layouts[:], func(l layout) bool { return l.api == api })
	switch {
	case memory.Err() != nil:
		return nil, memory.Err()
	case row < 0:
		return nil, errors.New("this version of PHP cannot be read")
	}
	return &interpreter{layout: &layouts[row], globals: globals}, nil
}
