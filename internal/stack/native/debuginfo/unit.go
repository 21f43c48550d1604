package debuginfo

import (
	"slices"
)

// unit is a compilation unit.
type unit struct {
	reader     *reader
	start, end uint64
	version    uint64
	shapes     map[uint64]*shape
	root       entry
	// children is the offset of the entry after the root.
	children uint64
}

// shape is an abbreviation: what entries of one sort consist of.
type shape struct {
	tag                 tag
	fields              []field
	hasCode, sizeVaries bool
	// size is that of every entry's values, or 0 if it varies or is not known yet.
	size uint64
}

type field struct {
	attribute attribute
	form      form
	constant  uint64
}

// extent says how much of a unit is going to be read.
type extent bool

const (
	rootOnly   extent = false
	allEntries extent = true
)

// listUnits extends starts, and reports whether there is a unit with the given index.
func (r *reader) listUnits(index int) bool {
	const maxUnits = 1 << 17
	for len(r.starts) <= index+1 {
		c := r.info.At(r.starts[len(r.starts)-1])
		end := readLength(&c)
		if c.Failed() || len(r.starts) > maxUnits {
			return false
		}
		r.starts = append(r.starts, end)
	}
	return true
}

// unitAround gives the unit that holds an offset, or nil.
func (r *reader) unitAround(offset uint64) *unit {
	for r.starts[len(r.starts)-1] <= offset {
		if !r.listUnits(len(r.starts) - 1) {
			return nil
		}
	}
	after, _ := slices.BinarySearch(r.starts, offset+1)
	return r.unitAt(r.starts[after-1])
}

func (r *reader) unitAt(start uint64) *unit {
	const maxKept = 16
	if r.units[start] == nil {
		if len(r.units) == maxKept {
			clear(r.units)
		}
		r.units[start] = r.readUnit(start, allEntries)
	}
	return r.units[start]
}

// readUnit gives nil for what is malformed or describes only types.
func (r *reader) readUnit(start uint64, needed extent) *unit {
	const compileUnit, partialUnit, skeletonUnit, splitIDSize = 1, 3, 4, 8
	c := r.info.At(start)
	u := &unit{reader: r, start: start}
	u.end, u.version = readLength(&c), c.Unsigned(2)
	var kind, addressSize uint8
	var shapes uint32
	if u.version == 5 {
		kind, addressSize, shapes = c.U8(), c.U8(), c.U32()
	} else {
		kind, shapes, addressSize = compileUnit, c.U32(), c.U8()
	}
	if kind == skeletonUnit {
		c.Skip(splitIDSize)
	}
	known := u.version >= 2 && u.version <= 5 && (kind == compileUnit || kind == partialUnit || kind == skeletonUnit)
	if !known || addressSize != 8 || c.Failed() {
		return nil
	}
	var lastCode uint64
	if needed == rootOnly {
		ahead := c
		lastCode = ahead.Varint()
	}
	u.shapes = r.readShapes(uint64(shapes), lastCode)
	u.root.read(u, &c)
	u.children = c.Position()
	if c.Failed() {
		return nil
	}
	return u
}

// readShapes reads a table of abbreviations up to lastCode, or to its end if that is 0.
func (r *reader) readShapes(offset, lastCode uint64) map[uint64]*shape {
	const maxFields = 1 << 15
	shapes := map[uint64]*shape{}
	c := r.abbreviations.At(offset)
	for count := 0; count < maxFields && shapes[lastCode] == nil; count++ {
		code := c.Varint()
		if code == 0 {
			break
		}
		s := &shape{tag: tag(c.Varint())}
		c.Skip(1) // Whether it has children, which the order of entries makes needless.
		for ; count < maxFields; count++ {
			f := field{attribute: attribute(c.Varint()), form: form(c.Varint())}
			if f.form == 0 {
				shapes[code] = s
				break
			}
			if f.form == formImplicitConst {
				f.constant = uint64(c.SignedVarint())
			}
			s.fields = append(s.fields, f)
			s.hasCode = s.hasCode || f.attribute == attrHighpc || f.attribute == attrRanges
			s.sizeVaries = s.sizeVaries || f.form.sizeVaries()
		}
	}
	return shapes
}
