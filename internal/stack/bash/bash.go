// Package bash reads from a shell's memory where its script stands, without stopping it.
//
// Bash keeps no one variable that is always the current line. So a line is given only if the script
// has there the command that the shell started last. That command's text never leaves this package.
package bash

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/remote"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// A shell that computes is often between two commands, so it is sampled several times.
const (
	attempts = 32
	pause    = 100 * time.Microsecond
)

// Read is a stack.Reader. A shell that runs no file, as with -c, has no threads in its dump.
func Read(ctx context.Context, target stack.Target) (*stack.Dump, error) {
	if stack.ProgramName(target) != "bash" {
		return nil, stack.ErrOtherRuntime
	}
	globals, err := findGlobals(remote.NewSnapshot(ctx, target), target)
	if err != nil {
		return nil, err
	}
	scripts := newScripts(target)
	var best *stack.Dump
	var previous sample
	for range attempts {
		var now sample
		now, err = takeSample(remote.NewSnapshot(ctx, target), globals, target.Process())
		if errors.Is(err, remote.ErrGarbled) {
			continue
		}
		if err != nil {
			return nil, err
		}
		best = explain(now, scripts, target.Process())
		atRest := target.Process().State != inspect.Running && now.progress == previous.progress
		if len(best.Threads) == 0 || best.Threads[0].Frames[0].Line != 0 || atRest {
			break
		}
		previous = now
		time.Sleep(pause)
	}
	if best == nil {
		return nil, fmt.Errorf("reading bash's state: %w", err)
	}
	return best, nil
}

func explain(now sample, scripts *scripts, process *inspect.Process) *stack.Dump {
	dump := &stack.Dump{Shell: true}
	if len(now.calls) == 0 {
		return dump
	}
	thread := stack.Thread{ID: process.PID, Role: stack.RunsMain}
	if now.waiting {
		thread.Wait = stack.ForChild
	}
	for i, c := range now.calls {
		file, found := scripts.locate(c.source, now.formerDir)
		frame := stack.Frame{Function: c.function, File: file, Own: found && !stack.Installed(file)}
		switch {
		case !found:
		case i == 0:
			frame.Line = confirmLine(scripts.content(file), now.progress)
		case now.within == inFile:
			frame.Line = c.line
		}
		thread.Frames = append(thread.Frames, frame)
	}
	dump.Threads = []stack.Thread{thread}
	return dump
}
