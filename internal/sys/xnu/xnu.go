// Package xnu asks macOS's kernel about processes, with no cgo and no other program.
//
// Only [Calls] needs a Mac, and it does no more than fill buffers. All decoding and logic builds on
// every system. On Linux, under the build tag "standin", the package standin answers the calls.
package xnu

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"syscall"
)

// Calls are the kernel's functions of the same names. A count is of bytes, except for Kevent's.
type Calls interface {
	// Sysctl returns the size that it needs, if the buffer is empty.
	Sysctl(name []int32, buffer []byte) (count int, err error)
	ProcInfo(call, pid, flavor int, argument uint64, buffer []byte) (count int, err error)
	MachTimebaseInfo(buffer []byte)
	Waitid(idType, id int, buffer []byte, options int) error
	Getpgid(pid int) (int, error)
	Kqueue() (queue int, err error)
	// Kevent blocks until there is an event, unless there is no room for any.
	Kevent(queue int, changes, events []byte) (count int, err error)
	Close(queue int)
}

// Kernel gives the answers of its calls as values.
type Kernel struct {
	Calls Calls
	// HighestPID is where pids start again from the bottom.
	HighestPID int
}

// IsRefusal tells a call that was not allowed, or not understood, from one about something that is gone.
func IsRefusal(err error) bool {
	return err != nil && !errors.Is(err, syscall.ESRCH) &&
		!errors.Is(err, syscall.EBADF) && !errors.Is(err, syscall.ENOTSOCK)
}

// sizeOf is for the layouts of the package abi, and for integers.
func sizeOf[Layout comparable]() int { return binary.Size(new(Layout)) }

// decodeAll fails for a buffer that is not a whole number of entries, which would mean another layout.
func decodeAll[Layout comparable](buffer []byte) ([]Layout, error) {
	size := sizeOf[Layout]()
	if len(buffer)%size != 0 {
		return nil, fmt.Errorf("the system gave %d bytes for entries of %d", len(buffer), size)
	}
	entries := make([]Layout, len(buffer)/size)
	_, err := binary.Decode(buffer, binary.LittleEndian, entries)
	return entries, err
}

func decode[Layout comparable](buffer []byte) (entry Layout, err error) {
	_, err = binary.Decode(buffer, binary.LittleEndian, &entry)
	return entry, err
}

// sysctl tries again if the answer has outgrown the size that the kernel gave for it.
func (k Kernel) sysctl(name ...int32) ([]byte, error) {
	const tries = 4
	for try := range tries {
		size, err := k.Calls.Sysctl(name, nil)
		if err != nil || size == 0 {
			return nil, err
		}
		buffer := make([]byte, size<<try)
		count, err := k.Calls.Sysctl(name, buffer)
		if !errors.Is(err, syscall.ENOMEM) {
			return buffer[:count], err
		}
	}
	return nil, syscall.ENOMEM
}

// ask makes a call of proc_info whose answer is one Layout.
func ask[Layout comparable](k Kernel, call, pid, flavor int, argument uint64) (entry Layout, err error) {
	buffer := make([]byte, sizeOf[Layout]())
	count, err := k.Calls.ProcInfo(call, pid, flavor, argument, buffer)
	if err != nil {
		return entry, err
	}
	return decode[Layout](buffer[:count])
}

// askList makes one whose answer is a list. The kernel cuts that to the buffer in silence, so a full
// buffer may be too small.
func askList[Layout comparable](k Kernel, call, pid, flavor int) ([]Layout, error) {
	for budget := 256; ; budget *= 8 {
		buffer := make([]byte, budget*sizeOf[Layout]())
		count, err := k.Calls.ProcInfo(call, pid, flavor, 0, buffer)
		if err != nil {
			return nil, err
		}
		if count < len(buffer) {
			return decodeAll[Layout](buffer[:count])
		}
	}
}

func cString(raw []byte) string {
	text, _, _ := bytes.Cut(raw, []byte{0})
	return string(text)
}
