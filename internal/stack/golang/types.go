package golang

import (
	"reflect"
	"sort"
	"strings"

	"github.com/timebox/timebox/internal/stack/remote"
)

// goType is a description of a type, as internal/abi defines it. Its address is 0 if it was not found.
type goType struct {
	module  *module
	address uint64
}

// Offsets in the description of a type.
const (
	typeFlags   = 20
	typeName    = 40
	typeElement = 48
	typeFields  = 56
)

// typeList is a list of types that is sorted by their spelling.
type typeList struct {
	module  *module
	count   int
	address func(i int) uint64
}

// pointerTypes lists the unnamed types, or at least the pointers, which come first among them.
func (m *module) pointerTypes() typeList {
	const maxTypes = 1 << 24
	if m.links != (span{}) {
		count := int(min((m.links.end-m.links.start)/4, maxTypes))
		return typeList{
			m, count, func(i int) uint64 { return m.types + uint64(m.memory.U32(m.links.start+4*uint64(i))) },
		}
	}
	var addresses []uint64
	end := min(m.unnamed.end, m.unnamed.start+maxScan)
	for t := (goType{m, m.unnamed.start}); t.address < end && t.is(reflect.Pointer); t.address += t.pointerSize() {
		addresses = append(addresses, t.address)
	}
	return typeList{m, len(addresses), func(i int) uint64 { return addresses[i] }}
}

func (l typeList) find(spelling string) goType {
	at := func(i int) goType { return goType{l.module, l.address(i)} }
	i, found := sort.Find(l.count, func(i int) int { return strings.Compare(spelling, at(i).spelling()) })
	if !found {
		return goType{module: l.module}
	}
	return at(i)
}

// pointerSize is the size of a pointer type's description, with the table of methods that may follow it.
func (t goType) pointerSize() uint64 {
	const plainSize, hasMethods, countAt, headerSize, methodSize = typeElement + remote.WordSize, 1, 4, 16, 16
	memory := t.module.memory
	if memory.U32(t.address+typeFlags)&hasMethods == 0 {
		return plainSize
	}
	return plainSize + headerSize + methodSize*uint64(uint16(memory.U32(t.address+plainSize+countAt)))
}

func (t goType) spelling() string {
	const extraStar = 2
	memory := t.module.memory
	text := t.module.nameAt(t.module.types + uint64(memory.U32(t.address+typeName)))
	if memory.U32(t.address+typeFlags)&extraStar != 0 {
		return strings.TrimPrefix(text, "*")
	}
	return text
}

func (t goType) is(kind reflect.Kind) bool {
	const kindMask = 0x1f
	return t.address != 0 && reflect.Kind(t.module.memory.U32(t.address+typeFlags)>>24&kindMask) == kind
}

func (t goType) element() goType {
	if !t.is(reflect.Pointer) {
		return goType{module: t.module}
	}
	return goType{t.module, t.module.memory.Word(t.address + typeElement)}
}

func (t goType) field(name string) (fieldType goType, offset uint64) {
	const maxFields = 256
	m := t.module
	if t.is(reflect.Struct) {
		c := m.memory.At(m.memory.Word(t.address + typeFields))
		for range min(m.memory.Word(t.address+typeFields+remote.WordSize), maxFields) {
			nameAddress, typeAddress, offset := c.U64(), c.U64(), c.U64()
			if m.nameAt(nameAddress) == name {
				return goType{m, typeAddress}, offset
			}
		}
	}
	return goType{module: m}, 0
}

// nameAt reads a name, or enough of a long one to compare it.
func (m *module) nameAt(address uint64) string {
	const flagsSize, enough = 1, 64
	c := m.memory.At(address + flagsSize)
	return string(c.Bytes(int(min(c.Varint(), enough))))
}
