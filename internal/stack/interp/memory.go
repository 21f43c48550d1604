// Package interp holds what the readers of interpreters share: bounded reads of a process's memory,
// its exported symbols, and what they assume of files.
package interp

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
)

// WordSize is the size of a pointer. Only little-endian 64-bit programs are read.
const WordSize = 8

const (
	pageSize = 4096
	maxPages = 16 << 20 / pageSize
)

// ErrGarbled means that memory does not hold what it should. It may just have changed under the reader.
var ErrGarbled = errors.New("memory does not have the expected shape")

// ErrTooLarge means that there is more to read than a look may cost.
var ErrTooLarge = errors.New("too much memory to read")

// Memory reads each page of a process once, and at most 16 MiB in all. After the first failure,
// which Err gives, every read yields zeros, so a chase of pointers ends by itself. Unlike peek.Pages
// it never forgets a page, so that objects which a running program changes are seen in one state.
type Memory struct {
	ctx    context.Context
	source io.ReaderAt
	pages  map[uint64]*[pageSize]byte
	err    error
}

// NewMemory reads from source until the context ends.
func NewMemory(ctx context.Context, source io.ReaderAt) *Memory {
	return &Memory{ctx: ctx, source: source, pages: make(map[uint64]*[pageSize]byte)}
}

// Err is the first failure, or the end of the context.
func (m *Memory) Err() error {
	if m.err == nil {
		m.err = m.ctx.Err()
	}
	return m.err
}

// Expect fails with ErrGarbled unless the condition holds, and reports whether all is still well.
func (m *Memory) Expect(condition bool) bool {
	if !condition && m.err == nil {
		m.err = ErrGarbled
	}
	return m.err == nil
}

// Afford is like Expect, but fails with ErrTooLarge.
func (m *Memory) Afford(condition bool) bool {
	if !condition && m.err == nil {
		m.err = ErrTooLarge
	}
	return m.err == nil
}

// Try makes reads that may meet garbage without spoiling the rest, and reports whether they went well.
func (m *Memory) Try(read func()) bool {
	if m.Err() != nil {
		return false
	}
	read()
	succeeded := m.err == nil
	if errors.Is(m.err, ErrGarbled) {
		m.err = nil
	}
	return succeeded
}

// restOfPage is the bytes from an address to the end of its page, or nil after a failure.
func (m *Memory) restOfPage(address uint64) []byte {
	if !m.Expect(address >= pageSize && address < math.MaxInt64-pageSize) {
		return nil
	}
	start := address &^ (pageSize - 1)
	page := m.pages[start]
	if page == nil {
		if m.Err() != nil || !m.Afford(len(m.pages) < maxPages) {
			return nil
		}
		page = new([pageSize]byte)
		n, _ := m.source.ReadAt(page[:], int64(start))
		if !m.Expect(n == pageSize) {
			return nil
		}
		m.pages[start] = page
	}
	return page[address-start:]
}

func (m *Memory) fill(into []byte, address uint64) {
	for done := 0; done < len(into); {
		rest := m.restOfPage(address + uint64(done))
		if rest == nil {
			clear(into)
			return
		}
		done += copy(into[done:], rest)
	}
}

// Bytes reads size bytes, and fails if that is above the limit.
func (m *Memory) Bytes(address, size, limit uint64) []byte {
	if !m.Expect(size <= limit) {
		return nil
	}
	content := make([]byte, size)
	m.fill(content, address)
	return content
}

// Word reads a pointer or a size.
func (m *Memory) Word(address uint64) uint64 {
	var raw [WordSize]byte
	m.fill(raw[:], address)
	return binary.LittleEndian.Uint64(raw[:])
}

// Uint32 reads four bytes.
func (m *Memory) Uint32(address uint64) uint32 {
	var raw [4]byte
	m.fill(raw[:], address)
	return binary.LittleEndian.Uint32(raw[:])
}

// Int reads a C int.
func (m *Memory) Int(address uint64) int { return int(int32(m.Uint32(address))) }

// Byte reads one byte.
func (m *Memory) Byte(address uint64) byte {
	var raw [1]byte
	m.fill(raw[:], address)
	return raw[0]
}

// CString reads up to a zero byte, or the first limit bytes. It is "" for a null pointer.
func (m *Memory) CString(address uint64, limit int) string {
	var text []byte
	for address != 0 && len(text) < limit {
		rest := m.restOfPage(address + uint64(len(text)))
		if rest == nil {
			return ""
		}
		part, _, ended := bytes.Cut(rest[:min(len(rest), limit-len(text))], []byte{0})
		text = append(text, part...)
		if ended {
			break
		}
	}
	return string(text)
}
