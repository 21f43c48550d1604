package python

import "github.com/timebox/timebox/internal/stack/remote"

// item looks a name up in a module's dict, or gives 0.
func (h *heap) item(dict uint64, name string) uint64 {
	const keysAt, maxItems = 32, 1024
	h.Expect(h.typeOf(dict) == h.dictType)
	keys := h.Word(dict + keysAt)
	// The entries follow a table of indices. Each ends in its key and its value, and may begin with a hash.
	var entries, count uint64
	entrySize := uint64(3 * remote.WordSize)
	if h.minor >= 11 {
		const indexBytesLogAt, kindAt, countAt, indicesAt, anyKeys = 9, 10, 24, 32, 0
		entries, count = keys+indicesAt+1<<h.Byte(keys+indexBytesLogAt), h.Word(keys+countAt)
		if h.Byte(keys+kindAt) != anyKeys {
			entrySize -= remote.WordSize
		}
	} else {
		const slotsAt, countAt, indicesAt, maxWithByteIndices = 8, 32, 40, 0xFF
		indexBytes := h.Word(keys + slotsAt)
		if indexBytes > maxWithByteIndices {
			indexBytes *= 2
		}
		entries, count = keys+indicesAt+indexBytes, h.Word(keys+countAt)
	}
	for i := range min(count, maxItems) {
		end := entries + (i+1)*entrySize
		if key := h.Word(end - 2*remote.WordSize); key != 0 && h.text(key) == name {
			return h.Word(end - remote.WordSize)
		}
	}
	return 0
}

// firstAttribute is the attribute that a plain class sets first on its instances. Every version has its own place for
// the values, and the caller must check the type of what it gets.
func (h *heap) firstAttribute(instance uint64) uint64 {
	const dictAt, dictValuesAt, inlineValuesAt = 16, 40, 24
	switch {
	case h.minor >= 13:
		return h.Word(instance + inlineValuesAt)
	case h.minor == 12:
		// The pointer is kept less one, which tells it from that of a dict.
		return h.Word(h.Word(instance-3*remote.WordSize) + 1)
	case h.minor == 11:
		return h.Word(h.Word(instance - 4*remote.WordSize))
	}
	return h.Word(h.Word(h.Word(instance+dictAt) + dictValuesAt))
}

// slot is an attribute that an object's class, or a base of that, names in __slots__, or 0.
func (h *heap) slot(object uint64, name string) uint64 {
	const membersAt, baseAt, memberSize, offsetAt, maxBases, maxMembers = 240, 256, 40, 16, 16, 64
	for class, n := h.typeOf(object), 0; class != 0 && n < maxBases; class, n = h.Word(class+baseAt), n+1 {
		members := h.Word(class + membersAt)
		for at := members; members != 0 && at < members+maxMembers*memberSize && h.Word(at) != 0; at += memberSize {
			if h.CString(h.Word(at), maxText) == name {
				return h.Word(object + h.Word(at+offsetAt))
			}
		}
	}
	return 0
}
