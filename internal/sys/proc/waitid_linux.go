//go:build !standin

package proc

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// The kinds of id for waitid, and the codes of its news.
const (
	anyChild, byPID, byGroup                     = unix.P_ALL, unix.P_PID, unix.P_PGID
	codeExited, codeKilled, codeDumped, codeStop = 1, 2, 3, 5
)

func waitid(idType, id, options int) (news, error) {
	var info unix.Siginfo
	err := unix.Waitid(idType, id, &info, options, nil)
	// x/sys leaves the union opaque. It follows three numbers, aligned as a pointer.
	fields := (*struct {
		_                [3]int32
		_                [0]uintptr
		pid, uid, status int32
	})(unsafe.Pointer(&info))
	n := news{pid: int(fields.pid), code: int(info.Code), status: int(fields.status)}
	// Older versions of gVisor take the mark of a stop for the number of a fatal signal.
	const stopMark = 0x7f
	if n.code == codeKilled && n.status == stopMark {
		n.code, n.status = codeStop, int(unix.SIGSTOP)
	}
	return n, err
}
