package ruby

import "github.com/timebox/timebox/internal/stack/remote"

// An object begins with its flags and its class. The low bits of the flags are its type.
const (
	classAt  = 8
	typeMask = 0x1f
	// storageFlag says of a string that its content lies elsewhere, and of an array or object that it lies within.
	storageFlag = 1 << 13

	objectType, stringType, arrayType, hashType, fileType, dataType = 0x01, 0x05, 0x07, 0x08, 0x0b, 0x0c
	// The VM's own objects share a type, and are told apart by further bits.
	internalType, internalMask = 0x1a, 0xf01f
	methodType, codeType       = 0x601a, 0x701a
)

const (
	maxText = 4096
	// maxDecoded bounds the bytes of the strings that one attempt goes through.
	maxDecoded = 4 << 20
)

// heap reads Ruby's objects during one attempt.
type heap struct {
	*remote.Memory
	*interpreter
	files *files
	texts map[uint64]string

	frameCount, decoded int
}

// typeOf is 0 for a value that is no pointer, such as nil or a small number.
func (h *heap) typeOf(value uint64) uint64 {
	const lowestPointer = 4096
	if value < lowestPointer || value%remote.WordSize != 0 {
		return 0
	}
	flags := h.Word(value)
	if flags&typeMask == internalType {
		return flags & internalMask
	}
	return flags & typeMask
}

func (h *heap) expectType(value, want uint64) bool { return h.Expect(h.typeOf(value) == want) }

// text reads a String.
func (h *heap) text(value uint64) string {
	const lengthAt, pointerAt, lengthShift, lengthMask = 16, 24, 14, 0x1f
	text, known := h.texts[value]
	if known || !h.expectType(value, stringType) {
		return text
	}
	flags, start, length := h.Word(value), value+h.embeddedText, h.Word(value+lengthAt)
	if flags&storageFlag != 0 {
		start = h.Word(value + pointerAt)
	} else if h.version == 301 {
		length = flags >> lengthShift & lengthMask
	}
	text = string(h.Bytes(start, int(min(length, maxText))))
	h.decoded += len(text)
	if h.Afford(h.decoded <= maxDecoded) {
		h.texts[value] = text
	}
	return text
}

// item reads an element of an Array.
func (h *heap) item(array, index uint64) uint64 {
	const embeddedAt, lengthAt, pointerAt, lengthShift, lengthMask = 16, 16, 32, 15, 0x7f
	h.expectType(array, arrayType)
	flags := h.Word(array)
	start, length := array+embeddedAt, flags>>lengthShift&lengthMask
	if flags&storageFlag == 0 {
		start, length = h.Word(array+pointerAt), h.Word(array+lengthAt)
	}
	h.Expect(index < length)
	return h.Word(start + index*remote.WordSize)
}

// name is that of a symbol or a method, by its id.
func (h *heap) name(id uint64) string { return h.nameIn(h.Word(h.names), id) }

// nameIn looks in an array of chunks, each of which has a name and a symbol for so many ids. Every id but an
// operator's has flags in its low bits.
func (h *heap) nameIn(table, id uint64) string {
	const lastOperator, flagBits, chunk = 0xff, 4, 512
	if id > lastOperator {
		id >>= flagBits
	}
	return h.text(h.item(h.item(table, id/chunk), id%chunk*2))
}

// field is an instance variable of a plain object, by the order in which they were first set.
func (h *heap) field(object, index uint64) uint64 {
	const embeddedAt, heapFlag = 16, 1 << 16
	h.expectType(object, objectType)
	flags, start := h.Word(object), object+embeddedAt
	if h.version < 400 && flags&storageFlag == 0 || h.version >= 400 && flags&heapFlag != 0 {
		start = h.Word(object + h.fields)
	}
	return h.Word(start + index*remote.WordSize)
}

// lookUp gives the value of a symbol among the first keys of a Hash that has more than eight, or 0.
func (h *heap) lookUp(hash uint64, key string) uint64 {
	const tableFlag, pointerAt, embeddedAt, countAt, entriesAt = 1 << 15, 16, 24, 40, 48
	const entrySize, keyAt, valueAt, maxEntries, symbolTag, tagBits = 24, 8, 16, 64, 0x0c, 8
	h.Expect(h.typeOf(hash) == hashType && h.Word(hash)&tableFlag != 0)
	table := hash + embeddedAt
	if h.version < 303 {
		table = h.Word(hash + pointerAt)
	}
	for i := range min(h.Word(table+countAt), maxEntries) {
		entry := h.Word(table+entriesAt) + i*entrySize
		if symbol := h.Word(entry + keyAt); byte(symbol) == symbolTag && h.name(symbol>>tagBits) == key {
			return h.Word(entry + valueAt)
		}
	}
	return 0
}
