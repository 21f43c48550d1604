//go:build unix

package ipc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// OpenRegular is os.OpenFile for a path that should be a regular file. It never waits for the other
// end of a pipe that stands in its place.
func OpenRegular(path string, flags int, mode fs.FileMode) (*os.File, error) {
	file, err := os.OpenFile(path, flags|unix.O_NONBLOCK|unix.O_NOCTTY, mode)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		_ = file.Close()
		return nil, &fs.PathError{Op: "open", Path: path, Err: ErrNotRegular}
	}
	return file, nil
}

// OpenStream opens a device, a pipe or an inherited file for writing, without waiting for a reader.
func OpenStream(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_APPEND|unix.O_NONBLOCK, 0)
}

// NamesOpenFile reports whether path stands for a file that is open already, as /dev/stdout does.
func NamesOpenFile(path string) bool {
	return strings.HasPrefix(path, "/dev/std") ||
		strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/")
}

// IsNamedBy reports whether path is such a name for f.
func (f File) IsNamedBy(path string) bool {
	// On macOS such a name has a device number of its own, so the descriptor itself is asked.
	number, named := strings.CutPrefix(strings.NewReplacer("stdout",
		"fd/1", "stderr", "fd/2").Replace(path), "/dev/fd/")
	fd, err := strconv.Atoi(number)
	if named && err == nil {
		return File(fd).Same(f)
	}
	var target unix.Stat_t
	return NamesOpenFile(path) && unix.Stat(path, &target) == nil && sameFile(target, f.stat())
}

// CheckWritable says why this user could not write to a file or in a folder.
func CheckWritable(path string) error { return unix.Access(path, unix.W_OK) }

// IsReadOnly reports whether a write has failed by a rule that holds for every user: that of a read-only
// mount, which is how sandboxes on Linux forbid it, or that of a sandbox on macOS.
func IsReadOnly(err error) bool { return errors.Is(err, unix.EROFS) || errors.Is(err, unix.EPERM) }

// CheckOwner fails for a file that belongs to another user.
func CheckOwner(info fs.FileInfo) error {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if ok && int(stat.Uid) != os.Geteuid() {
		return fmt.Errorf("it belongs to another user (uid %d)", stat.Uid)
	}
	return nil
}
