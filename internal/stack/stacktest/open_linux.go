//go:build !standin

package stacktest

import (
	"testing"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// Open takes a snapshot of a process and holds it until the test ends.
func Open(t testing.TB, pid int, mayStop bool) stack.Target {
	t.Helper()
	memory, err := inspect.OpenMemory(snapshot(t, pid), mayStop)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = memory.Close() })
	return memory
}
