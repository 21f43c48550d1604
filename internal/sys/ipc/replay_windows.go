package ipc

import (
	"errors"
	"io"
	"os"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/windows"
)

// MaxReplay is how much of a pipe a Replay keeps.
const MaxReplay = 64 << 20

// Replay gives several commands in turn the same input. A file is rewound for each, and what is taken
// from a pipe is kept in memory. A console or another device is shared as it is.
type Replay struct {
	source File
	start  int64
	size   atomic.Int64
	// These belong to the feeder while that runs. reading delivers the read of the pipe that is under way,
	// if there is one. It may outlast a command, and then serves the next.
	taken   [][]byte
	reading chan []byte
	// endFeeding is set while a command is being fed, and returns once that has stopped.
	endFeeding func()
}

// NewReplay starts from where source stands.
func NewReplay(source File) *Replay {
	r := &Replay{source: source}
	if source.kind() == windows.FILE_TYPE_DISK {
		r.start, _ = windows.Seek(source.Handle(), 0, io.SeekCurrent)
	}
	return r
}

// ReplayInherited returns none: a command inherits only its standard files.
func ReplayInherited([]File, []string) []*Replay { return nil }

// Repeatable reports false once a pipe has given more than MaxReplay.
func (r *Replay) Repeatable() bool { return r.size.Load() <= MaxReplay }

// Next returns the input for the next command. The previous one must be over.
func (r *Replay) Next() (File, error) {
	r.stopFeeding()
	switch {
	case r.source.kind() == windows.FILE_TYPE_DISK:
		_, err := windows.Seek(r.source.Handle(), r.start, io.SeekStart)
		return r.source, err
	case !r.source.IsPipe():
		return r.source, nil
	case !r.Repeatable():
		return NoFile, errors.New("too much of stdin has been read to repeat it")
	}
	reader, ours, err := inputPipe()
	if err != nil {
		return NoFile, err
	}
	writer, stop, fed := ours.pollable("stdin"), make(chan struct{}), make(chan struct{})
	go func() {
		r.feed(writer, stop)
		_ = writer.Close()
		close(fed)
	}()
	r.endFeeding = func() {
		close(stop)
		_ = writer.Close()
		<-fed
		reader.Close()
	}
	return reader, nil
}

func (r *Replay) feed(writer *os.File, stop <-chan struct{}) {
	var err error
	for next := 0; err == nil; next++ {
		var chunk []byte
		if next < len(r.taken) {
			chunk = r.taken[next]
		} else {
			chunk = r.take(stop)
		}
		if len(chunk) == 0 {
			return
		}
		_, err = writer.Write(chunk)
	}
}

// take returns the pipe's next bytes and keeps them, or returns none at its end or at stop.
func (r *Replay) take(stop <-chan struct{}) []byte {
	if r.reading == nil {
		r.reading = make(chan []byte, 1)
		go func(read chan<- []byte) {
			buffer := make([]byte, 64<<10)
			n, _ := r.source.Read(buffer)
			read <- slices.Clone(buffer[:n])
		}(r.reading)
	}
	select {
	case <-stop:
		return nil
	case chunk := <-r.reading:
		r.reading, r.taken = nil, append(r.taken, chunk)
		r.size.Add(int64(len(chunk)))
		if !r.Repeatable() {
			r.taken = nil
		}
		return chunk
	}
}

func (r *Replay) stopFeeding() {
	if r.endFeeding != nil {
		r.endFeeding()
		r.endFeeding = nil
	}
}

// Close ends the feeding of the present command, and the reading of the source, which it leaves open.
func (r *Replay) Close() {
	r.stopFeeding()
	if r.reading != nil {
		_ = windows.CancelIoEx(r.source.Handle(), nil)
		r.reading = nil
	}
}
