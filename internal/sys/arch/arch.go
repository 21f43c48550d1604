// Package arch holds what differs between processors, for the code that stops a thread and the readers
// that unwind its stack. Each processor has its own files. The package makes no system call, so a recorded
// image of any processor can be read on any other.
package arch

import (
	"iter"
	"runtime"
)

// Arch describes one processor, as Linux runs on it.
type Arch struct {
	// Name is Go's name for it.
	Name string
	// ThreadIDInPthread is the offset of the kernel's thread id in glibc's struct pthread.
	ThreadIDInPthread uint64

	// Machine is its number in an ELF header.
	Machine uint16
	// InstructionUnit is the number of bytes of which every instruction's length is a multiple.
	InstructionUnit uint64
	// These are DWARF's numbers for the frame pointer, the stack pointer and the return address.
	ColumnFP, ColumnSP, ColumnPC uint64
	// LinkRegister means that a call leaves its return address in a register, and not on the stack.
	LinkRegister bool
	// SignatureBits are those of a saved return address that are no part of the address.
	SignatureBits uint64

	// Registers picks from the words of ptrace's general register set.
	Registers func(set []uint64) Registers
	// RestartWait hides a ptrace stop from a thread that was entering one of the waits which the kernel then
	// fails with EINTR. It reports whether it has changed the register set.
	RestartWait func(set []uint64, thread Tracee) bool

	// GoCaller gives the registers of the caller of a Go function that has a frame of the given size.
	// injected means that a signal handler has faked the call.
	GoCaller func(stack Memory, callee Registers, frameSize uint64, injected bool) Registers
	// GoFrameCaller gives those of the caller of the Go function that has the given frame pointer.
	GoFrameCaller func(stack Memory, fp uint64) Registers
	// GoArguments is how far above a Go function's stack pointer the arguments of its calls begin.
	GoArguments uint64

	// CallBefore reports whether a call instruction ends at an address. The target is 0 if it was in a register.
	CallBefore func(code Memory, address uint64, isCode func(uint64) bool) (target uint64, isCall bool)
	// Jumps yields the targets of the jumps in the code from start to end, and perhaps other addresses.
	Jumps func(code Memory, start, end uint64) iter.Seq[uint64]

	// These two are set if there is no link register.

	// LocalsSize is the space that a function takes below its saved registers, given its code from where it has
	// set its frame pointer. fixed is false if that depends on the run, as with alloca.
	LocalsSize func(body []byte) (size uint64, fixed bool)
	// PushedArguments is how much the call that returns to pc has put on the stack, in a function with such locals.
	PushedArguments func(code Memory, pc, locals uint64) uint64

	// These two are set if there is one.

	// FrameDepth is how far a function's stack pointer lies below its frame pointer, given all its code.
	// fixed is false if that depends on the run.
	FrameDepth func(code []byte) (depth uint64, fixed bool)
	// SignalReturn gives the registers that a signal has interrupted, if a frame is where its handler returns to.
	SignalReturn func(memory Memory, frame Registers) (interrupted Registers, ok bool)
}

// Tracee is a thread that ptrace has stopped.
type Tracee interface {
	// Instruction is the four bytes at an address, or 0.
	Instruction(address uint64) uint32
	// SoleEpoll is the descriptor of its epoll instance, if it has exactly one.
	SoleEpoll() (descriptor int, sole bool)
}

// Registers is where a thread or a frame stands.
type Registers struct {
	PC, SP uint64
	// FP and LR, the frame pointer and the link register, are 0 if unknown.
	FP, LR uint64
	// Pinned is the register that PHP's interpreter reserves for its current instruction, or 0 if unknown.
	Pinned uint64
}

// Memory is a process's address space. What cannot be read is 0 or nil.
type Memory interface {
	Word(address uint64) uint64
	Bytes(address uint64, size int) []byte
}

var known = [...]*Arch{&amd64, &arm64}

// Host is the processor that timebox runs on. Of an unknown one, only the name is set.
func Host() *Arch {
	for _, a := range known {
		if a.Name == runtime.GOARCH {
			return a
		}
	}
	return &Arch{Name: runtime.GOARCH}
}

// ForMachine returns the processor with an ELF header's number, or nil.
func ForMachine(machine uint16) *Arch {
	for _, a := range known {
		if a.Machine == machine {
			return a
		}
	}
	return nil
}
