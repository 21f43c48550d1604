// Package fds works with raw file descriptors, where os.File would do too much: it kills the process
// on a broken stdout, and may switch a shared descriptor to non-blocking mode.
package fds

import (
	"errors"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// Writer writes to a descriptor and blocks until all is written, whatever mode it is in.
type Writer int

func (w Writer) Write(p []byte) (written int, err error) {
	for written < len(p) {
		n, err := unix.Write(int(w), p[written:])
		switch {
		case errors.Is(err, syscall.EAGAIN):
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(w), Events: unix.POLLOUT}}, -1)
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return written, err
		default:
			written += n
		}
	}
	return written, nil
}

// Same reports whether two descriptors lead to one file, as after 2>&1.
func Same(a, b int) bool {
	var first, second unix.Stat_t
	return unix.Fstat(a, &first) == nil && unix.Fstat(b, &second) == nil && first.Dev == second.Dev && first.Ino == second.Ino
}

// HasInput reports whether fd is a file or a pipe with something in it to read.
func HasInput(fd int) bool {
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil {
		return false
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFIFO {
		return stat.Mode&unix.S_IFMT == unix.S_IFREG && stat.Size > 0
	}
	polled := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
	_, _ = unix.Poll(polled, 0)
	return polled[0].Revents&unix.POLLIN != 0
}

// OpenNull opens /dev/null for reading and writing.
func OpenNull() (int, error) { return unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0) }

// Release lets go of what the descriptors lead to, without freeing their numbers for reuse.
func Release(descriptors ...int) {
	null, err := OpenNull()
	for _, fd := range descriptors {
		if err != nil || unix.Dup2(null, fd) != nil {
			_ = unix.Close(fd)
		}
	}
	if err == nil {
		_ = unix.Close(null)
	}
}

// CloseInherited closes the descriptors above 2 that came from the parent. They are the ones that
// are not close-on-exec.
func CloseInherited() {
	for _, fd := range open() {
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && fd > 2 && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(fd)
		}
	}
}

// open lists the open descriptors or, if the system will not say, the likely ones.
func open() []int {
	var descriptors []int
	dir, err := os.Open("/dev/fd")
	if err != nil {
		for fd := range 4096 {
			descriptors = append(descriptors, fd)
		}
		return descriptors
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	for _, name := range names {
		if fd, err := strconv.Atoi(name); err == nil {
			descriptors = append(descriptors, fd)
		}
	}
	return descriptors
}

// ReaderGone returns a channel that is closed when fd is a pipe whose last reader has left.
// stop ends the watch, which until then keeps the pipe open.
func ReaderGone(fd int) (gone <-chan struct{}, stop func()) {
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFIFO {
		return nil, func() {}
	}
	wake, waker, err := Pipe()
	if err != nil {
		return nil, func() {}
	}
	left, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		defer unix.Close(wake)
		watched := []unix.PollFd{{Fd: int32(fd)}, {Fd: int32(wake), Events: unix.POLLIN}}
		for {
			if _, err := unix.Poll(watched, -1); !errors.Is(err, syscall.EINTR) {
				break
			}
		}
		if watched[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0 {
			close(left)
		}
	}()
	return left, func() {
		_ = unix.Close(waker)
		<-done
	}
}

// Pollable wraps a descriptor of our own in a File whose reads take deadlines and hold no thread.
func Pollable(fd int, name string) *os.File {
	_ = unix.SetNonblock(fd, true)
	return os.NewFile(uintptr(fd), name)
}
