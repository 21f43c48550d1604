package gnu

import (
	"bytes"
	"encoding/binary"
	"io"
	"os/signal"
	"sync"
	"syscall"
	"unsafe"

	"github.com/timebox/timebox/internal/sys"
)

// inheritedIgnored reports whether sig was ignored when this process started.
//
// The Go runtime replaces most dispositions before main runs, and os/signal tells only of HUP and INT.
// The runtime does keep the old ones in a table, which is found here through the binary's own symbols.
// Without those, as in a stripped binary, the answer is os/signal's.
func inheritedIgnored(sig sys.Signal) bool {
	if table := inheritedHandlers(); table != nil {
		const ignoreAction = 1
		return table[sig] == ignoreAction
	}
	return signal.Ignored(syscall.Signal(sig))
}

type handlerTable [sys.LastSignal + 1]uint64

var inheritedHandlers = sync.OnceValue(func() *handlerTable {
	fd, err := syscall.Open("/proc/self/exe", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer syscall.Close(fd)
	size, _ := syscall.Seek(fd, 0, io.SeekEnd)
	image, err := syscall.Mmap(fd, 0, int(size), syscall.PROT_READ, syscall.MAP_PRIVATE)
	if err != nil {
		return nil
	}
	// The mapping stays: removing it would interrupt every other thread.
	return (*handlerTable)(unsafe.Add(nil,
		symbolAddress(image, "runtime.fwdSig", uint64(unsafe.Sizeof(handlerTable{})))))
})

// symbolAddress finds a symbol in a 64-bit, little-endian ELF executable that is loaded at a fixed
// address, or returns 0. debug/elf would decode every symbol, which takes as long as all the rest of a start.
func symbolAddress(image []byte, name string, size uint64) uint64 {
	const sectionSize, symbolSize, typeExecutable, typeSymbols = 64, 24, 2, 2
	le := binary.LittleEndian
	if !bytes.HasPrefix(image, []byte("\x7fELF\x02\x01")) || le.Uint16(image[16:]) != typeExecutable {
		return 0
	}
	header := func(index int) []byte { return image[le.Uint64(image[40:]):][index*sectionSize:] }
	content := func(index int) []byte { return image[le.Uint64(header(index)[24:]):][:le.Uint64(header(index)[32:])] }
	for section := range int(le.Uint16(image[60:])) {
		if le.Uint32(header(section)[4:]) != typeSymbols {
			continue
		}
		symbols, names := content(section), content(int(le.Uint32(header(section)[40:])))
		// Variables come last.
		for at := len(symbols) - symbolSize; at >= 0; at -= symbolSize {
			if le.Uint64(symbols[at+16:]) == size &&
				bytes.HasPrefix(names[le.Uint32(symbols[at:]):], []byte(name+"\x00")) {
				return le.Uint64(symbols[at+8:])
			}
		}
	}
	return 0
}
