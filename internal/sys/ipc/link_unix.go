//go:build unix

package ipc

import (
	"io"
	"syscall"

	"golang.org/x/sys/unix"
)

// NewLink returns the two ends of a stream. The second is for a child to inherit; see [OpenLink].
func NewLink() (ours io.ReadWriteCloser, theirs File, err error) {
	// Forks are kept out until both ends are close-on-exec.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, NoFile, err
	}
	unix.CloseOnExec(ends[1])
	return OpenLink(File(ends[0])), File(ends[1]), nil
}

// OpenLink takes over an inherited end of a link, and keeps it from this process's own children.
func OpenLink(end File) io.ReadWriteCloser {
	unix.CloseOnExec(int(end))
	return end.pollable("link")
}
