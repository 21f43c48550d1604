package jobstore

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/timebox/timebox/internal/capture"
	"github.com/timebox/timebox/internal/sys/ipc"
)

// segment is an open file of a series.
type segment struct {
	file       *os.File
	start, end int64
}

// Reader reads a record's output as it stood when the Reader was opened.
type Reader struct {
	streams [2][]segment
	order   []segment
	buffer  []byte
	// End is where the output ends.
	End Position
}

// Sink takes what a Reader reads.
type Sink struct {
	// Text must not keep raw.
	Text func(stream int, raw []byte)
	// Gap stands for bytes that were not kept.
	Gap func(stream int, size int64)
}

// OpenReader returns a Reader, which must be closed.
func (r *Record) OpenReader() *Reader {
	reader := &Reader{}
	for i, name := range streamNames {
		reader.streams[i] = r.openSeries(name)
		if len(reader.streams[i]) > 0 {
			reader.End[i] = reader.streams[i][len(reader.streams[i])-1].end
		}
	}
	// Opened last, so that it covers all of the above.
	reader.order = r.openSeries(orderName)
	return reader
}

func (r *Record) openSeries(name string) []segment {
	entries, _ := os.ReadDir(r.Path)
	var segments []segment
	for _, entry := range entries {
		suffix, ok := strings.CutPrefix(entry.Name(), name+".")
		start, err := strconv.ParseInt(suffix, 10, 64)
		if !ok || err != nil {
			continue
		}
		file, err := ipc.OpenRegular(r.path(entry.Name()), os.O_RDONLY, 0)
		if err == nil {
			size, _ := file.Seek(0, io.SeekEnd)
			segments = append(segments, segment{file, start, start + size})
		}
	}
	slices.SortFunc(segments, func(a, b segment) int { return cmp.Compare(a.start, b.start) })
	return segments
}

// Close releases the files.
func (r *Reader) Close() {
	for _, s := range slices.Concat(r.streams[0], r.streams[1], r.order) {
		_ = s.file.Close()
	}
}

// Settle moves End back before a character or escape sequence that is only half written or,
// with wholeLines, before a line that is.
func (r *Reader) Settle(wholeLines bool) {
	const longest = 4096
	for stream := range r.End {
		var last []byte
		r.Stream(stream, max(0, r.End[stream]-longest), r.End[stream], Sink{
			Text: func(_ int, raw []byte) { last = append(last, raw...) },
			Gap:  func(int, int64) { last = nil },
		})
		unfinished := len(last) - bytes.LastIndexByte(last, '\n') - 1
		if !wholeLines || unfinished == longest {
			unfinished = capture.Unsettled(last)
		}
		r.End[stream] -= int64(unfinished)
	}
}

// Gap returns where the unbroken start of a stream ends, and where its unbroken end starts. Both are
// the same if all of it was kept.
func (r *Reader) Gap(stream int) (headEnd, tailStart int64) {
	end, broken := int64(0), false
	for _, s := range r.streams[stream] {
		if s.start > end && !broken {
			headEnd, broken = end, true
		}
		if s.start > end {
			tailStart = s.start
		}
		end = s.end
	}
	return headEnd, tailStart
}

// Missing counts the bytes of both streams that were not kept.
func (r *Reader) Missing() int64 {
	missing := r.End[0] + r.End[1]
	for _, s := range slices.Concat(r.streams[0], r.streams[1]) {
		missing -= s.end - s.start
	}
	return missing
}

// Stream reads part of one stream.
func (r *Reader) Stream(stream int, from, to int64, sink Sink) {
	if r.buffer == nil && from < to {
		r.buffer = make([]byte, 128<<10)
	}
	for _, s := range r.streams[stream] {
		if gapEnd := min(s.start, to); from < gapEnd {
			sink.Gap(stream, gapEnd-from)
			from = gapEnd
		}
		for end := min(s.end, to); from < end; {
			n, _ := s.file.ReadAt(r.buffer[:min(int64(len(r.buffer)), end-from)], from-s.start)
			if n == 0 {
				break
			}
			sink.Text(stream, r.buffer[:n])
			from += int64(n)
		}
	}
}

// Combined reads both streams from a position to End, in order of arrival.
func (r *Reader) Combined(from Position, sink Sink) {
	advance := func(to Position) {
		for stream := range from {
			if end := min(to[stream], r.End[stream]); end > from[stream] {
				r.Stream(stream, from[stream], end, sink)
				from[stream] = end
			}
		}
	}
	for _, s := range r.order {
		entries := bufio.NewReader(io.NewSectionReader(s.file, 0, s.end-s.start))
		var entry [orderEntry]byte
		for {
			if _, err := io.ReadFull(entries, entry[:]); err != nil {
				break
			}
			advance(Position{int64(binary.LittleEndian.Uint64(entry[:])), int64(binary.LittleEndian.Uint64(entry[8:]))})
		}
	}
	advance(r.End)
}
