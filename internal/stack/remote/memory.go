// Package remote reads another process's memory and its ELF files. Their bytes may be anything, so every
// read is bounded. All reads fail once the context has ended, which also ends any loop that reads.
package remote

import (
	"context"
	"errors"
	"io"
	"math"
)

// WordSize is the size of a pointer. Only little-endian 64-bit programs are read.
const WordSize = 8

const (
	pageSize         = 4096
	maxCachedPages   = 256
	maxSnapshotPages = 16 << 20 / pageSize
)

// ErrGarbled means that memory does not hold what it should. It may just have changed under the reader.
var ErrGarbled = errors.New("memory does not have the expected shape")

// ErrTooLarge means that there is more to read than a reader's budget allows.
var ErrTooLarge = errors.New("too much memory to read")

// Memory reads an address space or a file, a page at a time. A read that fails gives zeros. It does not
// notice changes to a page that it holds, so what may have changed is read through a new Memory.
type Memory struct {
	ctx    context.Context
	source io.ReaderAt
	pages  map[uint64]page
	// keepsAll means that no page makes room for another, and strict that a read which fails is an error.
	keepsAll, strict bool
	err              error
}

type page struct {
	number uint64
	data   []byte
}

// NewCache returns a Memory for searches and large tables. It holds at most 1 MiB, and a read that fails
// does not affect the next.
func NewCache(ctx context.Context, source io.ReaderAt) *Memory {
	return &Memory{ctx: ctx, source: source, pages: map[uint64]page{}}
}

// NewSnapshot returns a Memory for objects that a running program changes. It reads each page once, and
// at most 16 MiB in all. After the first failure, which Err reports, every read fails, so a chase of
// pointers ends by itself.
func NewSnapshot(ctx context.Context, source io.ReaderAt) *Memory {
	return &Memory{ctx: ctx, source: source, pages: map[uint64]page{}, keepsAll: true, strict: true}
}

// NewHeap is like NewSnapshot for memory in which a pointer to nowhere is usual. A read that fails does not affect the
// next.
func NewHeap(ctx context.Context, source io.ReaderAt) *Memory {
	return &Memory{ctx: ctx, source: source, pages: map[uint64]page{}, keepsAll: true}
}

// Err is the first failure, or the end of the context.
func (m *Memory) Err() error {
	if m.err == nil {
		m.err = m.ctx.Err()
	}
	return m.err
}

// Expect fails with ErrGarbled unless the condition holds, and reports whether nothing has failed so far.
func (m *Memory) Expect(condition bool) bool { return m.require(condition, ErrGarbled) }

// Afford is like Expect, but fails with ErrTooLarge.
func (m *Memory) Afford(condition bool) bool { return m.require(condition, ErrTooLarge) }

func (m *Memory) require(condition bool, failure error) bool {
	if !condition && m.err == nil {
		m.err = failure
	}
	return m.err == nil
}

// Try makes reads that may meet garbage, and reports whether they succeeded. An ErrGarbled among them
// does not fail later reads.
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

// At returns a cursor that stands at an address.
func (m *Memory) At(address uint64) Cursor { return Cursor{memory: m, next: address} }

// Word reads a pointer or a size.
func (m *Memory) Word(address uint64) uint64 { return m.unsigned(address, WordSize) }

// U32 reads four bytes.
func (m *Memory) U32(address uint64) uint32 { return uint32(m.unsigned(address, 4)) }

// Int reads a C int.
func (m *Memory) Int(address uint64) int { return int(int32(m.U32(address))) }

// Byte reads one byte.
func (m *Memory) Byte(address uint64) byte { return byte(m.unsigned(address, 1)) }

func (m *Memory) unsigned(address uint64, size int) uint64 {
	c := m.At(address)
	return c.Unsigned(size)
}

// Bytes returns size bytes, which must not be changed, or nil if they cannot all be read.
func (m *Memory) Bytes(address uint64, size int) []byte {
	c := m.At(address)
	return c.Bytes(size)
}

// Text returns the whole NUL-terminated string at an address, or "".
func (m *Memory) Text(address uint64) string {
	c := m.At(address)
	return c.Text()
}

// CString is like Text for a C pointer, which may be null. It cuts a long string to limit bytes.
func (m *Memory) CString(pointer uint64, limit int) string {
	if pointer == 0 {
		return ""
	}
	c := m.At(pointer)
	text, _ := c.textUpTo(limit)
	return text
}

// restOfPage returns the bytes from an address to the end of its page, or none if they cannot be read.
func (m *Memory) restOfPage(address uint64) []byte {
	if m.Err() != nil {
		return nil
	}
	data := m.page(address / pageSize)
	rest := data[min(int(address%pageSize), len(data)):]
	m.Expect(len(rest) > 0 || !m.strict)
	return rest
}

func (m *Memory) page(number uint64) []byte {
	slot := number
	if !m.keepsAll {
		slot %= maxCachedPages
	}
	held, found := m.pages[slot]
	if found && held.number == number {
		return held.data
	}
	if number >= math.MaxInt64/pageSize || !m.Afford(len(m.pages) < maxSnapshotPages) {
		return nil
	}
	// The slot's old buffer is not reused, since a cursor may still hold it.
	data := make([]byte, pageSize)
	n, _ := m.source.ReadAt(data, int64(number*pageSize))
	m.pages[slot] = page{number, data[:n]}
	return data[:n]
}
