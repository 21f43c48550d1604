// Package survey reads the stacks of a tree's processes, each with the reader that knows its runtime.
// It is the only package that lists the runtimes.
package survey

import (
	"context"
	"errors"
	"fmt"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/bash"
	"github.com/timebox/timebox/internal/stack/golang"
	"github.com/timebox/timebox/internal/stack/java"
	"github.com/timebox/timebox/internal/stack/native"
	"github.com/timebox/timebox/internal/stack/node"
	"github.com/timebox/timebox/internal/stack/node/inspector"
	"github.com/timebox/timebox/internal/stack/php"
	"github.com/timebox/timebox/internal/stack/python"
	"github.com/timebox/timebox/internal/stack/ruby"
	v8 "github.com/timebox/timebox/internal/stack/v8"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// Access says what may be done to a process in order to read it.
type Access struct {
	// Signal sends it a signal. If this is nil, it is not disturbed at all: no thread is stopped either.
	Signal func(sys.Signal) error
	// Inspector has Node's asked, in place of reading its memory.
	Inspector bool
	// Attach has a JVM asked even if its memory is hidden.
	Attach bool
	// CallsOnly spares the search for tasks that wait, where that is costly.
	CallsOnly bool
}

// Read returns the stacks of one process. It may outlast its context, if the kernel keeps it waiting.
func Read(ctx context.Context, p *inspect.Process, access Access) (*stack.Dump, error) {
	memory, err := inspect.OpenMemory(p, access.Signal != nil)
	if err != nil {
		return access.attach(ctx, p, err)
	}
	defer memory.Close()
	// The interpreters come before the reader of machine code, which would take their own sources for the user's.
	return readWith(ctx, memory, bash.Read, python.Read, ruby.Read, php.Read, java.Reader(access.sender(ctx, sys.Quit)),
		access.nodeReader(ctx), golang.Read, native.Read)
}

// attach reads a JVM, which takes no memory. For another process it returns the error given.
func (a Access) attach(ctx context.Context, p *inspect.Process, hidden error) (*stack.Dump, error) {
	if !a.Attach {
		return nil, hidden
	}
	target, err := inspect.OpenExterior(p)
	if err != nil {
		return nil, hidden
	}
	dump, err := readWith(ctx, target, java.Reader(a.sender(ctx, sys.Quit)))
	if errors.Is(err, stack.ErrOtherRuntime) {
		return nil, hidden
	}
	return dump, err
}

// ReadRest returns what the runtime of an idle process knows of its timers and signals. It is like Read otherwise.
func ReadRest(ctx context.Context, p *inspect.Process) (stack.Rest, error) {
	memory, err := inspect.OpenMemory(p, false)
	if err != nil {
		return stack.Rest{}, err
	}
	defer memory.Close()
	return readWith(ctx, memory, python.ReadRest, node.ReadRest, golang.ReadRest, native.ReadRest)
}

func readWith[T any](ctx context.Context, target stack.Target, readers ...func(
	context.Context, stack.Target,
) (T, error),
) (result T, err error) {
	// A reader parses bytes that may be anything, and its failure must not cost a run its ending.
	defer func() {
		cause := recover()
		if cause != nil {
			var nothing T
			result, err = nothing, fmt.Errorf("a reader of stacks failed: %v", cause)
		}
	}()
	for _, read := range readers {
		result, err = read(ctx, target)
		if !errors.Is(err, stack.ErrOtherRuntime) {
			break
		}
	}
	return result, err
}

func (a Access) nodeReader(ctx context.Context) stack.Reader {
	switch {
	case a.Inspector:
		return inspector.Reader(a.sender(ctx, sys.User1))
	case a.CallsOnly:
		return node.ReadCalls
	}
	return node.Read
}

// WantsInspector reports whether an error of Read is that of a Node whose inspector may tell more.
func WantsInspector(err error) bool { return errors.Is(err, v8.ErrUnknownBuild) }

// IsSlowToRead reports whether reading a process may take a search of its whole heap.
func IsSlowToRead(p inspect.Process) bool { return node.IsProgram(p.Name) }

// sender is nil if no signal may be sent. A reader that has been given up on sends none.
func (a Access) sender(ctx context.Context, sig sys.Signal) func() error {
	if a.Signal == nil {
		return nil
	}
	return func() error {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return a.Signal(sig)
	}
}
