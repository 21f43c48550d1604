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
