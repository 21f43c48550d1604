//go:build unix

package ipc

import (
	"errors"
	"io"
	"os"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// Source is our end of one stream of a command's output. Finish may be called from any goroutine;
// the other methods belong to one.
//
// The command's exit and the end of its stream are separate events, since a background child may
// hold the stream open. So a Source is read until it is told to finish, and then gives what is there.
type Source struct {
	file    *os.File
	raw     File
	reader  io.Reader
	release func()
	// finishing is set once Read has seen Finish. left is then the most that it may still read.
	finishing bool
	left      int
}

func newSource(raw File) *Source {
	file := raw.pollable("output")
	return &Source{file: file, raw: raw, reader: file, release: func() {}}
}

// OutputPipe returns a Source and the end that a command writes to.
func OutputPipe() (*Source, File, error) {
	reader, writer, err := pipe()
	if err != nil {
		return nil, NoFile, err
	}
	return newSource(reader), writer, nil
}

// OutputTerminal is like OutputPipe, but the command's end is a terminal that changes no byte.
func OutputTerminal() (*Source, File, error) {
	ours, theirs, err := pty.Open()
	if err != nil {
		return nil, NoFile, err
	}
	defer ours.Close()
	defer theirs.Close()
	if _, err := term.MakeRaw(int(theirs.Fd())); err != nil {
		return nil, NoFile, err
	}
	if err := pty.Setsize(theirs, &pty.Winsize{Rows: 50, Cols: TerminalColumns}); err != nil {
		return nil, NoFile, err
	}
	reader, err := unix.FcntlInt(ours.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, NoFile, err
	}
	writer, err := unix.FcntlInt(theirs.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		File(reader).Close()
		return nil, NoFile, err
	}
	return newSource(File(reader)), File(writer), nil
}

// Read ends with io.EOF or, after Finish, perhaps with ErrHeldOpen.
func (s *Source) Read(p []byte) (int, error) {
	if !s.finishing {
		n, err := s.reader.Read(p)
		if n > 0 {
			return n, nil
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return 0, io.EOF
		}
		// No more than the pipe can have held, since a leftover process may write for ever.
		s.finishing, s.left = true, max(pipeSize(s.raw), 128<<10)
	}
	for s.left >= 0 {
		n, err := unix.Read(int(s.raw), p)
		switch {
		case n > 0:
			s.left -= n
			return n, nil
		case errors.Is(err, unix.EAGAIN):
			return 0, ErrHeldOpen
		case !errors.Is(err, unix.EINTR):
			return 0, io.EOF
		}
	}
	return 0, ErrHeldOpen
}

// Finish makes Read stop waiting for more.
func (s *Source) Finish() { _ = s.file.SetReadDeadline(time.Unix(1, 0)) }

// Widen prepares for a flood that is read so many bytes at a time.
func (s *Source) Widen(readSize int) { s.reader, s.release = newRelay(s.file, s.raw, readSize) }

// Discard drops all further output, until the last writer has gone.
func (s *Source) Discard() {
	for err := os.ErrDeadlineExceeded; errors.Is(err, os.ErrDeadlineExceeded); { // Finish may come late.
		_ = s.file.SetReadDeadline(time.Time{})
		_, err = io.Copy(io.Discard, s.file)
	}
}

// Close fails the command's next write.
func (s *Source) Close() {
	s.release()
	_ = s.file.Close()
}
