package arch

import (
	"encoding/binary"
	"testing"
)

// memory starts at address 0.
type memory []byte

func assemble(instructions ...uint32) memory {
	code, _ := binary.Append(nil, binary.LittleEndian, instructions)
	return code
}

func (m memory) Bytes(address uint64, size int) []byte {
	if address > uint64(len(m)-size) {
		return nil
	}
	return m[address:][:size]
}

func (m memory) Word(address uint64) uint64 {
	return binary.LittleEndian.Uint64(append(m.Bytes(address, 8), make([]byte, 8)...))
}

func TestArm64Calls(t *testing.T) {
	code := assemble(
		0x94000006, // bl 24
		0x90000001, // adrp x1, 0
		0xf9401c21, // ldr x1, [x1, #56]
		0xd63f0020, // blr x1
		0xd63f0040, // blr x2
		0x97fffffb, // bl 0
		0xd503245f, // bti c
		0x90000010, // adrp x16, 0
		0xf9401e11, // ldr x17, [x16, #56]
		0x9100e210, // add x16, x16, #56
		0xd503219f, // autia1716
		0xd61f0220, // br x17
		0, 0, 0x1234, 0,
	)
	for address, want := range map[uint64]struct {
		target uint64
		isCall bool
	}{4: {0x1234, true}, 16: {0x1234, true}, 20: {0, true}, 24: {0, true}, 6: {}, 8: {}, 48: {}} {
		target, isCall := arm64.CallBefore(code, address, func(at uint64) bool { return at < 48 })
		if target != want.target || isCall != want.isCall {
			t.Errorf("before %d: got %#x and %v, want %+v", address, target, isCall, want)
		}
	}
}

func TestArm64FrameDepth(t *testing.T) {
	const (
		push, setFP, setFPAbove = 0xa9be7bfd, 0x910003fd, 0x910043fd // stp x29, x30, [sp, #-32]!; mov x29, sp; add x29, sp, #16
		lower, lowerPage, raise = 0xd10083ff, 0xd14007ff, 0x910083ff // sub sp, sp, #32; sub sp, sp, #4096; add sp, sp, #32
		leave, move             = 0x910003bf, 0x9100011f             // mov sp, x29; mov sp, x8
		lowerBy, align          = 0xcb2063ff, 0x927ae53f             // sub sp, sp, x0; and sp, x9, #-64
	)
	for name, c := range map[string]struct {
		code  memory
		depth uint64
		fixed bool
	}{
		"variables first":  {assemble(lower, setFPAbove, raise), 16, true},
		"variables after":  {assemble(push, setFP, lowerPage, lower, leave), 4096 + 32, true},
		"no frame pointer": {code: assemble(lower, raise)},
		"alloca by GCC":    {code: assemble(push, setFP, lowerBy)},
		"alloca by LLVM":   {code: assemble(push, setFP, move)},
		"realigned":        {code: assemble(push, setFP, align)},
	} {
		depth, fixed := arm64.FrameDepth(c.code)
		if fixed != c.fixed || fixed && depth != c.depth {
			t.Errorf("%s: got %d and %v", name, depth, fixed)
		}
	}
}

func TestArm64GoCaller(t *testing.T) {
	stack := assemble(0x100, 0, 0, 0, 0x200, 0)
	callee := Registers{PC: 0x300, LR: 0x400}
	for name, c := range map[string]struct {
		frameSize uint64
		injected  bool
		want      Registers
	}{
		"no frame":  {0, false, Registers{PC: 0x400}},
		"a frame":   {16, false, Registers{PC: 0x100, SP: 16}},
		"preempted": {16, true, Registers{PC: 0x100, SP: 32, LR: 0x200}},
	} {
		if got := arm64.GoCaller(stack, callee, c.frameSize, c.injected); got != c.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
