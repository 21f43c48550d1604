package native

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/timebox/timebox/internal/stack/remote"
)

// The standard library has no reader for .eh_frame, and Delve's parses a whole section before it answers.
// This one searches the linker's index, and decodes only the entries of the functions that are on a stack.

// description is a frame description entry of .eh_frame, with what it takes from its common entry.
// Its addresses are those of the file.
type description struct {
	start, end uint64
	codeUnit   uint64
	dataUnit   int64
	// signal marks the frame through which a signal handler returns.
	signal bool
	// common and own are the two lists of instructions, in the order in which they run.
	common, own instructions
}

// instructions is a stretch of the file.
type instructions struct{ start, end uint64 }

type indexEntry struct{ start, offset uint64 }

// describe finds the description of the function that holds an address of the file.
func (o *object) describe(address uint64) (description, bool) {
	frames := o.file.Section(".eh_frame")
	if frames == nil {
		return description{}, false
	}
	count, entry := o.frameTable(frames)
	after := sort.Search(count, func(i int) bool { return entry(i).start > address })
	if after == 0 {
		return description{}, false
	}
	d, ok := o.readDescription(frames, entry(after-1).offset)
	return d, ok && d.start <= address && address < d.end
}

// frameTable gives the descriptions by address, from the linker's table if there is one.
func (o *object) frameTable(frames *remote.Section) (count int, entry func(int) indexEntry) {
	// The version, and the three encodings that all linkers use.
	const usualHeader, headerSize, entrySize = 0x3b031b01, 12, 8
	table := o.file.Section(".eh_frame_hdr")
	if table != nil && o.pages.U32(table.Offset) == usualHeader {
		return int(o.pages.U32(table.Offset + 8)), func(i int) indexEntry {
			c := o.pages.At(table.Offset + headerSize + uint64(i)*entrySize)
			start, at := table.Addr+uint64(int32(c.U32())), table.Addr+uint64(int32(c.U32()))
			return indexEntry{start, at - frames.Addr + frames.Offset}
		}
	}
	if o.index == nil {
		o.index = o.indexFrames(frames)
	}
	return len(o.index), func(i int) indexEntry { return o.index[i] }
}

// indexFrames serves programs that gcc linked statically.
func (o *object) indexFrames(frames *remote.Section) []indexEntry {
	const maxBytes = 4 << 20
	index := []indexEntry{}
	for c := o.pages.At(frames.Offset); c.Before(frames.Offset + min(frames.Size, maxBytes)); {
		offset := c.Position()
		c.Skip(uint64(c.U32()))
		d, ok := o.readDescription(frames, offset)
		if ok {
			index = append(index, indexEntry{d.start, offset})
		}
	}
	slices.SortFunc(index, func(a, b indexEntry) int { return cmp.Compare(a.start, b.start) })
	return index
}

func (o *object) readDescription(frames *remote.Section, offset uint64) (d description, ok bool) {
	const relativeToField = 0x10
	c := o.pages.At(offset)
	length, back := uint64(c.U32()), uint64(c.U32())
	if length == 0 || back == 0 {
		return d, false
	}
	encoding, ok := d.readCommon(o.pages.At(offset+4-back), o.file.Arch.ColumnPC)
	if !ok {
		return d, false
	}
	if encoding&relativeToField != 0 {
		d.start = c.Position() - frames.Offset + frames.Addr
	}
	d.start += readEncoded(&c, encoding)
	d.end = d.start + readEncoded(&c, encoding)
	c.Skip(c.Varint())
	d.own = instructions{c.Position(), offset + 4 + length}
	return d, !c.Failed()
}

// readCommon reads a common information entry, and gives the encoding of addresses under it.
func (d *description) readCommon(c remote.Cursor, columnPC uint64) (encoding uint8, ok bool) {
	length := uint64(c.U32())
	d.common.end = c.Position() + length
	id, version, augmentation := c.U32(), c.U8(), c.Text()
	d.codeUnit, d.dataUnit = c.Varint(), c.SignedVarint()
	returnColumn, extraSize := c.Varint(), c.Varint()
	known := (version == 1 || version == 3) && strings.HasPrefix(augmentation, "z")
	if id != 0 || !known || returnColumn != columnPC {
		return 0, false
	}
	d.common.start = c.Position() + extraSize
	for _, letter := range augmentation[1:] {
		switch letter {
		case 'R':
			encoding = c.U8()
		case 'P':
			readEncoded(&c, c.U8())
		case 'L':
			c.Skip(1)
		case 'S':
			d.signal = true
		case 'B', 'G': // arm64's second key for return addresses, and its tagged stacks.
		default:
			c.Fail()
		}
	}
	return encoding, !c.Failed()
}

func readEncoded(c *remote.Cursor, encoding uint8) uint64 {
	const pointer, unsigned4, unsigned8, signed4, signed8 = 0x0, 0x3, 0x4, 0xb, 0xc
	switch encoding & 0xf {
	case pointer, unsigned8, signed8:
		return c.U64()
	case unsigned4:
		return uint64(c.U32())
	case signed4:
		return uint64(int32(c.U32()))
	}
	c.Fail()
	return 0
}
