package ipc

import (
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/windows"
)

// Source is our end of one stream of a command's output. Finish may be called from any goroutine;
// the other methods belong to one.
//
// A background child may hold the stream open after the command's exit. So a Source is read until it
// is told to finish, and then gives what is there.
type Source struct {
	file   *os.File
	raw    File
	finish sync.Once
	// finishing is set once Read has seen Finish. left is then the most that it may still read.
	finishing bool
	left      int
}

// OutputPipe returns a Source and the end that a command writes to.
func OutputPipe() (*Source, File, error) {
	reader, writer, err := pipe(windows.PIPE_ACCESS_INBOUND, windows.GENERIC_WRITE|windows.FILE_READ_ATTRIBUTES, 0)
	if err != nil {
		return nil, NoFile, err
	}
	return &Source{file: reader.pollable("output"), raw: reader}, writer, nil
}

// ReserveQuota has nothing to reserve.
func ReserveQuota() (release func(), ok bool) { return func() {}, false }

// Enlarge does nothing: a pipe keeps the size that it was made with.
func Enlarge(...File) {}

// OutputTerminal fails: a pseudo console redraws what a program writes, and merges its two streams.
func OutputTerminal() (*Source, File, error) { return nil, NoFile, errors.ErrUnsupported }

// Read ends with io.EOF or, after Finish, perhaps with ErrHeldOpen.
func (s *Source) Read(p []byte) (int, error) {
	for {
		if s.finishing {
			waiting, err := s.raw.peek()
			if err != nil {
				return 0, io.EOF
			} else if waiting == 0 || s.left < 0 {
				return 0, ErrHeldOpen
			}
		}
		n, err := s.file.Read(p)
		switch {
		case n > 0:
			s.left -= n
			return n, nil
		case errors.Is(err, os.ErrDeadlineExceeded):
			// No more than the pipe holds by now, since a leftover process may write for ever.
			waiting, _ := s.raw.peek()
			s.finishing, s.left = true, max(waiting, pipeCapacity)
			_ = s.file.SetReadDeadline(time.Time{})
		case !errors.Is(err, io.EOF) || !s.raw.hasWriter():
			return 0, io.EOF
		}
	}
}

// Finish makes Read stop waiting for more.
func (s *Source) Finish() {
	s.finish.Do(func() { _ = s.file.SetReadDeadline(time.Unix(1, 0)) })
}

// Widen does nothing: a pipe keeps the size that it was made with.
func (*Source) Widen(int) {}

// Discard drops all further output, until the last writer has gone. It follows ErrHeldOpen.
func (s *Source) Discard() {
	for err := error(nil); err == nil && s.raw.hasWriter(); {
		_, err = io.Copy(io.Discard, s.file)
	}
}

// Close fails the command's next write.
func (s *Source) Close() { _ = s.file.Close() }
