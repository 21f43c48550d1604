package ipc

import (
	"errors"
	"os"
)

// Lock is an open lock file or folder. The system frees a lock when its holder dies.
type Lock struct{ file *os.File }

// Content returns the start of the file, or nothing if it cannot be read.
func (l *Lock) Content() []byte {
	content := make([]byte, 4096)
	n, _ := l.file.ReadAt(content, 0)
	return content[:n]
}

// SetContent ignores a full disk, on which the lock itself still works.
func (l *Lock) SetContent(content []byte) {
	_, _ = l.file.WriteAt(content, 0)
	_ = l.file.Truncate(int64(len(content)))
}

// IsLocked reports whether someone holds the lock at path.
func IsLocked(path string) bool {
	l, err := OpenLock(path)
	if err != nil {
		return false
	}
	defer l.Close()
	return errors.Is(l.tryShared(), ErrLocked)
}
