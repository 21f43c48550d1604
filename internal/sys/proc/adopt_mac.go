//go:build darwin || standin

package proc

import (
	"errors"
	"syscall"
	"time"

	"github.com/timebox/timebox/internal/sys"
)

// macOS has no subreapers, so orphans are never ours, and it has no parent-death signal.

func becomeSubreaper() bool                           { return false }
func setDeathSignal(*syscall.SysProcAttr, sys.Signal) {}
func reapedCPU() time.Duration                        { return 0 }

// pin is empty, for want of pidfds. A proof is then as fresh as the last system call.
type pin struct{}

func openPin(int) pin                   { return pin{} }
func (pin) signal(syscall.Signal) error { return errors.ErrUnsupported }
func (pin) close()                      {}
