// Package java asks a HotSpot JVM for its stacks through its attach socket.
package java

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// Reader makes a stack.Reader for one process. The first reading of a JVM has to send it QUIT, by
// calling quit; if that is nil, only a socket that is already open is used.
func Reader(quit func() error) stack.Reader {
	return func(ctx context.Context, target stack.Target) (*stack.Dump, error) {
		isJVM := slices.ContainsFunc(target.Mappings(), func(m inspect.Mapping) bool {
			return strings.Contains(m.Path, "/libjvm.so")
		})
		launched := stack.ProgramName(target) == "java"
		if !isJVM && (!launched || target.Mappings() != nil) {
			return nil, stack.ErrOtherRuntime
		}
		status, err := inspect.ReadStatus(target.Process())
		if err != nil {
			return nil, err
		}
		vm := &jvm{process: target.Process(), status: status, counters: readCounters(ctx, target, status)}
		// A program that only embeds a JVM may have its own use for QUIT.
		ask := quit
		if !launched {
			ask = nil
		}
		text, err := vm.threadDump(ctx, ask)
		if err != nil {
			return nil, fmt.Errorf("asking the JVM for its stacks: %w", err)
		}
		return explain(parseDump(text), newSources(ctx, target, status.Root, vm.counters.command)), nil
	}
}
