package v8

// layout has what differs between versions, as offsets in bytes unless it says otherwise. A wrong one can give
// plausible lines, so only a version that has passed the tests of package node gets a row.
type layout struct {
	major, minor int
	// These are counted from the isolate's pointer to itself in its ThreadLocalTop.
	currentContext, exitFrame int64
	// functionShared is followed by the function's context.
	functionShared uint64
	// sharedName is followed, a word later, by the script.
	sharedName  uint64
	scopeLocals uint64
	// bytecodeStart is the size of a BytecodeArray's header.
	bytecodePositions, bytecodeStart uint64
	// positionFlags is the number of bits below each code offset in a table of positions.
	positionFlags int
	// codeData is the deoptimization data or the bytecode, and is followed by the table of positions.
	codeData uint64
	// These are indexes into the deoptimization data. dataOwner is followed by the inlining positions.
	dataLiterals, dataOwner int
	descriptors             uint64
	// dictionaryStart is the index of a NameDictionary's first key.
	dictionaryStart int
}

var layouts = [...]layout{
	{10, 2, 8, 112, 24, 16, 32, 32, 56, 1, 16, 2, 6, 24, 5},  // Node 18
	{11, 3, 8, 112, 24, 16, 32, 32, 54, 1, 16, 2, 6, 24, 6},  // Node 20
	{12, 4, -80, -96, 32, 16, 32, 24, 64, 1, 8, 2, 6, 24, 6}, // Node 22
	{13, 6, -80, -96, 32, 24, 48, 24, 64, 1, 8, 3, 7, 24, 6}, // Node 24
	{14, 1, -80, -96, 32, 24, 48, 24, 64, 2, 8, 3, 7, 32, 6}, // Node 25
	{14, 6, -80, -96, 32, 24, 48, 24, 64, 2, 8, 3, 7, 32, 6}, // Node 26
}
