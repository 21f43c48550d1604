//go:build darwin || portable

package tree

import (
	"syscall"
	"time"

	"github.com/timebox/timebox/internal/sys/inspect"
)

// macOS has no subreapers, so orphans are never ours.

func becomeSubreaper() bool { return false }
func ownChildren() []int    { return nil }

// ReapedCPU is 0: our only children beside the command are ps and lsof.
func ReapedCPU() time.Duration { return 0 }

// Send signals a process that need not be our child. Without pidfds, the only guard against a
// reused pid is that p has just been listed.
func Send(p inspect.Process, sequence ...syscall.Signal) error {
	for _, sig := range sequence {
		if err := signalPID(p.PID, sig); err != nil {
			return err
		}
	}
	return nil
}
