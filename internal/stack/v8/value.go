package v8

import (
	"iter"
	"math"

	"github.com/timebox/timebox/internal/stack/remote"
)

// maxReads bounds the work on one Heap, whatever loops its objects may form.
const maxReads = 8 << 20

// Heap is the process's memory at about one moment. It does not notice changes to what it has read.
type Heap struct {
	*remote.Memory
	*Engine
	reads int
	// These remember by address what has been decoded.
	classTypes map[uint64]uint16
	fields     map[uint64]map[string]int
	texts      map[uint64]string
	codeAtPC   map[uint64]compiled
}

// Heap starts a new look at the memory.
func (e *Engine) Heap() *Heap {
	return &Heap{
		Memory: remote.NewHeap(e.ctx, e.target), Engine: e,
		classTypes: map[uint64]uint16{}, fields: map[uint64]map[string]int{},
		texts: map[uint64]string{}, codeAtPC: map[uint64]compiled{},
	}
}

// Value is a small integer, or a pointer to an object in the heap. Two are equal if they are the same object in the
// same Heap. The zero Value is nothing.
type Value struct {
	heap *Heap
	word uint64
}

// ValueAt reads the value that is stored at an address.
func (h *Heap) ValueAt(address uint64) Value {
	h.reads++
	if !h.Afford(h.reads < maxReads) {
		return Value{}
	}
	return Value{h, h.Word(address)}
}

func isPointer(word uint64) bool { return word&7 == 1 && word>>48 == 0 && word > 1<<12 }

// isSmall reports whether a word is an integer, which V8 keeps in the upper half.
func isSmall(word uint64) bool { return uint32(word) == 0 }

func (v Value) small() int { return int(int32(v.word >> 32)) }

func (v Value) address() uint64 { return v.word - 1 }

func (v Value) field(offset uint64) Value {
	if !isPointer(v.word) {
		return Value{}
	}
	return v.heap.ValueAt(v.address() + offset)
}

// bits reads up to 32 bits that are not a value.
func (v Value) bits(offset uint64) uint32 {
	if !isPointer(v.word) {
		return 0
	}
	return v.heap.U32(v.address() + offset)
}

// Offsets that all objects, or all hidden classes, have in common.
const (
	classAt, propertiesAt, elementsAt, firstFieldAt = 0, 8, 16, 24
	classSizeAt, classTypeAt                        = 8, 12
	// noType is no instance type.
	noType = math.MaxUint16
)

func (v Value) instanceType() uint16 {
	class := v.field(classAt)
	if !isPointer(class.word) {
		return noType
	}
	number, known := v.heap.classTypes[class.word]
	if !known {
		number = noType
		if v.heap.kindOfType(uint16(class.field(classAt).bits(classTypeAt))) == hiddenClass {
			number = uint16(class.bits(classTypeAt))
		}
		v.heap.classTypes[class.word] = number
	}
	return number
}

func (e *Engine) kindOfType(number uint16) kind {
	if int(number) >= len(e.kinds) {
		return unknown
	}
	return e.kinds[number]
}

func (v Value) kind() kind {
	if !isPointer(v.word) {
		return unknown
	}
	return v.heap.kindOfType(v.instanceType())
}

// as returns the value if it is of the given kind, and otherwise nothing.
func (v Value) as(k kind) Value {
	if v.kind() != k {
		return Value{}
	}
	return v
}

// length is that of one of V8's own arrays. Some versions store it as a value, and others as a plain number.
func (v Value) length() int {
	size := v.field(8)
	if isSmall(size.word) {
		return max(0, size.small())
	}
	return max(0, int(int32(size.word)))
}

func (v Value) slot(index int) Value { return v.field(16 + remote.WordSize*uint64(index)) }

// slots yields the elements of one of V8's own arrays, from first on in the given steps.
func (v Value) slots(first, step int) iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		for index, length := first, v.length(); index < length && v.heap.Err() == nil && yield(index, v.slot(index)); {
			index += step
		}
	}
}

// bytes returns the content of a ByteArray, or nil.
func (v Value) bytes() []byte {
	const maxLength = 1 << 20
	// They have no kind, but a missing one is an oddball.
	if !isPointer(v.word) || v.kind() != unknown || v.length() > maxLength {
		return nil
	}
	return v.heap.Bytes(v.address()+16, v.length())
}

// Exists reports whether the value is other than nothing, null and undefined.
func (v Value) Exists() bool { return v.heap != nil && (v.kind() != oddball || v.oddballKind() <= 1) }

// IsTrue reports whether it is the value true.
func (v Value) IsTrue() bool { return v.kind() == oddball && v.oddballKind() == 1 }

// oddballKind is 0 for false and 1 for true.
func (v Value) oddballKind() int { return v.field(40).small() }

// IsObject reports whether it is an object, a function included.
func (v Value) IsObject() bool { return v.kind() >= object }

// Number is 0 for anything that is not a number.
func (v Value) Number() float64 {
	if isSmall(v.word) {
		return float64(v.small())
	}
	return math.Float64frombits(v.as(boxedNumber).field(8).word)
}

// Identity is the same for an object in any Heap, until the object moves.
type Identity uint64

// Identity is that of the object.
func (v Value) Identity() Identity { return Identity(v.word) }
