//go:build !linux || standin

package stacktest

import (
	"testing"

	"github.com/timebox/timebox/internal/stack"
)

// Open skips the test, since this back end cannot read another process's memory.
func Open(t testing.TB, _ int, _ bool) stack.Target {
	t.Skip("needs /proc")
	return nil
}
