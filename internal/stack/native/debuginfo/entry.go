package debuginfo

import (
	"github.com/timebox/timebox/internal/stack/remote"
)

// tag is the kind of an entry, and attribute that of one of its fields.
type (
	tag       uint32
	attribute uint32
)

// Those that matter here, named as in sections 7.5.3 and 7.5.4 of DWARF 5.
const (
	tagInlinedSubroutine tag = 0x1d
	tagSubprogram        tag = 0x2e

	attrName           attribute = 0x03
	attrStmtList       attribute = 0x10
	attrLowpc          attribute = 0x11
	attrHighpc         attribute = 0x12
	attrCompDir        attribute = 0x1b
	attrAbstractOrigin attribute = 0x31
	attrSpecification  attribute = 0x47
	attrRanges         attribute = 0x55
	attrCallFile       attribute = 0x58
	attrCallLine       attribute = 0x59
	attrLinkageName    attribute = 0x6e
	attrStrOffsetsBase attribute = 0x72
	attrAddrBase       attribute = 0x73
	attrRnglistsBase   attribute = 0x74
)

// entry has the attributes that matter here of one debugging information entry.
type entry struct {
	tag                               tag
	name, linkageName, origin         value
	low, high, ranges                 value
	callFile, callLine                uint64
	dir, lines                        value
	textBase, addressBase, rangesBase uint64
}

func (e *entry) read(u *unit, c *remote.Cursor) { e.readAs(u.nextShape(c), u, c) }

func (e *entry) readAs(s *shape, u *unit, c *remote.Cursor) {
	const attrOldLinkageName = 0x2007
	*e = entry{}
	if s == nil {
		return
	}
	e.tag = s.tag
	for _, f := range s.fields {
		v := u.readValue(c, f)
		switch f.attribute {
		case attrName:
			e.name = v
		case attrLinkageName, attrOldLinkageName:
			e.linkageName = v
		case attrAbstractOrigin, attrSpecification:
			e.origin = v
		case attrLowpc:
			e.low = v
		case attrHighpc:
			e.high = v
		case attrRanges:
			e.ranges = v
		case attrCallFile:
			e.callFile = v.number
		case attrCallLine:
			e.callLine = v.number
		case attrCompDir:
			e.dir = v
		case attrStmtList:
			e.lines = v
		case attrStrOffsetsBase:
			e.textBase = v.number
		case attrAddrBase:
			e.addressBase = v.number
		case attrRnglistsBase:
			e.rangesBase = v.number
		}
	}
}

// nextShape gives nil for the null entry that ends a list of children.
func (u *unit) nextShape(c *remote.Cursor) *shape {
	code := c.Varint()
	s := u.shapes[code]
	if code != 0 && s == nil {
		c.Fail()
	}
	return s
}

// skip passes over an entry. Most are of a fixed size, which the first of their shape shows.
func (u *unit) skip(s *shape, c *remote.Cursor) {
	if s.size != 0 {
		c.Skip(s.size)
		return
	}
	start := c.Position()
	for _, f := range s.fields {
		u.readValue(c, f)
	}
	if !s.sizeVaries {
		s.size = c.Position() - start
	}
}

// scope is a function, or a call that was inlined into the scope before it.
type scope struct{ offset, callFile, callLine uint64 }

// scopes gives those around each address, outermost first. Every entry is visited, since the code of a
// lambda may be described inside a function that does not hold it.
func (u *unit) scopes(addresses []uint64) (scopes [][]scope, ok bool) {
	const deepest = 64
	scopes = make([][]scope, len(addresses))
	c := u.reader.info.At(u.children)
	var e entry
	for c.Before(u.end) {
		offset := c.Position()
		s := u.nextShape(&c)
		if s == nil {
			continue
		}
		if !s.hasCode || s.tag != tagSubprogram && s.tag != tagInlinedSubroutine {
			u.skip(s, &c)
			continue
		}
		e.readAs(s, u, &c)
		u.eachRange(&e, func(code span) {
			from, to := code.within(addresses)
			for i := from; i < to; i++ {
				if e.tag == tagSubprogram {
					scopes[i] = scopes[i][:0]
				}
				if len(scopes[i]) == deepest {
					c.Fail()
					return
				}
				scopes[i] = append(scopes[i], scope{offset, e.callFile, e.callLine})
			}
		})
	}
	return scopes, !c.Failed()
}

// nameOf follows a scope to the entry that declares its function, and prefers the name that the linker sees.
func (u *unit) nameOf(s scope) string {
	const maxHops = 4
	var name string
	var e entry
	for offset, hop := s.offset, 0; u != nil && hop < maxHops; hop++ {
		c := u.reader.info.At(offset)
		e.read(u, &c)
		if e.linkageName.class != absent {
			return u.text(e.linkageName)
		}
		if name == "" {
			name = u.text(e.name)
		}
		if e.origin.class != reference {
			break
		}
		offset = e.origin.number
		if offset < u.start || offset >= u.end {
			u = u.reader.unitAround(offset)
		}
	}
	return name
}
