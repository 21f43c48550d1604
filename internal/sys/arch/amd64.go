package arch

import (
	"bytes"
	"encoding/binary"
	"iter"
)

var amd64 = Arch{
	Name: "amd64", ThreadIDInPthread: 0x2d0,
	Machine: 62, InstructionUnit: 1, ColumnFP: 6, ColumnSP: 7, ColumnPC: 16,
	Registers: amd64Registers, RestartWait: amd64RestartWait,
	GoCaller: amd64GoCaller, GoFrameCaller: amd64GoFrameCaller,
	CallBefore: amd64CallBefore, Jumps: amd64Jumps,
	LocalsSize: amd64LocalsSize, PushedArguments: amd64PushedArguments,
}

// Indexes in the kernel's user_regs_struct.
const r15, rbp, rax, origRAX, rip, cs, rsp = 0, 4, 10, 15, 16, 17, 19

func amd64Registers(set []uint64) Registers {
	return Registers{PC: set[rip], SP: set[rsp], FP: set[rbp], Pinned: set[r15]}
}

func amd64RestartWait(set []uint64, _ Tracee) bool {
	const (
		read, accept, accept4, recvfrom, recvmsg = 0, 43, 288, 45, 47
		semop, semtimedop, sigtimedwait          = 65, 220, 128
		epollWait, epollPwait, epollPwait2       = 232, 281, 441
		// The results -EINTR and -ERESTARTNOHAND.
		interrupted, restartUnlessHandled = 1<<64 - 4, 1<<64 - 514
		codeSegment64                     = 0x33
	)
	switch set[origRAX] {
	case read, accept, accept4, recvfrom, recvmsg, semop, semtimedop, sigtimedwait, epollWait, epollPwait, epollPwait2:
		if set[cs] == codeSegment64 && set[rax] == interrupted {
			set[rax] = restartUnlessHandled
			return true
		}
	}
	return false
}

// amd64GoCaller takes the return address from just above the frame, where the call pushed it.
func amd64GoCaller(stack Memory, callee Registers, frameSize uint64, _ bool) Registers {
	return Registers{PC: stack.Word(callee.SP + frameSize), SP: callee.SP + frameSize + 8}
}

func amd64GoFrameCaller(stack Memory, fp uint64) Registers {
	return Registers{PC: stack.Word(fp + 8), SP: fp + 16}
}

// Machine code. A number in a name gives the bits of the operand that follows.
const (
	callRelative  = 0xe8
	jumpRelative  = 0xe9
	jumpShort     = 0xeb
	indirect      = 0xff
	callThroughIP = "\xff\x15"
	jumpThroughIP = "\xff\x25"
	branchTarget  = "\xf3\x0f\x1e\xfa"
	boundsPrefix  = "\xf2"
	addSP8        = "\x48\x83\xc4"
	subSP8        = "\x48\x83\xec"
	subSP32       = "\x48\x81\xec"
	alignSP8      = "\x48\x83\xe4"
	alignSP32     = "\x48\x81\xe4"
	gccProbeEnd   = "\x4c\x8d\x9c\x24" // lea r11, [rsp+N]
	llvmProbeEnd  = "\x49\x81\xeb"     // sub r11, N
	popBX, popFP  = 0x5b, 0x5d
)

func amd64CallBefore(memory Memory, address uint64, isCode func(uint64) bool) (target uint64, isCall bool) {
	const longest = 7
	if !isCode(address - 1) {
		return 0, false
	}
	code := memory.Bytes(address-longest, longest)
	if code == nil {
		return 0, false
	}
	operand := address + displacement(code[longest-4:])
	if code[longest-5] == callRelative && isCode(operand) {
		return pastStub(memory, operand), true
	}
	if string(code[longest-6:longest-4]) == callThroughIP {
		return memory.Word(operand), true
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
func pastStub(memory Memory, address uint64) uint64 {
	const longest, jumpSize = 11, 6
	code := memory.Bytes(address, longest)
	jump := bytes.TrimPrefix(bytes.TrimPrefix(code, []byte(branchTarget)), []byte(boundsPrefix))
	if !bytes.HasPrefix(jump, []byte(jumpThroughIP)) {
		return address
	}
	return memory.Word(address + uint64(len(code)-len(jump)) + jumpSize + displacement(jump[2:]))
}

func amd64Jumps(memory Memory, start, end uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		code := memory.Bytes(start, int(end-start))
		for i, op := range code {
			at := start + uint64(i)
			if op == jumpRelative && i+5 <= len(code) && !yield(pastStub(memory, at+5+displacement(code[i+1:]))) ||
				op == jumpShort && i+2 <= len(code) && !yield(at+2+uint64(int8(code[i+1]))) {
				return
			}
		}
	}
}

func displacement(code []byte) uint64 { return uint64(int32(binary.LittleEndian.Uint32(code))) }

// amd64PushedArguments goes by the instruction that takes the arguments off the stack again.
func amd64PushedArguments(memory Memory, pc, locals uint64) uint64 {
	code := memory.Bytes(pc, 4)
	if !bytes.HasPrefix(code, []byte(addSP8)) || code[3]%16 != 0 || code[3] >= 0x80 {
		return 0
	}
	next := memory.Bytes(pc+4, 1)
	isEpilogue := uint64(code[3]) == locals && len(next) == 1 && (next[0] == popFP || next[0] == popBX)
	if isEpilogue {
		return 0
	}
	return uint64(code[3])
}

// amd64LocalsSize matches bytes without decoding instructions, so its caller must check the result.
func amd64LocalsSize(code []byte) (size uint64, fixed bool) {
	const longestPrologue, probeSize = 64, 4096
	if movesStackFreely(code) {
		return 0, false
	}
	probeLoop := false
	for i, end := 0, longestPrologue; i < min(end, len(code)); i++ {
		rest := code[i:]
		switch {
		case len(rest) < 8:
		case bytes.HasPrefix(rest, []byte(gccProbeEnd)):
			size, probeLoop = uint64(-int32(binary.LittleEndian.Uint32(rest[4:]))), true
		case bytes.HasPrefix(rest, []byte(llvmProbeEnd)):
			size, probeLoop = uint64(binary.LittleEndian.Uint32(rest[3:])), true
		case bytes.HasPrefix(rest, []byte(addSP8+"\x80")): // 128 fits a byte only as a negative number.
			return size + 128, true
		case bytes.HasPrefix(rest, []byte(subSP8)):
			return size + uint64(rest[3]), true
		case bytes.HasPrefix(rest, []byte(subSP32)):
			step := uint64(binary.LittleEndian.Uint32(rest[3:]))
			if !probeLoop {
				size += step
			}
			// A large frame grows a page at a time.
			if step != probeSize {
				return size, true
			}
			probeLoop, end = false, i+longestPrologue/2
		}
	}
	return size, true
}

// movesStackFreely looks for the stack pointer being aligned, set from a register or lowered by one.
func movesStackFreely(code []byte) bool {
	const wide, wideHighSource, subtract, move, sourceBits, toSP, fromFP = 0x48, 0x4c, 0x29, 0x89, 0x38, 0xc4, 0xec
	for i := 0; i+2 < len(code); i++ {
		prefix, op, operands := code[i], code[i+1], code[i+2]
		leaves := prefix == wide && op == move && operands == fromFP
		writesSP := (op == subtract || op == move) && operands&^sourceBits == toSP
		if (prefix == wide || prefix == wideHighSource) && writesSP && !leaves {
			return true
		}
	}
	return bytes.Contains(code, []byte(alignSP8)) || bytes.Contains(code, []byte(alignSP32))
}
