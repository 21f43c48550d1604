package interp

import (
	"slices"

	"github.com/timebox/timebox/internal/stack/peek"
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
	const (
		segmentsAt, segmentCountAt = 32, 56
		offsetAt, addressAt        = 8, 16
		dynamicSegment             = 2
		// The tags of the dynamic entries.
		lastTag, namesTag, symbolsTag, hashTag = 0, 5, 6, 0x6ffffef5
		entrySize, maxEntries, maxSegments     = 16, 256, 64
	)
	m := e.memory
	m.Expect(m.CString(base, len(peek.Magic)) == peek.Magic)
	var dynamic uint64
	for i := range min(uint64(uint16(m.Uint32(base+segmentCountAt))), maxSegments) {
		segment := base + m.Word(base+segmentsAt) + i*peek.SegmentSize
		kind := m.Uint32(segment)
		if kind == peek.LoadedSegment && m.Word(segment+offsetAt) == 0 {
			e.bias = base - m.Word(segment+addressAt)
		}
		if kind == dynamicSegment {
			dynamic = m.Word(segment + addressAt)
		}
	}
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
func (e Exports) Address(name string) uint64 {
	const headerSize, sectionAt, valueAt, maxChain, undefined = 16, 6, 8, 256, 0
	if e.hash == 0 {
		return 0
	}
	m := e.memory
	bucketCount, firstHashed, filterWords := m.Uint32(e.hash), m.Uint32(e.hash+4), m.Uint32(e.hash+8)
	if bucketCount == 0 {
		return 0
	}
	buckets := e.hash + headerSize + uint64(filterWords)*WordSize
	chains := buckets + uint64(bucketCount)*4
	hash := gnuHash(name)
	first := m.Uint32(buckets + uint64(hash%bucketCount)*4)
	for index := first; index >= firstHashed && index-first < maxChain; index++ {
		link := m.Uint32(chains + uint64(index-firstHashed)*4)
		symbol := e.symbols + uint64(index)*peek.SymbolSize
		if link|1 == hash|1 && m.CString(e.names+uint64(m.Uint32(symbol)), len(name)+1) == name {
			if uint16(m.Uint32(symbol+sectionAt)) == undefined {
				return 0
			}
			return e.bias + m.Word(symbol+valueAt)
		}
		if link&1 != 0 {
			break
		}
	}
	return 0
}

func gnuHash(name string) uint32 {
	hash := uint32(5381)
	for _, b := range []byte(name) {
		hash = hash*33 + uint32(b)
	}
	return hash
}
