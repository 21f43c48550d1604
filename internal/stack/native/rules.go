package native

import (
	"github.com/timebox/timebox/internal/stack/remote"
	"github.com/timebox/timebox/internal/sys/arch"
)

// column is a value that unwinding follows: a register, or the canonical frame address (CFA).
type column uint8

const (
	otherColumn column = iota
	columnFP
	columnSP
	columnPC
	columnCFA
)

// rule says how to get a value of the caller.
type rule struct {
	kind   ruleKind
	base   column
	offset int64
}

type ruleKind uint8

const (
	unchanged ruleKind = iota
	// undefined, for the return address, marks a thread's outermost frame.
	undefined
	unsupported
	// sum is base plus offset, and stored is the word at that address.
	sum
	stored
)

// rules is a row of the call frame table.
type rules struct {
	cfa, fp, pc rule
	// saved is how far below the CFA the lowest saved register lies.
	saved int64
}

// rulesAt runs a description's instructions up to an address. framed is where the function began to
// use its frame pointer, if it did.
func (o *object) rulesAt(d *description, address uint64) (found rules, framed uint64, ok bool) {
	const maxBytes = 64 << 10
	m := machine{description: d, arch: o.file.Arch, location: d.start}
	for _, list := range []instructions{d.common, d.own} {
		m.initial = m.rules
		c := o.pages.At(list.start)
		for c.Before(list.end) && m.location <= address {
			m.step(&c)
			if framed == 0 && m.rules.cfa.base == columnFP {
				framed = m.location
			}
			if c.Position()-list.start > maxBytes {
				c.Fail()
			}
		}
		if c.Failed() {
			return rules{}, 0, false
		}
	}
	return m.rules, framed, true
}

type machine struct {
	*description
	arch           *arch.Arch
	location       uint64
	rules, initial rules
	remembered     []rules
}

// The call frame instructions. The last three carry an operand in their low six bits.
const (
	opNop = iota
	_
	opAdvance1
	opAdvance2
	opAdvance4
	opOffsetExtended
	opRestoreExtended
	opUndefined
	opSameValue
	opRegister
	opRemember
	opRestoreState
	opDefineCFA
	opDefineCFARegister
	opDefineCFAOffset
	opDefineCFAExpression
	opExpression
	opOffsetSigned
	opDefineCFASigned
	opDefineCFAOffsetSigned

	// opToggleSigned says that arm64 has signed the return address, or has checked it.
	opToggleSigned  = 0x2d
	opArgumentsSize = 0x2e
	opAdvance       = 0x40
	opOffset        = 0x80
	opRestore       = 0xc0
)

func (m *machine) step(c *remote.Cursor) {
	const deepest = 16
	op := c.U8()
	operand := uint64(op & 0x3f)
	if op >= opAdvance {
		op &= 0xc0
	}
	switch op {
	case opNop, opToggleSigned:
	case opAdvance:
		m.location += operand * m.codeUnit
	case opAdvance1, opAdvance2, opAdvance4:
		m.location += c.Unsigned(1<<(op-opAdvance1)) * m.codeUnit
	case opOffset:
		m.save(operand, int64(c.Varint()))
	case opOffsetExtended:
		m.save(c.Varint(), int64(c.Varint()))
	case opOffsetSigned:
		m.save(c.Varint(), c.SignedVarint())
	case opRestore:
		m.restore(operand)
	case opRestoreExtended:
		m.restore(c.Varint())
	case opUndefined:
		m.set(c.Varint(), rule{kind: undefined})
	case opSameValue:
		m.set(c.Varint(), rule{kind: unchanged})
	case opRegister:
		m.set(c.Varint(), rule{kind: sum, base: m.column(c.Varint())})
	case opExpression:
		m.set(c.Varint(), m.readExpression(c).loaded())
	case opRemember:
		m.remembered = append(m.remembered, m.rules)
		if len(m.remembered) > deepest {
			c.Fail()
		}
	case opRestoreState:
		last := len(m.remembered) - 1
		if last < 0 {
			c.Fail()
			return
		}
		m.rules, m.remembered = m.remembered[last], m.remembered[:last]
	case opDefineCFA:
		m.rules.cfa = rule{sum, m.column(c.Varint()), int64(c.Varint())}
	case opDefineCFASigned:
		m.rules.cfa = rule{sum, m.column(c.Varint()), c.SignedVarint() * m.dataUnit}
	case opDefineCFARegister:
		m.rules.cfa.base = m.column(c.Varint())
	case opDefineCFAOffset:
		m.rules.cfa.offset = int64(c.Varint())
	case opDefineCFAOffsetSigned:
		m.rules.cfa.offset = c.SignedVarint() * m.dataUnit
	case opDefineCFAExpression:
		m.rules.cfa = m.readExpression(c)
	case opArgumentsSize:
		c.Varint()
	default:
		c.Fail()
	}
}

func (m *machine) column(register uint64) column {
	switch register {
	case m.arch.ColumnFP:
		return columnFP
	case m.arch.ColumnSP:
		return columnSP
	case m.arch.ColumnPC:
		return columnPC
	}
	return otherColumn
}

func (m *machine) save(register uint64, units int64) {
	offset := units * m.dataUnit
	m.rules.saved = max(m.rules.saved, -offset)
	m.set(register, rule{stored, columnCFA, offset})
}

func (m *machine) restore(register uint64) {
	switch m.column(register) {
	case columnFP:
		m.rules.fp = m.initial.fp
	case columnPC:
		m.rules.pc = m.initial.pc
	}
}

func (m *machine) set(register uint64, to rule) {
	switch m.column(register) {
	case columnFP:
		m.rules.fp = to
	case columnPC:
		m.rules.pc = to
	}
}

func (r rule) loaded() rule {
	if r.kind != sum {
		return rule{kind: unsupported}
	}
	return rule{stored, r.base, r.offset}
}

// readExpression knows a register plus an offset, and the word at that address. Signal frames and
// realigned stacks need no more.
func (m *machine) readExpression(c *remote.Cursor) rule {
	const firstRegister, lastRegister, dereference = 0x70, 0x8f, 0x06
	size := c.Varint()
	body, end := *c, c.Position()+size
	c.Skip(size)
	op := body.U8()
	found := rule{sum, m.column(uint64(op - firstRegister)), body.SignedVarint()}
	rest := body.Bytes(int(min(end-body.Position(), 2)))
	switch {
	case op < firstRegister || op > lastRegister || body.Failed():
	case len(rest) == 0:
		return found
	case len(rest) == 1 && rest[0] == dereference:
		return found.loaded()
	}
	return rule{kind: unsupported}
}
