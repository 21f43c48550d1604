//go:build !linux || standin

package inspect

import (
	"context"
	"errors"
	"time"
)

// SeesWakers says whether this back end can tell what may wake a process.
const SeesWakers = false

// ReadWakers is not supported by this back end.
func ReadWakers(*Process) (Wakers, error) { return Wakers{}, errors.ErrUnsupported }

// HeldOutside is not supported by this back end.
func HeldOutside(context.Context, []Process) ([]string, error) { return nil, errors.ErrUnsupported }

// Monotonic is not supported by this back end, and is 0.
func Monotonic() time.Duration { return 0 }

// OwnCPU is not supported by this back end.
func OwnCPU() (used time.Duration, known bool) { return 0, false }
