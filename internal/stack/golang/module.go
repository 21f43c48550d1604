package golang

import (
	"errors"
	"iter"
	"sort"

	"github.com/timebox/timebox/internal/stack/remote"
	"github.com/timebox/timebox/internal/sys/arch"
)

const (
	// maxScan bounds a search through a section of data.
	maxScan = 32 << 20
)

// module is the runtime's moduledata: where the linker put its tables.
type module struct {
	arch                              *arch.Arch
	memory                            *remote.Memory
	names, unitFiles, pcTables, funcs uint64
	fileNames, funcIndex, text, bss   span
	types, funcData                   uint64
	// links lists the unnamed types, unless they lie side by side in unnamed.
	links, unnamed span
}

// findModule looks for a pointer to the header of the function tables, followed by the slice of names
// that lies just behind that header.
func findModule(memory *remote.Memory, built build) (*module, error) {
	const magic, maxHeaderSize = 0xfffffff1, 256
	c := memory.At(built.moduleArea.start)
	var header uint64
	for c.Before(min(built.moduleArea.end, built.moduleArea.start+maxScan)) {
		names := c.U64()
		if names > header && names-header <= maxHeaderSize && header > 1<<16 && memory.U32(header) == magic {
			return readModule(memory, c.Position()-2*remote.WordSize, built), nil
		}
		header = names
	}
	return nil, errors.New("the Go program's tables were not found")
}

func readModule(memory *remote.Memory, address uint64, built build) *module {
	word := func(index uint64) uint64 { return memory.Word(address + index*remote.WordSize) }
	slice := func(index, elementSize uint64) span {
		return span{word(index), word(index) + word(index+1)*elementSize}
	}
	m := &module{
		arch: built.arch, memory: memory,
		names: word(1), unitFiles: word(4), fileNames: slice(7, 1), pcTables: word(10), funcs: word(13),
		funcIndex: slice(16, 8), text: span{word(22), word(21)}, bss: span{word(28), word(29)},
		types: word(built.types), funcData: word(built.funcData),
	}
	if built.typeLinks != 0 {
		m.links = slice(built.typeLinks, 4)
	} else {
		m.unnamed = span{m.types + remote.WordSize, m.types + word(built.typesSize)}
	}
	return m
}

// files yields the name of every source file.
func (m *module) files() iter.Seq[string] {
	return func(yield func(string) bool) {
		const maxBytes = 8 << 20
		c := m.memory.At(m.fileNames.start)
		for c.Before(min(m.fileNames.end, m.fileNames.start+maxBytes)) && yield(c.Text()) {
		}
	}
}

// function is the runtime's record of one function.
type function struct {
	module        *module
	entry, record uint64
}

// Offsets in a function's record.
const (
	funcName       = 4
	funcFrameSizes = 16
	funcFiles      = 20
	funcLines      = 24
	funcTableCount = 28
	funcUnit       = 32
	funcKind       = 40
	funcTables     = 44
)

func (m *module) functionAt(pc uint64) (function, bool) {
	const entrySize, maxFunctions = 8, 1 << 24
	if !m.text.holds(pc) {
		return function{}, false
	}
	count := int(min((m.funcIndex.end-m.funcIndex.start)/entrySize, maxFunctions))
	entry := func(i int) uint64 { return m.funcIndex.start + uint64(i)*entrySize }
	after := sort.Search(count, func(i int) bool { return m.text.start+uint64(m.memory.U32(entry(i))) > pc })
	if after == 0 || after == count {
		return function{}, false
	}
	at := entry(after - 1)
	return function{m, m.text.start + uint64(m.memory.U32(at)), m.funcs + uint64(m.memory.U32(at+4))}, true
}

func (f function) field(offset uint64) uint32 { return f.module.memory.U32(f.record + offset) }

func (f function) name() string {
	return f.module.memory.Text(f.module.names + uint64(f.field(funcName)))
}

// special is true of a few functions of the runtime, and of the wrappers that the compiler writes.
func (f function) special() bool { return uint8(f.field(funcKind)) != 0 }

// value looks pc up in the table whose offset is in a field. It gives -1 if there is no value.
func (f function) value(field, pc uint64) int {
	table := f.field(field)
	if table == 0 {
		return -1
	}
	c := f.module.memory.At(f.module.pcTables + uint64(table))
	value, end := int32(-1), f.entry
	for first := true; ; first = false {
		zigzag := uint32(c.Varint())
		if zigzag == 0 && !first {
			return -1
		}
		value += int32(-(zigzag & 1) ^ zigzag>>1)
		end += c.Varint() * f.module.arch.InstructionUnit
		if pc < end {
			return int(value)
		}
	}
}

func (f function) position(pc uint64) (file string, line int) {
	index, line := f.value(funcFiles, pc), f.value(funcLines, pc)
	if index < 0 || line < 0 {
		return "", 0
	}
	m := f.module
	name := m.fileNames.start + uint64(m.memory.U32(m.unitFiles+4*(uint64(f.field(funcUnit))+uint64(index))))
	if file = m.memory.Text(name); file == "" || !m.fileNames.holds(name) {
		return "", 0
	}
	return file, line
}

// inlinedAt names the function that was inlined at pc, and gives a pc that has the position of its call.
func (f function) inlinedAt(pc uint64) (name string, call uint64, ok bool) {
	const indexTable, treeData, nodeSize = 2, 3, 16
	tables, dataCount := uint64(f.field(funcTableCount)), f.field(funcKind)>>24
	if tables <= indexTable || dataCount <= treeData {
		return "", 0, false
	}
	index := f.value(funcTables+4*indexTable, pc)
	if index < 0 {
		return "", 0, false
	}
	m := f.module
	node := m.funcData + uint64(f.field(funcTables+4*(tables+treeData))) + uint64(index)*nodeSize
	return m.memory.Text(m.names + uint64(m.memory.U32(node+4))), f.entry + uint64(m.memory.U32(node+8)), true
}
