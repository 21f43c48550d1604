// Package ruby reads the stacks of CRuby 3.1 to 4.0 from its memory, without stopping it.
package ruby

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/remote"
)

// A running thread changes its frames under the reader, and under a JIT only some of its moments can be trusted.
const (
	attempts = 16
	pause    = 200 * time.Microsecond
)

var errCompiled = errors.New("a thread runs code from Ruby's JIT, which keeps no record of its line")

// Read is a stack.Reader.
func Read(ctx context.Context, target stack.Target) (*stack.Dump, error) {
	image := interpreterImage(target)
	if image == "" {
		return nil, stack.ErrOtherRuntime
	}
	ruby, err := identify(remote.NewSnapshot(ctx, target), target, image)
	if err != nil {
		return nil, err
	}
	files := &files{target: target, own: map[string]bool{}}
	for attempt := 1; ; attempt++ {
		h := &heap{Memory: remote.NewSnapshot(ctx, target), interpreter: ruby, files: files, texts: map[uint64]string{}}
		threads := h.readThreads(target.Process())
		dump := h.explain(threads)
		err = h.Err()
		if err == nil && ruby.compiles && slices.ContainsFunc(threads, thread.runsOwnCode) {
			err = errCompiled
		}
		if err == nil {
			return dump, nil
		}
		mayPass := errors.Is(err, remote.ErrGarbled) || errors.Is(err, errCompiled)
		if !mayPass || attempt == attempts || h.frameCount > maxFrames/attempts {
			return nil, fmt.Errorf("reading Ruby's stacks: %w", err)
		}
		time.Sleep(pause)
	}
}
