//go:build unix

package ipc

import (
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/timebox/timebox/internal/sys"
)

// FileOf returns the File behind f, which must stay open while that is used.
func FileOf(f *os.File) File { return File(f.Fd()) }

// Read blocks until there is something, whatever mode the file is in.
func (f File) Read(p []byte) (int, error) {
	defer sys.BeforeBlocking().Stop()
	for {
		n, err := unix.Read(int(f), p)
		switch {
		case errors.Is(err, unix.EAGAIN):
			f.await(unix.POLLIN)
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return 0, err
		case n == 0:
			return 0, io.EOF
		default:
			return n, nil
		}
	}
}

func (f File) await(event int16) {
	polled := []unix.PollFd{{Fd: int32(f), Events: event}}
	_, _ = unix.Poll(polled, -1)
	if polled[0].Revents&unix.POLLNVAL != 0 {
		time.Sleep(10 * time.Millisecond) // macOS cannot poll some devices, such as /dev/tty.
	}
}

// Write blocks until all is written, whatever mode the file is in.
func (f File) Write(p []byte) (written int, err error) {
	defer sys.BeforeBlocking().Stop()
	for written < len(p) {
		n, err := unix.Write(int(f), p[written:])
		switch {
		case errors.Is(err, unix.EAGAIN):
			f.await(unix.POLLOUT)
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return written, err
		default:
			written += n
		}
	}
	return written, nil
}

// IsReaderGone reports whether a write failed because its reader has left.
func IsReaderGone(err error) bool { return errors.Is(err, unix.EPIPE) }

// Close closes a file of our own.
func (f File) Close() { _ = unix.Close(int(f)) }

// stat is all zero for a file that is not open.
func (f File) stat() (stat unix.Stat_t) {
	_ = unix.Fstat(int(f), &stat)
	return stat
}

func (f File) kind() uint32 { return uint32(f.stat().Mode) & unix.S_IFMT } //nolint:unconvert,nolintlint // It is narrower on macOS.

func sameFile(a, b unix.Stat_t) bool { return a.Mode != 0 && a.Dev == b.Dev && a.Ino == b.Ino }

// Same reports whether both lead to one file, as after 2>&1.
func (f File) Same(other File) bool { return sameFile(f.stat(), other.stat()) }

// IsPipe reports whether the file is a pipe or a socket, and so leads to another program.
func (f File) IsPipe() bool { return f.kind() == unix.S_IFIFO || f.kind() == unix.S_IFSOCK }

// IsTerminal reports whether the file is a terminal.
func (f File) IsTerminal() bool { return term.IsTerminal(int(f)) }

// Width is a terminal's number of columns, or 0.
func (f File) Width() int {
	width, _, _ := term.GetSize(int(f))
	return width
}

// HasInput reports whether f is a regular file or a pipe with something in it to read.
func (f File) HasInput() bool {
	if f.kind() != unix.S_IFIFO {
		return f.kind() == unix.S_IFREG && f.stat().Size > 0
	}
	// poll would not do: on macOS it finds input in a pipe that is empty and closed.
	return f.unread() != 0
}

// unread counts the bytes that wait in a pipe.
func (f File) unread() int {
	count, _ := unix.IoctlGetInt(int(f), countUnread)
	return count
}

// ReaderGone returns a channel that is closed when f is a pipe whose last reader has left.
// stop ends the watch, which until then keeps the pipe open.
func (f File) ReaderGone() (gone <-chan struct{}, stop func()) {
	if f.kind() != unix.S_IFIFO {
		return nil, func() {}
	}
	wake, waker, err := pipe()
	if err != nil {
		return nil, func() {}
	}
	left, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		defer wake.Close()
		defer sys.BeforeBlocking().Stop()
		// macOS reports only what is asked for.
		watched := []unix.PollFd{{Fd: int32(f), Events: unix.POLLHUP}, {Fd: int32(wake), Events: unix.POLLIN}}
		for err := error(unix.EINTR); errors.Is(err, unix.EINTR); {
			_, err = unix.Poll(watched, -1)
		}
		if watched[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0 {
			close(left)
		}
	}()
	return left, func() {
		waker.Close()
		<-done
	}
}

// pollable wraps a file of our own so that its reads and writes take deadlines and hold no thread.
func (f File) pollable(name string) *os.File {
	_ = unix.SetNonblock(int(f), true)
	return os.NewFile(uintptr(f), name)
}

func open(path string, flags int) (File, error) {
	fd, err := unix.Open(path, flags|unix.O_CLOEXEC|unix.O_NOCTTY, 0)
	return File(fd), err
}

// IsNull reports whether it is the file that OpenNull opens.
func (f File) IsNull() bool {
	var null unix.Stat_t
	return unix.Stat(os.DevNull, &null) == nil && sameFile(null, f.stat())
}

// OpenNull opens the file that is always empty and takes any write.
func OpenNull() (File, error) { return open(os.DevNull, unix.O_RDWR) }

// Release lets go of what the files lead to, without freeing their numbers for reuse.
func Release(files ...File) {
	null, err := OpenNull()
	if err == nil {
		defer null.Close()
	}
	for _, f := range files {
		if err != nil || unix.Dup2(int(null), int(f)) != nil {
			f.Close()
		}
	}
}

// Inherited lists the files beyond the standard ones that came from the parent, and that a child gets in turn.
func Inherited() []File {
	return slices.DeleteFunc(openFiles(), func(f File) bool { return !f.isInherited() })
}

func (f File) isInherited() bool {
	flags, err := unix.FcntlInt(uintptr(f), unix.F_GETFD, 0)
	return err == nil && f > Stderr && flags&unix.FD_CLOEXEC == 0
}

// CloseInherited closes those of the files that came from the parent.
func CloseInherited(files []File) {
	for _, f := range files {
		if f.isInherited() {
			f.Close()
		}
	}
}

// openFiles lists the open files or, if the system will not say, the likely ones.
func openFiles() []File {
	var files []File
	dir, err := os.Open("/dev/fd")
	if err != nil {
		for f := range File(4096) {
			files = append(files, f)
		}
		return files
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	for _, name := range names {
		if fd, err := strconv.Atoi(name); err == nil {
			files = append(files, File(fd))
		}
	}
	return files
}
