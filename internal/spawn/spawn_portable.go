//go:build darwin || portable

package spawn

import "syscall"

// setDeathSignal does nothing: macOS has no parent-death signal.
func setDeathSignal(*syscall.SysProcAttr, syscall.Signal) {}
