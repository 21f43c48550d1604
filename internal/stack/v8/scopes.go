package v8

import (
	"iter"

	"github.com/timebox/timebox/internal/stack/remote"
)

// The slots of a scope, which V8 calls a context. The variables that closures have captured follow. Only some scopes
// have an extension.
const scopeInfoSlot, outerScopeSlot, extensionSlot = 0, 1, 2

// maxInlineNames is the number of variables from which their names are in a table.
const maxInlineNames = 75

// scope is where a function was made.
func (v Value) scope() Value {
	if v.kind() != function {
		return Value{}
	}
	return v.field(v.heap.functionShared + remote.WordSize).as(scope)
}

// scopes yields the scope of a function, and then those around it.
func (v Value) scopes() iter.Seq[Value] {
	const maxDepth = 16
	return func(yield func(Value) bool) {
		for depth, s := 0, v.scope(); depth < maxDepth && s.Exists() && s != s.globalScope() && yield(s); depth++ {
			s = s.slot(outerScopeSlot).as(scope)
		}
	}
}

// globalScope is the outermost around a scope, which V8 calls the native context.
func (v Value) globalScope() Value { return v.field(classAt).field(32).as(scope) }

// Global returns the global object that a function sees.
func (v Value) Global() Value { return v.scope().globalScope().slot(extensionSlot).as(globalObject) }

// Variable returns the value that a name has for a function, if some closure has captured that variable.
func (v Value) Variable(name string) Value {
	for s := range v.scopes() {
		index := s.slot(scopeInfoSlot).indexOfLocal(name)
		if index < 0 {
			continue
		}
		if s.slot(extensionSlot).kind() == module {
			index++
		}
		return s.slot(extensionSlot + index).unboxed()
	}
	return Value{}
}

func (v Value) unboxed() Value {
	if v.kind() == contextCell {
		return v.field(8)
	}
	return v
}

// locals returns the offset in a ScopeInfo of its variables' names, and their number.
func (v Value) locals() (namesAt uint64, count int) {
	if v.kind() != scopeInfo {
		return 0, 0
	}
	namesAt, count = v.heap.scopeLocals, max(0, v.field(24).small())
	// That of a module has the number of its imports and exports first.
	if count > 0 && isSmall(v.field(namesAt).word) {
		namesAt += remote.WordSize
	}
	return namesAt, count
}

func (v Value) indexOfLocal(name string) int {
	const firstKey = 3
	namesAt, count := v.locals()
	if count >= maxInlineNames {
		table := v.field(namesAt)
		for index, key := range table.slots(firstKey, 2) {
			if key.Text() == name {
				return table.slot(index + 1).small()
			}
		}
		return -1
	}
	for index := range count {
		if v.field(namesAt+uint64(index)*remote.WordSize).Text() == name {
			return index
		}
	}
	return -1
}

// functionName finds the name in a ScopeInfo, or else the one that V8 has inferred. Both lie among the few optional
// words that follow the names and the modes of the variables.
func (v Value) functionName() string {
	const optionalWords = 4
	at, count := v.locals()
	names := count
	if count >= maxInlineNames {
		names = 1
	}
	for index := range optionalWords {
		word := v.field(at + uint64(names+count+index)*remote.WordSize)
		if word.Text() != "" || !isSmall(word.word) && word.kind() != text {
			return word.Text()
		}
	}
	return ""
}
