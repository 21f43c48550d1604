package debuginfo

import (
	"iter"

	"github.com/timebox/timebox/internal/stack/remote"
)

// machine runs a line program.
type machine struct {
	instructionSize uint64
	lineBase        int
	lineRange       uint8
	// operands has the count for each standard opcode, from 1 on. All later opcodes are special.
	operands []byte
}

// row says that the code from an address on belongs to a line, unless it is the last of its sequence.
type row struct {
	address, file uint64
	line          int
	last          bool
}

// The opcodes that change a row, and those that follow opExtended.
const (
	opExtended, opCopy, opAdvancePC, opAdvanceLine, opSetFile = 0, 1, 2, 3, 4
	opConstAddPC, opFixedAdvancePC                            = 8, 9
	opEndSequence, opSetAddress                               = 1, 2
)

func readMachine(c *remote.Cursor, version uint64) machine {
	m := machine{instructionSize: uint64(c.U8())}
	if version >= 4 {
		c.Skip(1) // The operations in an instruction.
	}
	c.Skip(1) // Whether a row begins a statement.
	m.lineBase, m.lineRange = int(int8(c.U8())), c.U8()
	firstSpecial := c.U8()
	if m.lineRange == 0 || firstSpecial == 0 {
		c.Fail()
		return m
	}
	m.operands = c.Bytes(int(firstSpecial) - 1)
	return m
}

func (m machine) rows(c *remote.Cursor, end uint64) iter.Seq[row] {
	return func(yield func(row) bool) {
		first := row{file: 1, line: 1}
		for r := first; c.Before(end); {
			complete := m.step(c, &r)
			if complete && !yield(r) {
				return
			}
			if r.last {
				r = first
			}
		}
	}
}

// step carries out one instruction, and reports whether that has completed a row.
func (m machine) step(c *remote.Cursor, r *row) (complete bool) {
	opcode, firstSpecial := int(c.U8()), len(m.operands)+1
	advance := func(special int) uint64 { return uint64((special-firstSpecial)/int(m.lineRange)) * m.instructionSize }
	if opcode >= firstSpecial {
		r.address += advance(opcode)
		r.line += m.lineBase + (opcode-firstSpecial)%int(m.lineRange)
		return true
	}
	switch opcode {
	case opExtended:
		stepExtended(c, r)
	case opAdvancePC:
		r.address += c.Varint() * m.instructionSize
	case opAdvanceLine:
		r.line += int(c.SignedVarint())
	case opSetFile:
		r.file = c.Varint()
	case opConstAddPC:
		r.address += advance(255)
	case opFixedAdvancePC:
		r.address += c.Unsigned(2)
	default:
		for range m.operands[opcode-1] {
			c.Varint()
		}
	}
	return opcode == opCopy || r.last
}

func stepExtended(c *remote.Cursor, r *row) {
	size := c.Varint()
	if size == 0 {
		return
	}
	opcode := c.U8()
	if opcode == opSetAddress && size == 1+8 {
		r.address = c.U64()
		return
	}
	r.last = opcode == opEndSequence
	c.Skip(size - 1)
}
