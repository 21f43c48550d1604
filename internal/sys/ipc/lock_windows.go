package ipc

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"

	"github.com/timebox/timebox/internal/sys"
)

// A folder cannot be renamed while a file in it is open, and cannot be locked itself. So its locks are
// files beside it, whose names start with this.
const lockBeside = ".lock"

func lockOf(file *os.File, err error) (*Lock, error) {
	if err != nil {
		return nil, err
	}
	return &Lock{file}, nil
}

// OpenLock opens a file or folder that exists, without taking its lock. The folders of one parent share a lock.
func OpenLock(path string) (*Lock, error) {
	file, err := OpenRegular(path, os.O_RDONLY, 0)
	if errors.Is(err, ErrNotRegular) {
		return OpenOrCreateLock(filepath.Join(filepath.Dir(path), lockBeside))
	}
	return lockOf(file, err)
}

// OpenOrCreateLock is OpenLock for a file that may be missing, and whose content can be set.
func OpenOrCreateLock(path string) (*Lock, error) {
	return lockOf(OpenRegular(path, os.O_RDWR|os.O_CREATE, 0))
}

// CreateLock makes a lock file and takes its lock. The file goes when the lock does.
func CreateLock(path string) (*Lock, error) {
	f, err := open(path, windows.GENERIC_READ|windows.GENERIC_WRITE,
		windows.CREATE_NEW, windows.FILE_FLAG_DELETE_ON_CLOSE)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	l := &Lock{os.NewFile(uintptr(f), path)}
	err = l.take(windows.LOCKFILE_EXCLUSIVE_LOCK)
	if err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// CreateLockIn is CreateLock for a lock that belongs to a folder, and does not keep that from being renamed.
func CreateLockIn(folder, name string) (*Lock, error) {
	err := os.WriteFile(filepath.Join(folder, name), []byte(rand.Text()), 0o600)
	if err != nil {
		return nil, err
	}
	return CreateLock(LockIn(folder, name))
}

// LockIn returns the path of a lock that CreateLockIn has made, or one that leads nowhere.
func LockIn(folder, name string) string {
	note, err := OpenRegular(filepath.Join(folder, name), os.O_RDONLY, 0)
	if err != nil {
		return ""
	}
	defer note.Close()
	suffix, _ := io.ReadAll(io.LimitReader(note, 64))
	return filepath.Join(filepath.Dir(folder), lockBeside+"-"+filepath.Base(string(suffix)))
}

// lockedByte lies far beyond the content, since a lock also keeps others from reading.
func lockedByte() *windows.Overlapped { return &windows.Overlapped{OffsetHigh: 1} }

func (l *Lock) take(flags uint32) error {
	err := windows.LockFileEx(windows.Handle(l.file.Fd()), flags, 0, 1, 0, lockedByte())
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return ErrLocked
	}
	return err
}

// Try takes the lock, or fails with ErrLocked.
func (l *Lock) Try() error {
	return l.take(windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY)
}

func (l *Lock) tryShared() error { return l.take(windows.LOCKFILE_FAIL_IMMEDIATELY) }

// AwaitFree blocks a thread until nobody holds the lock. It cannot be cancelled.
func (l *Lock) AwaitFree() {
	defer sys.BeforeBlocking().Stop()
	_ = l.take(0)
}

// Close frees the lock, if it was taken. A nil Lock may be closed.
func (l *Lock) Close() {
	if l != nil {
		// Closing alone frees it only when the system gets round to that.
		_ = windows.UnlockFileEx(windows.Handle(l.file.Fd()), 0, 1, 0, lockedByte())
		_ = l.file.Close()
	}
}
