package v8

import (
	"iter"

	"github.com/timebox/timebox/internal/stack/remote"
)

// Get follows a path of own data properties. A symbol is named as it prints, "Symbol(refed)", and so is a private
// field.
func (v Value) Get(path ...string) Value {
	for _, name := range path {
		v = v.property(name)
	}
	return v
}

// classFlagsAt has whether a hidden class is that of a dictionary, and its number of properties.
const classFlagsAt = 16

func (v Value) property(name string) Value {
	const isDictionary, cellNameAt, cellValueAt = 1 << 21, 8, 24
	if !v.IsObject() {
		return Value{}
	}
	class, store := v.field(classAt), v.field(propertiesAt)
	switch {
	case v.kind() == globalObject:
		for _, cell := range store.slots(0, 1) {
			if cell.as(propertyCell).field(cellNameAt).key() == name {
				return cell.field(cellValueAt)
			}
		}
	case class.bits(classFlagsAt)&isDictionary != 0:
		for index, key := range store.slots(v.heap.dictionaryStart, 3) {
			if key.key() == name {
				return store.slot(index + 1)
			}
		}
	default:
		// The first fields lie in the object, up to its end, and the rest in its store.
		index, has := class.fieldIndexes()[name]
		size, start := int(uint8(class.bits(classSizeAt))), int(uint8(class.bits(classSizeAt)>>8))
		if has && start+index < size {
			return v.field(uint64(start+index) * remote.WordSize)
		} else if has {
			return store.slot(start + index - size)
		}
	}
	return Value{}
}

func (v Value) key() string {
	if v.kind() == symbol {
		return "Symbol(" + v.field(16).Text() + ")"
	}
	return v.Text()
}

// fieldIndexes decodes the descriptors of a hidden class.
func (v Value) fieldIndexes() map[string]int {
	const descriptorsAt, descriptorSize, countShift, indexShift, mask, isConstant = 40, 24, 10, 19, 1023, 32
	if v.kind() != hiddenClass {
		return nil
	}
	indexes, known := v.heap.fields[v.word]
	if known {
		return indexes
	}
	indexes = map[string]int{}
	descriptors := v.field(descriptorsAt)
	for i := range uint64(v.bits(classFlagsAt) >> countShift & mask) {
		at := v.heap.descriptors + i*descriptorSize
		if details := descriptors.field(at + remote.WordSize).small(); details&isConstant == 0 {
			indexes[descriptors.field(at).key()] = details >> indexShift & mask
		}
	}
	v.heap.fields[v.word] = indexes
	return indexes
}

// IsArray reports whether it is one of JavaScript's arrays.
func (v Value) IsArray() bool { return v.kind() == array }

// Element returns one of an array's.
func (v Value) Element(index int) Value {
	if index >= v.as(array).field(firstFieldAt).small() {
		return Value{}
	}
	return v.field(elementsAt).slot(index)
}

// Elements yields the objects in an array.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		length := v.as(array).field(firstFieldAt).small()
		for index, element := range v.as(array).field(elementsAt).slots(0, 1) {
			if index >= length || element.IsObject() && !yield(element) {
				return
			}
		}
	}
}

// Entry returns what a Map holds for a string.
func (v Value) Entry(key string) Value {
	const bucketCountSlot, firstBucket, entrySize = 2, 3, 3
	table := v.as(keyedMap).field(firstFieldAt)
	for index, candidate := range table.slots(firstBucket+max(0, table.slot(bucketCountSlot).small()), entrySize) {
		if candidate.Text() == key {
			return table.slot(index + 1)
		}
	}
	return Value{}
}

// Lookup returns what a WeakMap holds for a key.
func (v Value) Lookup(key Value) Value {
	const firstKey = 3
	table := v.as(weakMap).field(firstFieldAt)
	for index, candidate := range table.slots(firstKey, 2) {
		if candidate == key {
			return table.slot(index + 1)
		}
	}
	return Value{}
}

// Bound returns the function and the this of a bound function.
func (v Value) Bound() (target, this Value) {
	return v.as(boundFunction).field(firstFieldAt), v.as(boundFunction).field(firstFieldAt + remote.WordSize)
}
