//go:build unix

package ipc

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// These are plain here. Their twins for Windows are not.

// MakePrivateFolder is os.MkdirAll for a folder that, if it is new, no other user can read or change.
func MakePrivateFolder(path string) error { return os.MkdirAll(path, 0o700) }

// CheckOwnerAt is CheckOwner for the file at path.
func CheckOwnerAt(_ string, info fs.FileInfo) error { return CheckOwner(info) }

// LocalData fails: only Windows has a folder for the user's local application data.
func LocalData() (string, error) { return "", errors.ErrUnsupported }

// Rename replaces a file, but fails with fs.ErrExist rather than replace a folder.
func Rename(from, to string) error { return os.Rename(from, to) }

// CreateLockIn is CreateLock for a lock that belongs to a folder, and does not keep that from being renamed.
func CreateLockIn(folder, name string) (*Lock, error) { return CreateLock(LockIn(folder, name)) }

// LockIn returns the path of a lock that CreateLockIn has made.
func LockIn(folder, name string) string { return filepath.Join(folder, name) }
