//go:build !linux || standin

package stacktest

import (
	"testing"

	"github.com/timebox/timebox/internal/stack"
)

// tryOpen skips the test, since this back end cannot read another process's memory.
func tryOpen(t testing.TB, _ int, _ bool) (stack.Target, error) {
	t.Skip("needs /proc")
	return nil, nil
}
