//go:build !standin

package stacktest

import (
	"testing"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys/inspect"
)

func tryOpen(t testing.TB, pid int, mayStop bool) (stack.Target, error) {
	t.Helper()
	memory, err := inspect.OpenMemory(snapshot(t, pid), mayStop)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { _ = memory.Close() })
	return memory, nil
}
