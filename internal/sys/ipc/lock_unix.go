//go:build unix

package ipc

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/internal/sys"
)

// OpenLock opens a file or folder that exists, without taking its lock.
func OpenLock(path string) (*Lock, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	return &Lock{file}, nil
}

// OpenOrCreateLock is OpenLock for a file that may be missing, and whose content can be set.
func OpenOrCreateLock(path string) (*Lock, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|unix.O_NONBLOCK, 0o600)
	if err != nil {
		return nil, err
	}
	return &Lock{file}, nil
}

// CreateLock makes a lock file that only this user can open, and takes its lock.
func CreateLock(path string) (*Lock, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	l := &Lock{file}
	if err := l.flock(unix.LOCK_EX); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

func (l *Lock) flock(how int) error {
	for {
		err := unix.Flock(int(l.file.Fd()), how)
		if errors.Is(err, unix.EWOULDBLOCK) {
			return ErrLocked
		}
		if !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// Try takes the lock, or fails with ErrLocked. It fails so too if the path has come to name another file.
func (l *Lock) Try() error {
	if err := l.flock(unix.LOCK_EX | unix.LOCK_NB); err != nil {
		return err
	}
	opened, err := l.file.Stat()
	current, currentErr := os.Stat(l.file.Name())
	if err != nil || currentErr != nil || !os.SameFile(opened, current) {
		return ErrLocked
	}
	return nil
}

func (l *Lock) tryShared() error { return l.flock(unix.LOCK_SH | unix.LOCK_NB) }

// AwaitFree blocks a thread until nobody holds the lock. It cannot be cancelled.
func (l *Lock) AwaitFree() {
	defer sys.BeforeBlocking().Stop()
	_ = l.flock(unix.LOCK_SH)
}

// Close frees the lock, if it was taken. A nil Lock may be closed.
func (l *Lock) Close() {
	if l != nil {
		_ = l.file.Close()
	}
}
