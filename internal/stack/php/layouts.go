package php

// layout says where one minor version keeps things, in bytes from the start of each structure.
type layout struct {
	api int
	// current is in the executor's variables.
	current uint64
	// These are in a function that is written in PHP.
	opcodes, opcodeCount, file uint64
	// properties is in a class.
	properties uint64
}

// layouts has one row for each version, as testdata/layout.c prints it from that version's headers.
var layouts = [...]layout{
	{api: 20200930, current: 488, opcodes: 72, opcodeCount: 68, file: 144, properties: 120},  // 8.0
	{api: 20210902, current: 488, opcodes: 72, opcodeCount: 68, file: 144, properties: 120},  // 8.1
	{api: 20220829, current: 488, opcodes: 88, opcodeCount: 80, file: 152, properties: 120},  // 8.2
	{api: 20230831, current: 488, opcodes: 80, opcodeCount: 76, file: 144, properties: 120},  // 8.3
	{api: 20240924, current: 488, opcodes: 104, opcodeCount: 96, file: 168, properties: 120}, // 8.4
	{api: 20250925, current: 512, opcodes: 104, opcodeCount: 96, file: 168, properties: 120}, // 8.5
}
