//go:build unix

package ipc

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// MaxReplay is how much of a pipe a Replay keeps.
const MaxReplay = 64 << 20

// feederTimeout is for a read that blocks, since another reader of the pipe has taken what a poll had shown.
const feederTimeout = time.Second

// Replay gives several commands in turn the same input. A file is rewound for each, and what they read
// from a pipe is kept in memory. A terminal or another device is shared as it is.
type Replay struct {
	source File
	start  int64
	// number, unless it is NoFile, is the descriptor under which the commands inherit a pipe. source is
	// then a copy of what that was at first.
	number File
	taken  recording
	// feeder is nil unless a command is being fed.
	feeder *feeder
}

// NewReplay starts from where source stands.
func NewReplay(source File) *Replay {
	r := &Replay{source: source, number: NoFile}
	r.start, _ = unix.Seek(int(source), 0, io.SeekCurrent)
	return r
}

// ReplayInherited returns a Replay for each of this process's inherited files that is an input of the
// command. Their Next changes this process's own descriptors.
func ReplayInherited(files []File, command []string) (replays []*Replay) {
	for _, f := range files {
		// A pipe that comes with both its ends, as make's jobserver does, is no input.
		hasOtherEnd := slices.ContainsFunc(files, func(other File) bool { return !other.isReadOnly() && f.Same(other) })
		named := slices.ContainsFunc(command, func(word string) bool {
			return strings.Contains(word, "/fd/"+strconv.Itoa(int(f)))
		})
		switch {
		case !f.isInherited() || !f.isReadOnly() || hasOtherEnd || f.Same(Stdin):
		case f.kind() == unix.S_IFREG:
			replays = append(replays, NewReplay(f))
		case f.IsPipe() && (peeksAtPipes || named):
			source, err := unix.FcntlInt(uintptr(f), unix.F_DUPFD_CLOEXEC, 0)
			if err == nil {
				replays = append(replays, &Replay{source: File(source), number: f})
			}
		}
	}
	return replays
}

func (f File) isReadOnly() bool {
	flags, err := unix.FcntlInt(uintptr(f), unix.F_GETFL, 0)
	return err == nil && flags&unix.O_ACCMODE == unix.O_RDONLY
}

// Repeatable reports false once a pipe has given more than MaxReplay.
func (r *Replay) Repeatable() bool { return r.taken.size.Load() <= MaxReplay }

// Next returns the input for the next command. The previous one must be over.
func (r *Replay) Next() (File, error) {
	if r.source.kind() == unix.S_IFREG {
		_, err := unix.Seek(int(r.source), r.start, io.SeekStart)
		return r.source, err
	}
	switch {
	case !r.source.IsPipe():
		return r.source, nil
	case !r.stopFeeding():
		return NoFile, errors.New("another process is reading the same pipe")
	case !r.Repeatable():
		return NoFile, errors.New("too much of a pipe has been read to repeat it")
	}
	var err error
	r.feeder, err = startFeeder(r.source, &r.taken)
	switch {
	case err != nil:
		return NoFile, err
	case r.number == NoFile:
		return r.feeder.reader, nil
	}
	return r.number, unix.Dup2(int(r.feeder.reader), int(r.number))
}

func (r *Replay) stopFeeding() (stopped bool) {
	stopped = r.feeder == nil || r.feeder.stop()
	r.feeder = nil
	return stopped
}

// Close ends the feeding of the present command. What no command has read stays in the source, where the
// system can show a pipe's content without taking it.
func (r *Replay) Close() {
	if r.stopFeeding() && r.number != NoFile {
		r.source.Close()
		r.source = NoFile
	}
}

// OpenIdle returns an input that gives nothing, and does not end until held is closed.
func OpenIdle() (input, held File, err error) { return pipe() }
