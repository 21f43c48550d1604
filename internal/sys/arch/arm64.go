package arch

var arm64 = Arch{
	Name: "arm64", ThreadIDInPthread: 0xd0,
	Machine: 183, InstructionUnit: instructionSize, ColumnFP: x29, ColumnSP: sp, ColumnPC: x30,
	LinkRegister: true, SignatureBits: signatureBits,
	Registers: arm64Registers, RestartWait: arm64RestartWait,
	GoArguments: 8, GoCaller: arm64GoCaller, GoFrameCaller: arm64GoFrameCaller,
	CallBefore: arm64CallBefore, Jumps: arm64Jumps, FrameDepth: arm64FrameDepth, SignalReturn: arm64SignalReturn,
}

// Numbers of registers, which are also their indexes in the kernel's user_pt_regs.
const x0, x8, x29, x30, sp, pc = 0, 8, 29, 30, 31, 32

// signatureBits lie above the 48 bits of an address, where pointer authentication keeps its code.
const signatureBits = 0xffff << 48

func arm64Registers(set []uint64) Registers {
	return Registers{PC: set[pc], SP: set[sp], FP: set[x29], LR: set[x30] &^ signatureBits}
}

// arm64RestartWait steps back to the call itself, since this kernel has decided against a restart before the stop.
// The result has overwritten the first argument, so it serves only where that can be but one descriptor.
func arm64RestartWait(set []uint64, thread Tracee) bool {
	const epollPwait, epollPwait2, interrupted = 22, 441, 1<<64 - 4 // The last is -EINTR.
	call := set[pc] - instructionSize
	if set[x8] != epollPwait && set[x8] != epollPwait2 ||
		set[x0] != interrupted || thread.Instruction(call) != systemCall {
		return false
	}
	descriptor, sole := thread.SoleEpoll()
	if sole {
		set[x0], set[pc] = uint64(descriptor), call
	}
	return sole
}

// arm64GoCaller takes the return address from the bottom of the frame. A function without one, as any is at its
// start and its end, still has that address in the link register.
func arm64GoCaller(stack Memory, callee Registers, frameSize uint64, injected bool) Registers {
	caller := Registers{PC: callee.LR, SP: callee.SP + frameSize}
	if frameSize != 0 {
		caller.PC = stack.Word(callee.SP)
	}
	if injected {
		caller.LR, caller.SP = stack.Word(caller.SP), caller.SP+16
	}
	return caller
}

// arm64GoFrameCaller relies on Go keeping each frame pointer one word below the stack pointer.
func arm64GoFrameCaller(stack Memory, fp uint64) Registers {
	return Registers{PC: stack.Word(fp + 8), SP: stack.Word(fp) + 8}
}

// arm64SignalReturn knows the kernel's trampoline by its code, since no table describes it.
func arm64SignalReturn(memory Memory, frame Registers) (interrupted Registers, ok bool) {
	const (
		sigreturn = 0xd2801168 // mov x8, #139
		// The registers follow the siginfo, the head of the ucontext and the address of a fault.
		registersAt = 128 + 176 + 8
	)
	if memory.Word(frame.PC) != systemCall<<32|sigreturn {
		return Registers{}, false
	}
	var set [pc + 1]uint64
	for i := x29; i <= pc; i++ {
		set[i] = memory.Word(frame.SP + registersAt + 8*uint64(i))
	}
	return arm64Registers(set[:]), true
}
