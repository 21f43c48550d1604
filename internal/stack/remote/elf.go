package remote

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sort"

	"github.com/timebox/timebox/internal/sys/arch"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// ELF is the headers of a program or library. Package debug/elf cannot serve, since the same parser must
// read an image in memory, which lacks the section headers that it requires.
type ELF struct {
	Arch     *arch.Arch
	Sections []Section
	segments []segment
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

type segment struct {
	kind, flags           uint32
	offset, address, size uint64
}

// Numbers of the ELF format, for 64-bit files.
const (
	SymbolSize                    = 24
	loadedSegment, dynamicSegment = 1, 2
	sectionSize, maxHeaders       = 64, 512
)

// ReadELF parses the headers of a file. It fails for a processor whose machine code cannot be read.
func ReadELF(ctx context.Context, file io.ReaderAt) (*ELF, error) {
	const machineAt = 18
	m := NewCache(ctx, file)
	f := &ELF{Arch: arch.ForMachine(uint16(m.U32(machineAt))), segments: readSegments(m, 0)}
	if f.Arch == nil || f.segments == nil {
		return nil, errors.New("not an ELF file for a known processor")
	}
	f.Sections = readSections(m)
	if f.Sections == nil {
		return nil, errors.New("the ELF sections are missing, cut short or too many")
	}
	return f, nil
}

// readSegments parses the program headers of the ELF image that starts at base, or returns nil.
func readSegments(m *Memory, base uint64) (segments []segment) {
	// The magic number goes on to say 64 bits and little-endian.
	const magic, tableAt, entrySizeAt, segmentSize = "\x7fELF\x02\x01", 32, 54, 56
	c := m.At(base + entrySizeAt)
	entrySize, count := c.Unsigned(2), c.Unsigned(2)
	if string(m.Bytes(base, len(magic))) != magic || entrySize != segmentSize || count > maxHeaders {
		return nil
	}
	c = m.At(base + m.Word(base+tableAt))
	for range count {
		s := segment{kind: c.U32(), flags: c.U32(), offset: c.U64(), address: c.U64()}
		c.Skip(8) // The physical address.
		s.size = c.U64()
		c.Skip(16) // The size in memory, and the alignment.
		segments = append(segments, s)
	}
	if c.Failed() {
		return nil
	}
	return segments
}

func readSections(m *Memory) (sections []Section) {
	const tableAt, entrySizeAt, offsetAt, noBits, compressed = 40, 58, 24, 8, 0x800
	c := m.At(entrySizeAt)
	entrySize, count, namesIndex := c.Unsigned(2), c.Unsigned(2), c.Unsigned(2)
	if entrySize != sectionSize || namesIndex >= count || count > maxHeaders {
		return nil
	}
	c = m.At(m.Word(tableAt))
	names := m.Word(c.Position() + namesIndex*sectionSize + offsetAt)
	for range count {
		name, kind, flags := c.U32(), c.U32(), c.U64()
		sections = append(sections, Section{
			Name: m.Text(names + uint64(name)), Addr: c.U64(), Offset: c.U64(), Size: c.U64(), Link: c.U32(),
			Empty: kind == noBits, Compressed: flags&compressed != 0,
		})
		c.Skip(20) // Its further information, alignment and size of entry.
	}
	if c.Failed() {
		return nil
	}
	return sections
}

// Section returns the first with that name, or nil.
func (f *ELF) Section(name string) *Section {
	i := slices.IndexFunc(f.Sections, func(s Section) bool { return s.Name == name })
	if i < 0 {
		return nil
	}
	return &f.Sections[i]
}

// Bias is what to add to an address in the file to get the one in memory, given a mapping of its code.
func (f *ELF) Bias(code *inspect.Mapping) (bias uint64, ok bool) {
	const executable = 1
	for _, s := range f.segments {
		overlaps := s.offset < code.Offset+(code.End-code.Start) && code.Offset < s.offset+s.size
		if s.kind == loadedSegment && s.flags&executable != 0 && overlaps {
			return (code.Start - code.Offset) - (s.address - s.offset), true
		}
	}
	return 0, false
}

// MappingAt returns the mapping that holds an address, or nil.
func MappingAt(mappings []inspect.Mapping, address uint64) *inspect.Mapping {
	i := sort.Search(len(mappings), func(i int) bool { return mappings[i].End > address })
	if i == len(mappings) || mappings[i].Start > address {
		return nil
	}
	return &mappings[i]
}

// Symbol is an entry of a symbol table. Name is an offset into that table's strings.
type Symbol struct {
	Name, Value, Size uint64
	Function, Defined bool
}

// Symbol reads an entry of a symbol table.
func (c *Cursor) Symbol() Symbol {
	const typeMask, function = 0xf, 2
	raw, order := c.Bytes(SymbolSize), binary.LittleEndian
	if raw == nil {
		return Symbol{}
	}
	return Symbol{
		Name: uint64(order.Uint32(raw)), Value: order.Uint64(raw[8:]), Size: order.Uint64(raw[16:]),
		Function: raw[4]&typeMask == function, Defined: order.Uint16(raw[6:]) != 0,
	}
}
