//go:build !standin

package inspect

import (
	"time"

	"golang.org/x/sys/unix"
)

// decodeLegacy knows the calls that newer architectures lack.
func (c *call) decodeLegacy(n uint64) bool {
	switch n {
	case unix.SYS_POLL:
		c.poll()
		c.timeoutMS(c.args[2])
	case unix.SYS_SELECT:
		c.selectSets()
		c.timeoutAt(c.args[4], time.Microsecond)
	case unix.SYS_EPOLL_WAIT:
		c.epoll(int(int32(c.args[0])))
		c.timeoutMS(c.args[3])
	case unix.SYS_PAUSE:
		c.thread.Call = CallSleep
	default:
		return false
	}
	return true
}

// callIn returns the system call that a ptrace stop has interrupted.
func callIn(r *unix.PtraceRegs) (n uint64, args [6]uint64, ok bool) {
	return r.Orig_rax, [...]uint64{r.Rdi, r.Rsi, r.Rdx, r.R10, r.R8, r.R9}, int64(r.Orig_rax) >= 0
}
