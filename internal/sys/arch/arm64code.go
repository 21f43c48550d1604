package arch

import (
	"encoding/binary"
	"iter"
)

// instruction is one word of arm64's machine code.
type instruction uint32

const (
	instructionSize = 4
	systemCall      = 0xd4000001 // svc #0
)

func instructionAt(code Memory, address uint64) instruction {
	raw := code.Bytes(address, instructionSize)
	if raw == nil {
		return 0
	}
	return instruction(binary.LittleEndian.Uint32(raw))
}

func (i instruction) bits(lowest, count int) uint64 { return uint64(i>>lowest) & (1<<count - 1) }

func (i instruction) signedBits(lowest, count int) uint64 {
	return uint64(int64(i.bits(lowest, count)<<(64-count)) >> (64 - count))
}

func (i instruction) destination() uint64 { return i.bits(0, 5) }
func (i instruction) source() uint64      { return i.bits(5, 5) }

// distance is how far a direct jump or call goes.
func (i instruction) distance() uint64 { return i.signedBits(0, 26) * instructionSize }

// immediate is the operand of an addition or a subtraction.
func (i instruction) immediate() uint64 { return i.bits(10, 12) << (12 * i.bits(22, 1)) }

func (i instruction) isJump() bool          { return i&0xfc000000 == 0x14000000 } // b
func (i instruction) isCall() bool          { return i&0xfc000000 == 0x94000000 } // bl
func (i instruction) isIndirectJump() bool  { return i&0xfffffc1f == 0xd61f0000 } // br
func (i instruction) isIndirectCall() bool  { return i&0xfeff0000 == 0xd63f0000 } // blr, and those that authenticate
func (i instruction) isPageAddress() bool   { return i&0x9f000000 == 0x90000000 } // adrp
func (i instruction) isLoad() bool          { return i&0xffc00000 == 0xf9400000 } // ldr x, [x, #n]
func (i instruction) isHint() bool          { return i&0xfffff01f == 0xd503201f } // bti, and others that older processors ignore
func (i instruction) addsNumber() bool      { return i&0xff800000 == 0x91000000 }
func (i instruction) subtractsNumber() bool { return i&0xff800000 == 0xd1000000 }

func arm64CallBefore(code Memory, address uint64, isCode func(uint64) bool) (target uint64, isCall bool) {
	at := address - instructionSize
	if at%instructionSize != 0 || !isCode(at) {
		return 0, false
	}
	call := instructionAt(code, at)
	switch {
	case call.isCall() && isCode(at+call.distance()):
		return arm64PastStub(code, at+call.distance()), true
	case call.isIndirectCall():
		return loadedFromTable(code, at-2*instructionSize, call.source()), true
	}
	return 0, false
}

// loadedFromTable is the word that the two instructions at an address load into a register, or 0 if they do anything
// else.
func loadedFromTable(code Memory, address, register uint64) uint64 {
	const pageBits = 12
	page, load := instructionAt(code, address), instructionAt(code, address+instructionSize)
	if !page.isPageAddress() || !load.isLoad() ||
		load.source() != page.destination() || load.destination() != register {
		return 0
	}
	pages := page.signedBits(5, 19)<<2 | page.bits(29, 2)
	return code.Word((address>>pageBits+pages)<<pageBits + 8*load.bits(10, 12))
}

// arm64PastStub follows an entry of the procedure linkage table, which loads x17 and jumps there.
func arm64PastStub(code Memory, address uint64) uint64 {
	const x17 = 17
	pastHint := func(at uint64) uint64 {
		if instructionAt(code, at).isHint() {
			return at + instructionSize
		}
		return at
	}
	start := pastHint(address)
	target := loadedFromTable(code, start, x17)
	if target == 0 || !instructionAt(code, pastHint(start+3*instructionSize)).isIndirectJump() {
		return address
	}
	return target
}

func arm64Jumps(code Memory, start, end uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for at := start; at < end; at += instructionSize {
			jump := instructionAt(code, at)
			if jump.isJump() && !yield(arm64PastStub(code, at+jump.distance())) {
				return
			}
		}
	}
}

func arm64FrameDepth(code []byte) (depth uint64, fixed bool) {
	framed := false
	for ; len(code) >= instructionSize; code = code[instructionSize:] {
		i := instruction(binary.LittleEndian.Uint32(code))
		withRegister, masks := i&0xbfe00000 == 0x8b200000, i&0xff800000 == 0x92000000
		switch {
		case !framed:
			framed = i.addsNumber() && i.destination() == x29 && i.source() == sp
			depth = i.immediate()
		case i.destination() != sp:
		case i.subtractsNumber() && i.source() == sp:
			depth += i.immediate()
		case withRegister, masks, (i.addsNumber() || i.subtractsNumber()) && i.source() != sp && i.source() != x29:
			return 0, false
		}
	}
	return depth, framed
}
