// Package ipc has the channels between processes: inherited files, a command's output, the link to a
// supervisor, mailboxes and locks.
package ipc

import "errors"

// File is an open file in the system's own form. os.File would do too much for one that is shared
// with the caller: it kills the process on a broken stdout, and may change the file's mode.
type File int

// The standard files, and the absence of one.
const (
	Stdin File = iota
	Stdout
	Stderr
	NoFile File = -1
)

// TerminalColumns is the width of a command's terminal. It is wide, so that programs that fit their lines to it cut
// little.
const TerminalColumns = 200

var (
	// ErrHeldOpen ends the reading of a finished [Source] that some process can still write to.
	ErrHeldOpen = errors.New("the output is held open")
	// ErrNoReader means that nobody has a mailbox open.
	ErrNoReader = errors.New("nobody reads it")
	// ErrLocked means that another process holds a lock.
	ErrLocked = errors.New("it is locked")
	// ErrNotRegular means that a path leads to a folder, a device or a pipe.
	ErrNotRegular = errors.New("it is not a regular file")
)
