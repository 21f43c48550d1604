//go:build !standin

package inspect

import (
	"encoding/binary"
	"strconv"

	"golang.org/x/sys/unix"
)

// Instruction implements [arch.Tracee].
func (t *tracee) Instruction(address uint64) uint32 {
	var code [4]byte
	_, _ = unix.PtracePeekText(t.thread, uintptr(address), code[:])
	return binary.LittleEndian.Uint32(code[:])
}

// SoleEpoll implements [arch.Tracee].
func (t *tracee) SoleEpoll() (descriptor int, sole bool) {
	const maxDescriptors = 1024
	dir := threadDir(t.pid, t.thread) + "fd/"
	all, _ := numbersIn(dir)
	if len(all) > maxDescriptors {
		return 0, false
	}
	found := 0
	for _, fd := range all {
		if readLink(dir+strconv.Itoa(fd)) == "anon_inode:[eventpoll]" {
			descriptor = fd
			found++
		}
	}
	return descriptor, found == 1
}
