package inspect

import "golang.org/x/sys/unix"

func peerOf(socket int) (pid int, err error) {
	peer, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, err
	}
	return int(peer.Pid), nil
}

// temporaryFolder is the system's, whatever TMPDIR says.
func temporaryFolder() string { return "/tmp" }
