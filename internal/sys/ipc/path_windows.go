package ipc

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/windows"
)

// whileInUse repeats an operation that fails only as long as some process, such as a reader or a
// virus scanner, has a file open. A true lack of permission looks the same, and so costs the whole timeout.
func whileInUse(timeout time.Duration, operation func() error) error {
	for deadline := time.Now().Add(timeout); ; time.Sleep(time.Millisecond) {
		err := operation()
		inUse := errors.Is(err, windows.ERROR_ACCESS_DENIED) || errors.Is(err, windows.ERROR_SHARING_VIOLATION)
		if !inUse || time.Now().After(deadline) {
			return err
		}
	}
}

// OpenRegular is os.OpenFile for a path that should be a regular file, which can be renamed and removed
// while it is open. A new file has the permissions of its folder.
func OpenRegular(path string, flags int, _ fs.FileMode) (*os.File, error) {
	access, disposition := uint32(windows.GENERIC_READ), uint32(windows.OPEN_EXISTING)
	if flags&(os.O_WRONLY|os.O_RDWR) != 0 {
		access |= windows.GENERIC_WRITE
	}
	switch {
	case flags&os.O_EXCL != 0:
		disposition = windows.CREATE_NEW
	case flags&os.O_CREATE != 0:
		disposition = windows.OPEN_ALWAYS
	}
	var f File
	err := whileInUse(50*time.Millisecond, func() (err error) {
		f, err = open(path, access, disposition, windows.FILE_FLAG_BACKUP_SEMANTICS)
		return err
	})
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	info, onDisk := f.onDisk()
	if !onDisk || info.FileAttributes&windows.FILE_ATTRIBUTE_DIRECTORY != 0 {
		err = ErrNotRegular
	} else if flags&os.O_TRUNC != 0 {
		err = windows.SetEndOfFile(f.Handle())
	}
	if err != nil {
		f.Close()
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(f), path), nil
}

// Rename replaces a file, but fails with fs.ErrExist rather than replace a folder.
func Rename(from, to string) error {
	return whileInUse(2*time.Second, func() error {
		err := os.Rename(from, to)
		if err == nil {
			return nil
		}
		target, statErr := os.Lstat(to)
		if statErr == nil && target.IsDir() {
			return &os.LinkError{Op: "rename", Old: from, New: to, Err: fs.ErrExist}
		}
		return err
	})
}

// OpenStream opens a device or a named pipe for writing.
func OpenStream(path string) (*os.File, error) {
	flags := os.O_WRONLY
	if strings.HasPrefix(strings.ToLower(filepath.FromSlash(path)), pipeFolder) {
		flags |= windows.O_FILE_FLAG_OVERLAPPED // It then takes a deadline.
	}
	return os.OpenFile(path, flags, 0o666)
}

// NamesOpenFile reports whether path stands for a device or a named pipe, as NUL and \\.\pipe\x do.
func NamesOpenFile(path string) bool {
	full, err := filepath.Abs(path)
	return err == nil && strings.HasPrefix(full, `\\.\`)
}

// IsNamedBy is false: no path stands for a standard file.
func (File) IsNamedBy(string) bool { return false }

// IsReadOnly is false, since a sandbox refuses a write here as any folder of another user's does.
func IsReadOnly(error) bool { return false }

// CheckWritable says why this user could not write to a file or in a folder.
func CheckWritable(path string) error {
	f, err := open(path, windows.FILE_WRITE_DATA, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS)
	f.Close()
	return err
}
