package v8

import (
	"encoding/binary"
	"slices"

	"github.com/timebox/timebox/internal/stack/remote"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// pageSize is the size and the alignment of the pages of V8's heap.
const pageSize = 256 << 10

// compiled is the machine code that V8 has made of a function. The zero value is none.
type compiled struct {
	code  Value
	start uint64
}

// compiledAt searches back from an address for the header of the code that holds it.
func (h *Heap) compiledAt(pc uint64) compiled {
	const codeAt, startAt = 8, 40
	found, known := h.codeAtPC[pc]
	mapping := remote.MappingAt(h.target.Mappings(), pc)
	if known || mapping == nil || !mapping.Executable || !isAnonymous(mapping) {
		return found
	}
	lowest := max(mapping.Start, pc&^(pageSize-1))
	for at := pc &^ 7; at >= lowest && found.start == 0 && h.Err() == nil; at -= remote.WordSize {
		if !isPointer(h.Word(at)) {
			continue
		}
		switch header := (Value{h, at + 1}); {
		case header.kind() == instructions:
			found.code = header.field(codeAt).as(code)
			found.start = max(found.code.field(startAt).word, at)
		case header.kind() == code && h.codeHeader != 0:
			found = compiled{header, at + h.codeHeader}
		}
	}
	if !found.code.Exists() || found.start > pc {
		found = compiled{}
	}
	h.codeAtPC[pc] = found
	return found
}

func (c compiled) data() Value { return c.code.field(c.code.heap.codeData) }

func (c compiled) table() []byte { return c.code.field(c.code.heap.codeData + remote.WordSize).bytes() }

// isOf reports whether it is the code of the given function.
func (c compiled) isOf(shared Value) bool {
	switch {
	case !c.code.Exists():
		return false
	case c.data().kind() == bytecode:
		return c.data() == shared.bytecode()
	}
	// Some versions have a wrapper in between.
	owner := c.data().slot(shared.heap.dataOwner)
	return owner == shared || owner.field(8) == shared
}

// frames returns the calls that are under way at an address, which are several where some were inlined.
func (c compiled) frames(shared Value, pc uint64) (frames []Frame) {
	const entrySize, maxInlined, weak = 16, 32, 2
	h, data, offset := shared.heap, c.data(), int(pc-c.start)
	if data.kind() == bytecode {
		return []Frame{frameAt(shared, c.baselinePosition(offset))}
	}
	var at location
	for start, next := range h.positions(c.table()) {
		if start > offset {
			break
		}
		at = next
	}
	inlinings := data.slot(h.dataOwner + 1).bytes()
	for at.inlining() >= 0 {
		entry := inlinings[min(len(inlinings), at.inlining()*entrySize):]
		if len(entry) < entrySize || len(frames) == maxInlined {
			return []Frame{frameAt(shared, NoPosition)}
		}
		callee := shared
		if literal := int(int32(binary.LittleEndian.Uint32(entry[8:]))); literal >= 0 {
			callee = Value{h, data.slot(h.dataLiterals).slot(literal).word &^ weak}
		}
		frames, at = append(frames, frameAt(callee, at.position())), location(binary.LittleEndian.Uint64(entry))
	}
	return append(frames, frameAt(shared, at.position()))
}

// baselinePosition is for code that is compiled one bytecode at a time. Its table has only the length of the machine
// code for the prologue and for each bytecode, so the bytecodes have to be counted off.
func (c compiled) baselinePosition(pcOffset int) int {
	const scales, prefixes = 3, 2
	h, array := c.code.heap, c.data()
	sizes, table := h.bytecodeSizes(), c.table()
	count := len(sizes) / scales
	for end, offset := 0, functionEntry; count > 0 && offset < array.length(); {
		length, size := binary.Uvarint(table)
		if size <= 0 {
			break
		}
		if table, end = table[size:], end+int(length); pcOffset < end {
			return array.positionOfBytecode(offset)
		} else if offset == functionEntry {
			offset = 0
			continue
		}
		// A prefix widens the operands of the bytecode that follows.
		scale, operation := 0, int(h.Byte(array.address()+h.bytecodeStart+uint64(offset)))
		if operation < prefixes {
			scale, offset = operation+1, offset+1
			operation = int(h.Byte(array.address() + h.bytecodeStart + uint64(offset)))
		}
		if operation >= count {
			break
		}
		offset += int(sizes[scale*count+operation])
	}
	return NoPosition
}

// readBytecodeSizes returns V8's table of them, or nil if the build has been stripped of that symbol.
func (e *Engine) readBytecodeSizes(exports remote.Exports, image string) []byte {
	const name, fewest, most = "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE", 3 * 150, 3 * 256
	symbol := exports.Symbol(name)
	if !symbol.Defined {
		symbol = e.searchSymbols(image, name, func(s remote.Symbol) bool {
			return !s.Function && s.Size >= fewest && s.Size <= most
		})
	}
	return remote.NewCache(e.ctx, e.target).Bytes(symbol.Value, int(min(symbol.Size, most)))
}

// searchSymbols goes through the file's full table, and compares the names of those that fit. The Value that it
// returns is an address in the process.
func (e *Engine) searchSymbols(image, name string, fits func(remote.Symbol) bool) remote.Symbol {
	mappings := e.target.Mappings()
	mapped := slices.IndexFunc(mappings, func(m inspect.Mapping) bool { return m.Path == image && m.Executable })
	file, err := e.target.Open(image)
	if err != nil {
		return remote.Symbol{}
	}
	defer file.Close()
	elf, err := remote.ReadELF(e.ctx, file)
	if err != nil || mapped < 0 {
		return remote.Symbol{}
	}
	table, names := elf.Section(".symtab"), elf.Section(".strtab")
	bias, known := elf.Bias(&mappings[mapped])
	if table == nil || names == nil || !known {
		return remote.Symbol{}
	}
	content := remote.NewCache(e.ctx, file)
	for c := content.At(table.Offset); c.Before(table.Offset + table.Size); {
		if s := c.Symbol(); fits(s) && content.CString(names.Offset+s.Name, len(name)+1) == name {
			s.Value += bias
			return s
		}
	}
	return remote.Symbol{}
}
