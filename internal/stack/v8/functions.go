package v8

import (
	"encoding/binary"
	"iter"

	"github.com/timebox/timebox/internal/stack/remote"
)

// Frame is a place in a function.
type Frame struct {
	// shared is the SharedFunctionInfo, which all closures of one function have in common.
	shared Value
	Name   string
	// Script is the name under which its source was loaded: a path, a URL, or one such as "node:fs".
	Script string
	// Source is that whole text, and Position counts UTF-16 units in it. It is NoPosition if unknown.
	Source   Value
	Position int
}

// NoPosition is a Frame's unknown Position.
const NoPosition = -1

const scriptSourceAt, scriptNameAt = 8, 16

func frameAt(shared Value, position int) Frame {
	origin := shared.script()
	if !origin.Exists() {
		return Frame{Position: NoPosition}
	}
	name := shared.field(shared.heap.sharedName)
	f := Frame{
		shared: shared, Name: name.Text(), Script: origin.field(scriptNameAt).Text(),
		Source: origin.field(scriptSourceAt), Position: position,
	}
	if name.kind() == scopeInfo {
		f.Name = name.functionName()
	}
	return f
}

// Start returns the place at which a function begins. A built-in one has no Script.
func (v Value) Start() Frame { return frameAt(v.shared(), v.shared().startPosition()) }

// Script is the name of the script that has a function, or "".
func (v Value) Script() string { return v.shared().script().field(scriptNameAt).Text() }

func (v Value) shared() Value {
	if v.kind() != function {
		return Value{}
	}
	return v.field(v.heap.functionShared).as(sharedInfo)
}

func (v Value) script() Value {
	// In old versions, a function whose coverage is counted has a DebugInfo in between.
	const inDebugInfo = 24
	if v.kind() != sharedInfo {
		return Value{}
	}
	origin := v.field(v.heap.sharedName + 2*remote.WordSize)
	if origin.kind() == unknown {
		origin = origin.field(inDebugInfo)
	}
	return origin.as(script)
}

func (v Value) bytecode() Value {
	data := v.field(8)
	if data.kind() == code {
		data = data.field(v.heap.codeData)
	}
	return data.as(bytecode)
}

func (v Value) startPosition() int {
	if data := v.field(8); data.kind() == uncompiled {
		return int(data.bits(16))
	}
	return v.bytecode().positionOfBytecode(functionEntry)
}

// functionEntry is the offset before the first bytecode.
const functionEntry = -1

// positionOfRegister takes the offset as the interpreter keeps it, counted from the pointer to the array.
func (v Value) positionOfRegister(register Value) int {
	if !v.Exists() || !isSmall(register.word) {
		return NoPosition
	}
	return v.positionOfBytecode(register.small() + 1 - int(v.heap.bytecodeStart))
}

func (v Value) positionOfBytecode(offset int) int {
	if !v.Exists() || offset < functionEntry || offset >= v.length() {
		return NoPosition
	}
	var found location
	for start, at := range v.heap.positions(v.field(v.heap.bytecodePositions).bytes()) {
		if start >= v.length() {
			return NoPosition // The table is not of this code, or not in this format.
		} else if start <= offset {
			found = at
		}
	}
	return found.position()
}

// location is V8's SourcePosition. The zero value is none.
type location uint64

func (l location) position() int {
	const external, positionMask = 1, 1<<30 - 1
	if l&external != 0 {
		return NoPosition
	}
	return int(l>>1&positionMask) - 1
}

// inlining is the number of the inlined call that holds the position, or -1.
func (l location) inlining() int { return int(l>>31&0xffff) - 1 }

// positions yields the entries of a table: each is the offset in the code from which a location holds.
func (l *layout) positions(table []byte) iter.Seq2[int, location] {
	return func(yield func(int, location) bool) {
		for start, at := functionEntry, int64(0); ; {
			codeStep, codeSize := binary.Uvarint(table)
			sourceStep, sourceSize := binary.Varint(table[max(codeSize, 0):])
			if codeSize <= 0 || sourceSize <= 0 {
				return
			}
			table, start, at = table[codeSize+sourceSize:], start+int(uint32(codeStep>>l.positionFlags)), at+sourceStep
			if !yield(start, location(at)) {
				return
			}
		}
	}
}
