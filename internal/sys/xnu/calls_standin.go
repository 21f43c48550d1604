//go:build linux && standin

package xnu

import "github.com/timebox/timebox/internal/sys/xnu/standin"

// System returns a kernel that answers as macOS's would.
func System() Kernel { return Kernel{Calls: standin.Calls{}, HighestPID: standin.HighestPID()} }
