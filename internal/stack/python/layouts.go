package python

// layout says where one minor version keeps things, in bytes from the start of each structure.
// A field that a version lacks is 0.
type layout struct {
	minor int
	// interpreters is in _PyRuntime, and threads in an interpreter. From 3.13 on they move between
	// patch releases, so the row says where in _PyRuntime their offsets are published.
	interpreters, threads                   uint64
	publishedInterpreters, publishedThreads uint64
	// asciiText and wideText are where a string's characters start.
	tupleItems, asciiText, wideText uint64
	// closure is in a function.
	closure uint64

	thread threadLayout
	frame  frameLayout
	code   codeLayout
}

type threadLayout struct {
	next, interpreter, pthread, id uint64
	// frame is in the structure that cframe points to, if there is one.
	cframe, frame uint64
}

type frameLayout struct {
	caller, globals, locals, owner, code, instruction uint64
	// The value stack ends at the pointer top, or topIndex words after bottom or else after locals.
	top, topIndex, bottom uint64
	// inCoroutine is where a coroutine has its frame, or before 3.11 a pointer to it.
	inCoroutine uint64
}

type codeLayout struct {
	file, name, firstLine, lines, instructions uint64
	// Variables that closures share are named in cellNames, if there is that, and follow the others.
	localNames, cellNames uint64
}

// layouts has one row for each version, as TestVersionHasItsRow prints it from that version's headers.
var layouts = [...]layout{
	{
		minor: 8, interpreters: 32, threads: 8, tupleItems: 24, asciiText: 48, wideText: 72, closure: 48,
		thread: threadLayout{next: 8, interpreter: 16, pthread: 176, frame: 24},
		frame:  frameLayout{caller: 24, globals: 48, locals: 360, code: 32, instruction: 104, top: 72, inCoroutine: 16},
		code:   codeLayout{file: 104, firstLine: 40, name: 112, localNames: 72, cellNames: 88, lines: 120},
	},
	{
		minor: 9, interpreters: 32, threads: 8, tupleItems: 24, asciiText: 48, wideText: 72, closure: 48,
		thread: threadLayout{next: 8, interpreter: 16, pthread: 176, frame: 24},
		frame:  frameLayout{caller: 24, globals: 48, locals: 360, code: 32, instruction: 104, top: 72, inCoroutine: 16},
		code:   codeLayout{file: 104, firstLine: 40, name: 112, localNames: 72, cellNames: 88, lines: 120},
	},
	{
		minor: 10, interpreters: 32, threads: 8, tupleItems: 24, asciiText: 48, wideText: 72, closure: 72,
		thread: threadLayout{next: 8, interpreter: 16, pthread: 176, frame: 24},
		frame: frameLayout{
			caller: 24, globals: 48, locals: 352, code: 32, instruction: 96, bottom: 64, topIndex: 80, inCoroutine: 16,
		},
		code: codeLayout{file: 104, firstLine: 40, name: 112, localNames: 72, cellNames: 88, lines: 120},
	},
	{
		minor: 11, interpreters: 40, threads: 16, tupleItems: 24, asciiText: 48, wideText: 72, closure: 72,
		thread: threadLayout{next: 8, interpreter: 16, pthread: 152, id: 160, cframe: 56, frame: 8},
		frame: frameLayout{
			caller: 48, globals: 8, locals: 72, owner: 69, code: 32, instruction: 56, topIndex: 64, inCoroutine: 80,
		},
		code: codeLayout{file: 112, firstLine: 72, name: 128, localNames: 96, instructions: 184, lines: 136},
	},
	{
		minor: 12, interpreters: 40, threads: 72, tupleItems: 24, asciiText: 40, wideText: 56, closure: 72,
		thread: threadLayout{next: 8, interpreter: 16, pthread: 136, id: 144, cframe: 56, frame: 0},
		frame: frameLayout{
			caller: 8, globals: 24, locals: 72, owner: 70, code: 0, instruction: 56, topIndex: 64, inCoroutine: 72,
		},
		code: codeLayout{file: 112, firstLine: 68, name: 128, localNames: 96, instructions: 192, lines: 136},
	},
	{
		minor: 13, publishedInterpreters: 40, publishedThreads: 72,
		tupleItems: 24, asciiText: 40, wideText: 56, closure: 72,
		thread: threadLayout{next: 8, interpreter: 16, pthread: 152, id: 160, frame: 72},
		frame: frameLayout{
			caller: 8, globals: 24, locals: 72, owner: 70, code: 0, instruction: 56, topIndex: 64, inCoroutine: 72,
		},
		code: codeLayout{file: 112, firstLine: 68, name: 128, localNames: 96, instructions: 200, lines: 136},
	},
	{
		minor: 14, publishedInterpreters: 40, publishedThreads: 72,
		tupleItems: 32, asciiText: 40, wideText: 56, closure: 72,
		thread: threadLayout{next: 8, interpreter: 16, pthread: 152, id: 160, frame: 72},
		frame: frameLayout{
			caller: 8, globals: 24, locals: 80, owner: 74, code: 0, instruction: 56, top: 64, inCoroutine: 72,
		},
		code: codeLayout{file: 112, firstLine: 68, name: 128, localNames: 96, instructions: 208, lines: 136},
	},
	{
		minor: 15, publishedInterpreters: 40, publishedThreads: 72,
		tupleItems: 32, asciiText: 40, wideText: 56, closure: 72,
		thread: threadLayout{next: 8, interpreter: 16, pthread: 176, id: 184, frame: 72},
		frame: frameLayout{
			caller: 8, globals: 24, locals: 80, owner: 74, code: 0, instruction: 56, top: 64, inCoroutine: 72,
		},
		code: codeLayout{file: 112, firstLine: 68, name: 128, localNames: 96, instructions: 208, lines: 136},
	},
}
