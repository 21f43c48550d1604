package python

import (
	"encoding/binary"
	"strings"

	"github.com/timebox/timebox/internal/stack/remote"
)

// These offsets are the same in every version.
const (
	typeAt, sizeAt         = 8, 16
	textStateAt, bytesAt   = 32, 32
	typeNameAt, typeSizeAt = 24, 32
	cellContentAt          = 16
)

const (
	maxText      = 4096
	maxLineTable = 1 << 20
	maxLocals    = 32
	// maxDecoded bounds the bytes of strings and line tables that one attempt goes through.
	maxDecoded = 8 << 20
)

// heap reads Python's objects during one attempt.
type heap struct {
	*remote.Memory
	*interpreter
	files  *files
	texts  map[uint64]string
	places map[position]place
	seen   map[uint64]bool

	frameCount, decoded int
	// taskBudget is how many more tasks may be read, besides those that the loops were started for.
	taskBudget int
}

func newHeap(memory *remote.Memory, python *interpreter, files *files) *heap {
	return &heap{
		Memory: memory, interpreter: python, files: files,
		texts: make(map[uint64]string), places: make(map[position]place), seen: make(map[uint64]bool),
	}
}

func (h *heap) typeOf(object uint64) uint64 { return h.Word(object + typeAt) }

func (h *heap) typeName(object uint64) string {
	return h.CString(h.Word(h.typeOf(object)+typeNameAt), maxText)
}

// reference reads a slot of a frame, whose low bits are flags from 3.14 on.
func (h *heap) reference(slot uint64) uint64 { return h.Word(slot) &^ 3 }

// visit fails when a chain of pointers comes back to where it has been.
func (h *heap) visit(address uint64) bool {
	fresh := !h.seen[address]
	h.seen[address] = true
	return h.Expect(fresh) && h.Err() == nil
}

// content reads the body of an object, within the attempt's budget.
func (h *heap) content(address, size, limit uint64) []byte {
	if !h.Expect(size <= limit) {
		return nil
	}
	content := h.Bytes(address, int(size))
	h.decoded += len(content)
	h.Afford(h.decoded <= maxDecoded)
	return content
}

// text reads a str.
func (h *heap) text(object uint64) string {
	const compact, ascii = 1 << 5, 1 << 6
	text, known := h.texts[object]
	if known {
		return text
	}
	state, length := h.Byte(object+textStateAt), h.Word(object+sizeAt)
	width := uint64(state >> 2 & 7)
	if !h.Expect(h.typeOf(object) == h.textType && state&compact != 0 &&
		length <= maxText && (width == 1 || width == 2 || width == 4)) {
		return ""
	}
	start := h.wideText
	if state&ascii != 0 {
		start = h.asciiText
	}
	text = decodeText(h.content(object+start, length*width, maxText*width), int(width))
	h.texts[object] = text
	return text
}

func decodeText(raw []byte, width int) string {
	// Python keeps the bytes of a file's name that are not UTF-8 as these surrogates.
	const firstEscape, lastEscape = 0xDC80, 0xDCFF
	var text strings.Builder
	for ; len(raw) >= width; raw = raw[width:] {
		var unit [4]byte
		copy(unit[:], raw[:width])
		character := rune(binary.LittleEndian.Uint32(unit[:]))
		if firstEscape <= character && character <= lastEscape {
			text.WriteByte(byte(character))
		} else {
			text.WriteRune(character)
		}
	}
	return text.String()
}

// local is the object in one of a frame's first variables, or 0. Its value is never reported.
func (h *heap) local(f frame, name string) uint64 {
	var object uint64
	found := h.Try(func() {
		slots := f.address + h.frame.locals
		for _, namesAt := range []uint64{h.code.localNames, h.code.cellNames} {
			if namesAt == 0 || object != 0 {
				break
			}
			names := h.Word(f.code + namesAt)
			h.Expect(h.typeOf(names) == h.tupleType)
			count := h.Word(names + sizeAt)
			for i := range min(count, maxLocals) {
				if h.text(h.Word(names+h.tupleItems+i*remote.WordSize)) == name {
					object = h.reference(slots + i*remote.WordSize)
					break
				}
			}
			slots += count * remote.WordSize
		}
		if h.typeOf(object) == h.cellType {
			object = h.Word(object + cellContentAt)
		}
	})
	if !found {
		return 0
	}
	return object
}
