package jobstore

import (
	"cmp"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/timebox/timebox/internal/excerpt"
	"github.com/timebox/timebox/internal/sys/ipc"
)

const (
	streamHead = 8 << 20
	orderHead  = 4 << 20
	// tailSegment is the size of each later segment. The last two are kept.
	tailSegment = 1 << 20
	// heldTail is how much of a foreground stream's end is kept.
	heldTail = 256 << 10
	// orderEntry is the size of one entry in the order log: the lengths of both streams.
	orderEntry = 16
)

const orderName = "order"

var streamNames = [2]string{"stdout", "stderr"}

// Position is a place in both streams.
type Position [2]int64

// Log saves the raw output of a run within a bounded size. It is safe for concurrent use.
// A failed write loses those bytes and nothing else.
type Log struct {
	mu         sync.Mutex
	streams    [2]series
	order      series
	lastStream int
	closed     bool
}

// newLog with holdTail keeps what follows the head in memory until Close, which spares the disk
// a flood that nobody will read meanwhile.
func newLog(dir string, holdTail bool) *Log {
	l := &Log{order: series{prefix: filepath.Join(dir, orderName), head: orderHead}}
	for i, name := range streamNames {
		l.streams[i] = series{prefix: filepath.Join(dir, name), head: streamHead}
		if holdTail {
			l.streams[i].held = &excerpt.Tail{Limit: heldTail}
		}
	}
	return l
}

// Write appends to a stream.
func (l *Log) Write(stream int, raw []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return
	}
	if stream != l.lastStream {
		entry := binary.LittleEndian.AppendUint64(nil, uint64(l.streams[0].size))
		l.order.write(binary.LittleEndian.AppendUint64(entry, uint64(l.streams[1].size)))
		l.lastStream = stream
	}
	l.streams[stream].write(raw)
}

// missing counts the bytes that a log which holds its tail has dropped or failed to write so far.
func (l *Log) missing() (size int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range l.streams {
		size += s.lost + max(0, s.size-s.head-int64(len(s.held.Bytes())))
	}
	return size
}

// Close returns how many bytes could not be written, and why.
func (l *Log) Close() (lost int64, cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	for _, s := range []*series{&l.streams[0], &l.streams[1], &l.order} {
		s.close()
	}
	return l.streams[0].lost + l.streams[1].lost, cmp.Or(l.streams[0].cause, l.streams[1].cause)
}

// series is a byte stream stored as files named PREFIX.OFFSET: a head, and the latest segments.
type series struct {
	prefix string
	head   int64
	held   *excerpt.Tail
	size   int64

	file *os.File
	// start is the open file's offset in the stream, and filled its length.
	start, filled int64
	// later are the offsets of the files after the head, oldest first.
	later []int64
	lost  int64
	cause error
}

func (s *series) name(offset int64) string { return s.prefix + "." + strconv.FormatInt(offset, 10) }

func (s *series) write(raw []byte) {
	for len(raw) > 0 {
		if s.held != nil && s.size >= s.head {
			s.held.Add(raw)
			s.size += int64(len(raw))
			return
		}
		room := tailSegment - s.size%tailSegment
		part := raw[:min(int64(len(raw)), room)]
		s.store(part)
		raw = raw[len(part):]
	}
}

// store writes bytes that do not cross a segment boundary.
func (s *series) store(part []byte) {
	var err error
	if s.file == nil || s.size >= s.head && s.size%tailSegment == 0 {
		err = s.begin()
	}
	n := 0
	if err == nil {
		n, err = s.file.Write(part)
	}
	s.filled, s.size = s.filled+int64(n), s.size+int64(len(part))
	if err != nil {
		s.lost, s.cause = s.lost+int64(len(part)-n), cmp.Or(errors.Unwrap(err), err)
		// An empty file at the new offset tells readers of the gap, and takes no block.
		_ = s.begin()
	}
}

// begin starts a file at the present offset, and removes files that are no longer needed.
func (s *series) begin() (err error) {
	if s.file != nil {
		_ = s.file.Close()
		if s.filled == 0 {
			_ = os.Remove(s.name(s.start))
			s.later = s.later[:max(0, len(s.later)-1)]
		}
	}
	s.start, s.filled = s.size, 0
	s.file, err = ipc.OpenRegular(s.name(s.start), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, fileMode)
	if err == nil && s.start > 0 {
		s.later = append(s.later, s.start)
	}
	// Only failed writes make more than two, and then the latest that holds anything must stay.
	for len(s.later) > 32 || len(s.later) > 2 && s.later[0] >= s.head && s.size-s.later[1] >= tailSegment {
		_ = os.Remove(s.name(s.later[0]))
		s.later = s.later[1:]
	}
	return err
}

func (s *series) close() {
	if held := s.held; held != nil && len(held.Bytes()) > 0 {
		s.held, s.size = nil, s.size-int64(len(held.Bytes()))
		_ = s.begin()
		s.write(held.Bytes())
	}
	if s.file != nil {
		_ = s.file.Close()
		s.file = nil
	}
}
