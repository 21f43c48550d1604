//go:build !portable

package spawn

import "syscall"

// setDeathSignal relies on Go never ending a thread unless a goroutine exits while locked to it:
// the kernel sends this signal when the forking thread ends, not the process.
func setDeathSignal(attributes *syscall.SysProcAttr, sig syscall.Signal) { attributes.Pdeathsig = sig }
