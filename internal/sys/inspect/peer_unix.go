//go:build unix

package inspect

import (
	"cmp"
	"net"
)

// PeerPID is the process that listens at the other end of a connection.
func PeerPID(conn *net.UnixConn) (pid int, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var refused error
	err = raw.Control(func(fd uintptr) { pid, refused = peerOf(int(fd)) })
	return pid, cmp.Or(err, refused)
}
