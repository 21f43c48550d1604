package console

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func namesDescriptor(path string) bool {
	return strings.HasPrefix(path, "/dev/std") || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/")
}

// isStream reports whether path is a device, pipe or inherited descriptor, which must be written
// to rather than replaced.
func isStream(path string) bool {
	info, err := os.Stat(path)
	return namesDescriptor(path) || err == nil && !info.IsDir() && !info.Mode().IsRegular()
}

func leadsTo(path string, fd int) bool {
	var named, open unix.Stat_t
	return namesDescriptor(path) && unix.Stat(path, &named) == nil && unix.Fstat(fd, &open) == nil &&
		named.Dev == open.Dev && named.Ino == open.Ino
}

// CheckFile says why an envelope could not be written to path, so that the command is not run in vain.
func CheckFile(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return errors.New("it is a folder")
	}
	if isStream(path) {
		return unix.Access(path, unix.W_OK)
	}
	return unix.Access(filepath.Dir(path)+"/.", unix.W_OK)
}

func writeFile(path string, content []byte) error {
	if isStream(path) {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|syscall.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		_ = file.SetWriteDeadline(time.Now().Add(time.Second))
		_, err = file.Write(content)
		return errors.Join(err, file.Close())
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	mode := os.FileMode(0o666)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	temporary := filepath.Join(filepath.Dir(path), fmt.Sprintf(".timebox-%016x", rand.Uint64()))
	err := os.WriteFile(temporary, content, mode)
	if err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary)
	}
	return err
}
