package debuginfo

import "math"

// eachRange visits the code that an entry describes.
func (u *unit) eachRange(e *entry, visit func(span)) {
	switch {
	case e.ranges.class == rangesIndex:
		base := u.root.rangesBase
		u.readRanges(base+uint64(u.reader.ranges.U32(base+4*e.ranges.number)), visit)
	case e.ranges.class != absent && u.version == 5:
		u.readRanges(e.ranges.number, visit)
	case e.ranges.class != absent:
		u.readOldRanges(e.ranges.number, visit)
	case e.high.class == constant:
		low := u.address(e.low)
		visit(span{low, low + e.high.number})
	case e.high.class != absent:
		visit(span{u.address(e.low), u.address(e.high)})
	}
}

// origin is what the offsets in a list of ranges are added to.
type origin struct {
	address uint64
	dropped bool
}

func originAt(address uint64) origin { return origin{address, int64(address) <= 1} }

func (o origin) span(low, high uint64) span {
	if o.dropped {
		return span{}
	}
	return span{o.address + low, o.address + high}
}

func (u *unit) readOldRanges(offset uint64, visit func(span)) {
	base := origin{address: u.address(u.root.low)}
	c := u.reader.oldRanges.At(offset)
	for {
		low, high := c.U64(), c.U64()
		switch {
		case low == 0 && high == 0:
			return
		case low == math.MaxUint64:
			base = originAt(high)
		default:
			visit(base.span(low, high))
		}
	}
}

func (u *unit) readRanges(offset uint64, visit func(span)) {
	const (
		baseIndex = iota + 1
		indexPair
		indexAndLength
		offsetPair
		baseAddress
		addressPair
		addressAndLength
	)
	base := origin{address: u.address(u.root.low)}
	c := u.reader.ranges.At(offset)
	for {
		switch c.U8() {
		case baseIndex:
			base = originAt(u.indexedAddress(c.Varint()))
		case baseAddress:
			base = originAt(c.U64())
		case offsetPair:
			visit(base.span(c.Varint(), c.Varint()))
		case indexPair:
			visit(span{u.indexedAddress(c.Varint()), u.indexedAddress(c.Varint())})
		case addressPair:
			visit(span{c.U64(), c.U64()})
		case indexAndLength:
			visit(originAt(u.indexedAddress(c.Varint())).span(0, c.Varint()))
		case addressAndLength:
			visit(originAt(c.U64()).span(0, c.Varint()))
		default:
			return
		}
	}
}
