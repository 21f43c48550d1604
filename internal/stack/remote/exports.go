package remote

import (
	"slices"

	"github.com/timebox/timebox/internal/sys/inspect"
)

// Exports is the table of dynamic symbols of a loaded program or library. It is read from memory,
// so a file that was replaced since does not mislead.
type Exports struct {
	memory               *Memory
	bias                 uint64
	hash, symbols, names uint64
}

// LoadExports finds the table of the mapped file with the given path. Without a GNU hash section,
// or if the file is not a little-endian 64-bit ELF file, it is empty.
func LoadExports(memory *Memory, mappings []inspect.Mapping, path string) Exports {
	first := slices.IndexFunc(mappings, func(m inspect.Mapping) bool { return m.Path == path && m.Offset == 0 })
	exports := Exports{memory: memory}
	if first >= 0 && !memory.Try(func() { exports.load(mappings[first].Start) }) {
		exports.hash = 0
	}
	return exports
}

func (e *Exports) load(base uint64) {
	// The tags of the dynamic entries.
	const lastTag, namesTag, symbolsTag, hashTag = 0, 5, 6, 0x6ffffef5
	const entrySize, maxEntries = 16, 256
	m := e.memory
	var dynamic uint64
	for _, s := range readSegments(m, base) {
		if s.kind == loadedSegment && s.offset == 0 {
			e.bias = base - s.address
		}
		if s.kind == dynamicSegment {
			dynamic = s.address
		}
	}
	m.Expect(dynamic != 0)
	for i := range uint64(maxEntries) {
		entry := e.bias + dynamic + i*entrySize
		tag, address := m.Word(entry), m.Word(entry+WordSize)
		// glibc relocates these entries in place, and musl does not.
		if address < base {
			address += e.bias
		}
		switch tag {
		case lastTag:
			return
		case hashTag:
			e.hash = address
		case symbolsTag:
			e.symbols = address
		case namesTag:
			e.names = address
		}
	}
}

// Address is where a symbol lies in the process, or 0 if this file does not define it.
func (e Exports) Address(name string) uint64 { return e.Symbol(name).Value }

// Symbol is like Address for the whole entry. Its Value is the address in the process.
func (e Exports) Symbol(name string) Symbol {
	const headerSize, maxChain = 16, 256
	if e.hash == 0 {
		return Symbol{}
	}
	m := e.memory
	bucketCount, firstHashed, filterWords := m.U32(e.hash), m.U32(e.hash+4), m.U32(e.hash+8)
	if bucketCount == 0 {
		return Symbol{}
	}
	buckets := e.hash + headerSize + uint64(filterWords)*WordSize
	chains := buckets + uint64(bucketCount)*4
	hash := gnuHash(name)
	first := m.U32(buckets + uint64(hash%bucketCount)*4)
	for index := first; index >= firstHashed && index-first < maxChain; index++ {
		link := m.U32(chains + uint64(index-firstHashed)*4)
		entry := m.At(e.symbols + uint64(index)*SymbolSize)
		if link|1 == hash|1 {
			symbol := entry.Symbol()
			if symbol.Defined && m.CString(e.names+symbol.Name, len(name)+1) == name {
				symbol.Value += e.bias
				return symbol
			}
		}
		if link&1 != 0 {
			break
		}
	}
	return Symbol{}
}

func gnuHash(name string) uint32 {
	hash := uint32(5381)
	for _, b := range []byte(name) {
		hash = hash*33 + uint32(b)
	}
	return hash
}
