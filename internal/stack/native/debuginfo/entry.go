package debuginfo

import (
	"debug/dwarf"

	"github.com/timebox/timebox/internal/stack/peek"
)

// entry has the attributes that matter here of one debugging information entry.
type entry struct {
	tag                               dwarf.Tag
	name, linkageName, origin         value
	low, high, ranges                 value
	callFile, callLine                uint64
	dir, lines                        value
	textBase, addressBase, rangesBase uint64
}

func (e *entry) read(u *unit, c *peek.Cursor) { e.readAs(u.nextShape(c), u, c) }

func (e *entry) readAs(s *shape, u *unit, c *peek.Cursor) {
	const attrOldLinkageName = 0x2007
	*e = entry{}
	if s == nil {
		return
	}
	e.tag = s.tag
	for _, f := range s.fields {
		v := u.readValue(c, f)
		switch f.attribute {
		case dwarf.AttrName:
			e.name = v
		case dwarf.AttrLinkageName, attrOldLinkageName:
			e.linkageName = v
		case dwarf.AttrAbstractOrigin, dwarf.AttrSpecification:
			e.origin = v
		case dwarf.AttrLowpc:
			e.low = v
		case dwarf.AttrHighpc:
			e.high = v
		case dwarf.AttrRanges:
			e.ranges = v
		case dwarf.AttrCallFile:
			e.callFile = v.number
		case dwarf.AttrCallLine:
			e.callLine = v.number
		case dwarf.AttrCompDir:
			e.dir = v
		case dwarf.AttrStmtList:
			e.lines = v
		case dwarf.AttrStrOffsetsBase:
			e.textBase = v.number
		case dwarf.AttrAddrBase:
			e.addressBase = v.number
		case dwarf.AttrRnglistsBase:
			e.rangesBase = v.number
		}
	}
}

// nextShape gives nil for the null entry that ends a list of children.
func (u *unit) nextShape(c *peek.Cursor) *shape {
	code := c.Varint()
	s := u.shapes[code]
	if code != 0 && s == nil {
		c.Fail()
	}
	return s
}

// skip passes over an entry. Most are of a fixed size, which the first of their shape shows.
func (u *unit) skip(s *shape, c *peek.Cursor) {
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
		if !s.hasCode || s.tag != dwarf.TagSubprogram && s.tag != dwarf.TagInlinedSubroutine {
			u.skip(s, &c)
			continue
		}
		e.readAs(s, u, &c)
		u.eachRange(&e, func(code span) {
			from, to := code.within(addresses)
			for i := from; i < to; i++ {
				if e.tag == dwarf.TagSubprogram {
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
	const mostHops = 4
	var name string
	var e entry
	for offset, hop := s.offset, 0; u != nil && hop < mostHops; hop++ {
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
