package golang

import (
	"errors"
	"reflect"
	"sort"
	"strings"

	"github.com/timebox/timebox/internal/stack/remote"
)

// layout has the offsets of the fields that are read. Those of the last three groups are optional.
type layout struct {
	stack, status, sp, pc, self, syscallSP, syscallPC uint64
	id, parentID, startPC, goPC, m, threadID          uint64

	hasChannels                                  bool
	waiting, nextWait, channel, element, buffers uint64

	hasTimers        bool
	timer, timerWhen uint64

	hasTests bool
	testName uint64
}

func readLayout(m *module) (*layout, error) {
	g := m.pointerType("*runtime.g").element()
	complete := true
	offset := func(in goType, path ...string) uint64 {
		var sum uint64
		for _, name := range path {
			var at uint64
			in, at = in.field(name)
			sum += at
		}
		complete = complete && in.address != 0
		return sum
	}
	pointee := func(in goType, name string) goType {
		pointer, _ := in.field(name)
		return pointer.element()
	}
	l := &layout{
		stack: offset(g, "stack"), status: offset(g, "atomicstatus"),
		sp: offset(g, "sched", "sp"), pc: offset(g, "sched", "pc"), self: offset(g, "sched", "g"),
		syscallSP: offset(g, "syscallsp"), syscallPC: offset(g, "syscallpc"),
		id: offset(g, "goid"), parentID: offset(g, "parentGoid"), startPC: offset(g, "startpc"), goPC: offset(g, "gopc"),
		m: offset(g, "m"), threadID: offset(pointee(g, "m"), "procid"),
	}
	if !complete {
		return nil, errors.New("the layout of a goroutine is unknown")
	}

	wait, channel := pointee(g, "waiting"), m.pointerType("*runtime.hchan").element()
	l.waiting, l.nextWait, l.channel = offset(g, "waiting"), offset(wait, "waitlink"), offset(wait, "c")
	l.element, l.buffers = offset(channel, "elemtype"), offset(channel, "dataqsiz")
	l.hasChannels = complete

	l.timer, l.timerWhen = offset(channel, "timer"), offset(pointee(channel, "timer"), "when")
	l.hasTimers = complete

	complete = true
	l.testName = offset(m.pointerType("*testing.T").element(), "common", "name")
	l.hasTests = complete
	return l, nil
}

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

// pointerType searches the list of unnamed types, which is sorted by their spelling.
func (m *module) pointerType(spelling string) goType {
	const maxTypes = 1 << 24
	at := func(i int) goType { return goType{m, m.types + uint64(m.memory.U32(m.links.start+4*uint64(i)))} }
	count := int(min((m.links.end-m.links.start)/4, maxTypes))
	i, found := sort.Find(count, func(i int) int { return strings.Compare(spelling, at(i).spelling()) })
	if !found {
		return goType{module: m}
	}
	return at(i)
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
