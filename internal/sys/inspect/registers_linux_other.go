//go:build linux && !amd64 && !standin

package inspect

import (
	"context"
	"errors"
)

// runningRegisters declines: only on amd64 is a running thread stopped.
func runningRegisters(context.Context, int, int) (Registers, error) {
	return Registers{}, errors.ErrUnsupported
}
