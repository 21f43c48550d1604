package native

import (
	"bytes"
	"encoding/binary"

	"github.com/timebox/timebox/internal/stack/peek"
)

// Machine code for amd64.
const (
	callRelative  = 0xe8
	jumpRelative  = 0xe9
	jumpShort     = 0xeb
	indirect      = 0xff
	callThroughIP = "\xff\x15"
	jumpThroughIP = "\xff\x25"
	branchTarget  = "\xf3\x0f\x1e\xfa"
	boundsPrefix  = "\xf2"
)

// callBefore reports whether a call instruction ends at an address, and gives its target, or 0 if that
// was in a register.
func (p *program) callBefore(address uint64) (target uint64, isCall bool) {
	const longest = 7
	if !p.isCode(address - 1) {
		return 0, false
	}
	code := p.code.Bytes(address-longest, longest)
	if code == nil {
		return 0, false
	}
	operand := address + displacement(code[longest-4:])
	if code[longest-5] == callRelative && p.isCode(operand) {
		return p.pastStub(operand), true
	}
	if string(code[longest-6:longest-4]) == callThroughIP {
		return p.code.Word(operand), true
	}
	for i := range longest - 1 {
		if code[i] == indirect && indirectCallSize(code[i+1]) == longest-i {
			return 0, true
		}
	}
	return 0, false
}

// indirectCallSize goes by the ModRM byte. It gives 0 for another instruction of the same opcode.
func indirectCallSize(modRM byte) int {
	const callGroup, hasIndex, register = 2, 4, 3
	mode, group, base := modRM>>6, modRM>>3&7, modRM&7
	if group != callGroup {
		return 0
	}
	size := 2 + [...]int{0, 1, 4, 0}[mode]
	if mode != register && base == hasIndex {
		size++
	}
	return size
}

// pastStub follows an entry of the procedure linkage table.
func (p *program) pastStub(address uint64) uint64 {
	const longest, jumpSize = 11, 6
	code := p.code.Bytes(address, longest)
	jump := bytes.TrimPrefix(bytes.TrimPrefix(code, []byte(branchTarget)), []byte(boundsPrefix))
	if !bytes.HasPrefix(jump, []byte(jumpThroughIP)) {
		return address
	}
	return p.code.Word(address + uint64(len(code)-len(jump)) + jumpSize + displacement(jump[2:]))
}

// leadsTo reports whether a call to target arrives in a function, at once or by a tail call.
func (p *program) leadsTo(target uint64, function span) bool {
	const longest = 1024
	if target == function.start {
		return true
	}
	s := p.siteAt(target)
	if s == nil || s.function.end <= target {
		return false
	}
	code := p.code.Bytes(target, int(min(s.function.end-target, longest)))
	for i, op := range code {
		at := target + uint64(i)
		if op == jumpRelative && i+5 <= len(code) && p.pastStub(at+5+displacement(code[i+1:])) == function.start ||
			op == jumpShort && i+2 <= len(code) && at+2+uint64(int8(code[i+1])) == function.start {
			return true
		}
	}
	return false
}

func (p *program) isCode(address uint64) bool {
	mapping := peek.MappingAt(p.target.Mappings(), address)
	return mapping != nil && mapping.Executable
}

func displacement(code []byte) uint64 { return uint64(int32(binary.LittleEndian.Uint32(code))) }
