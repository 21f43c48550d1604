// Package peek reads parts of a process's memory and of its ELF files, whose bytes may be anything.
// It holds little at a time, and every read fails once its context has ended, so a loop that reads ends too.
package peek

import (
	"context"
	"io"
	"math"
)

const (
	pageSize  = 4096
	keptPages = 256
)

// Pages is a small cache over memory or a file. It does not notice changes, so what may have changed
// is read through a new one.
type Pages struct {
	ctx    context.Context
	source io.ReaderAt
	kept   [keptPages]*page
}

type page struct {
	number uint64
	data   []byte
}

// NewPages reads nothing yet.
func NewPages(ctx context.Context, source io.ReaderAt) *Pages {
	return &Pages{ctx: ctx, source: source}
}

// At returns a cursor that stands at an address.
func (p *Pages) At(address uint64) Cursor { return Cursor{pages: p, next: address} }

// Word returns the 8 bytes at an address, or 0 if they cannot be read.
func (p *Pages) Word(address uint64) uint64 {
	c := p.At(address)
	return c.U64()
}

// U32 returns the 4 bytes at an address, or 0 if they cannot be read.
func (p *Pages) U32(address uint64) uint32 {
	c := p.At(address)
	return c.U32()
}

// Bytes returns size bytes, which must not be changed, or nil if they cannot all be read.
func (p *Pages) Bytes(address uint64, size int) []byte {
	c := p.At(address)
	return c.Bytes(size)
}

// Text returns the NUL-terminated string at an address, or "".
func (p *Pages) Text(address uint64) string {
	c := p.At(address)
	return c.Text()
}

// from returns the bytes from an address to the end of its page.
func (p *Pages) from(address uint64) []byte {
	if p.ctx.Err() != nil || address > math.MaxInt64-pageSize {
		return nil
	}
	number := address / pageSize
	slot := &p.kept[number%keptPages]
	if *slot == nil || (*slot).number != number {
		// The old page is not reused, since a cursor may still hold it.
		data := make([]byte, pageSize)
		n, _ := p.source.ReadAt(data, int64(number*pageSize))
		*slot = &page{number: number, data: data[:n]}
	}
	data := (*slot).data
	return data[min(int(address%pageSize), len(data)):]
}
