// Package arch holds what differs between processors, for the code that stops a thread and the readers
// that unwind its stack. Each processor has one file. The package makes no system call, so a recorded
// image of any processor can be read on any other.
package arch

import "runtime"

// Arch describes one processor, as Linux runs on it.
type Arch struct {
	// Name is Go's name for it.
	Name string
	// ThreadIDInPthread is the offset of the kernel's thread id in glibc's struct pthread.
	ThreadIDInPthread uint64

	// Machine is its number in an ELF header. If that is 0, its machine code cannot be read and the fields
	// below are unset.
	Machine uint16
	// InstructionUnit is the number of bytes of which every instruction's length is a multiple.
	InstructionUnit uint64
	// These are DWARF's numbers for the frame pointer, the stack pointer and the return address.
	ColumnFP, ColumnSP, ColumnPC uint64

	// Registers picks from the words of ptrace's general register set.
	Registers func(set []uint64) Registers
	// RestartWait hides a ptrace stop from a thread that was entering one of the waits which the kernel then
	// fails with EINTR. It reports whether it has changed the register set.
	RestartWait func(set []uint64) bool

	// GoCaller gives the registers of the caller of a Go function that has a frame of the given size.
	GoCaller func(stack Memory, callee Registers, frameSize uint64) Registers
	// CallBefore reports whether a call instruction ends at an address. The target is 0 if it was in a register.
	CallBefore func(code Memory, address uint64, isCode func(uint64) bool) (target uint64, isCall bool)
	// JumpsTo reports whether the code from start to end has a jump to target.
	JumpsTo func(code Memory, start, end, target uint64) bool
	// LocalsSize is the space that a function takes below its saved registers, given its code from where it has
	// set its frame pointer. fixed is false if that depends on the run, as with alloca.
	LocalsSize func(body []byte) (size uint64, fixed bool)
	// PushedArguments is how much the call that returns to pc has put on the stack, in a function with such locals.
	PushedArguments func(code Memory, pc, locals uint64) uint64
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

// ForMachine returns the processor with an ELF header's number, or nil if its machine code cannot be read.
func ForMachine(machine uint16) *Arch {
	for _, a := range known {
		if machine != 0 && a.Machine == machine {
			return a
		}
	}
	return nil
}
