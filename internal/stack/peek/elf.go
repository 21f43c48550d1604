package peek

import (
	"context"
	"errors"
	"io"
	"slices"
)

// ELF is the headers of a program or library. Package debug/elf would link in debug/dwarf, whose
// initialiser every call of timebox would pay for.
type ELF struct {
	Sections []Section
	// code has the segments that are loaded and executable.
	code []segment
}

// Section is a section's header. Offset and Size are its stretch of the file.
type Section struct {
	Name               string
	Addr, Offset, Size uint64
	// Link is the index of the section that it refers to.
	Link uint32
	// Empty means that it has no bytes in the file.
	Empty, Compressed bool
}

type segment struct{ offset, address, size uint64 }

// Numbers of the ELF format, for 64-bit files.
const (
	// Magic goes on to say 64 bits and little-endian.
	Magic         = "\x7fELF\x02\x01"
	SegmentSize   = 56
	SymbolSize    = 24
	LoadedSegment = 1
	sectionSize   = 64
)

// ReadELF parses the headers of a file for amd64, the one architecture whose stacks can be read.
func ReadELF(ctx context.Context, file io.ReaderAt) (*ELF, error) {
	const amd64, machineAt, tablesAt, countsAt, mostHeaders = 62, 18, 32, 54, 512
	pages := NewPages(ctx, file)
	if string(pages.Bytes(0, len(Magic))) != Magic || uint16(pages.U32(machineAt)) != amd64 {
		return nil, errors.New("not an ELF file for amd64")
	}
	segmentsAt, sectionsAt := pages.Word(tablesAt), pages.Word(tablesAt+8)
	c := pages.At(countsAt)
	segmentBytes, segments, sectionBytes, sections, namesIndex := c.Unsigned(2), c.Unsigned(2), c.Unsigned(2), c.Unsigned(2), c.Unsigned(2)
	if segmentBytes != SegmentSize || sectionBytes != sectionSize || namesIndex >= sections || max(segments, sections) > mostHeaders {
		return nil, errors.New("the ELF headers are missing or too large")
	}
	parsed := &ELF{}
	if !parsed.readSegments(pages.At(segmentsAt), segments) || !parsed.readSections(pages, sectionsAt, sections, namesIndex) {
		return nil, errors.New("the ELF headers are cut short")
	}
	return parsed, nil
}

func (f *ELF) readSegments(c Cursor, count uint64) (ok bool) {
	const executable = 1
	for range count {
		kind, flags, offset, address := c.U32(), c.U32(), c.U64(), c.U64()
		c.Skip(8) // The physical address.
		size := c.U64()
		c.Skip(16) // The size in memory, and the alignment.
		if kind == LoadedSegment && flags&executable != 0 {
			f.code = append(f.code, segment{offset, address, size})
		}
	}
	return !c.Failed()
}

func (f *ELF) readSections(pages *Pages, at, count, namesIndex uint64) (ok bool) {
	const noBits, compressed, offsetAt = 8, 0x800, 24
	names := pages.Word(at + namesIndex*sectionSize + offsetAt)
	c := pages.At(at)
	for range count {
		name, kind, flags := c.U32(), c.U32(), c.U64()
		f.Sections = append(f.Sections, Section{
			Name: pages.Text(names + uint64(name)), Addr: c.U64(), Offset: c.U64(), Size: c.U64(), Link: c.U32(),
			Empty: kind == noBits, Compressed: flags&compressed != 0,
		})
		c.Skip(20) // Its further information, alignment and size of entry.
	}
	return !c.Failed()
}

// Section returns the first with that name, or nil.
func (f *ELF) Section(name string) *Section {
	i := slices.IndexFunc(f.Sections, func(s Section) bool { return s.Name == name })
	if i < 0 {
		return nil
	}
	return &f.Sections[i]
}
