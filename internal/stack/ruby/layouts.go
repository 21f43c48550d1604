package ruby

// layout says where one version keeps things, in bytes from the start of each structure.
type layout struct {
	// version is 304 for Ruby 3.4.
	version   int
	frameSize uint64
	// lines is in the body of a piece of code.
	lines uint64
	// These are in a thread, but id is in what native points to, if there is that. A patch release may move
	// status and group, so a row holds only if the main thread's group is where it says.
	context, status, group, native, id uint64
	// embeddedText is in a short string, and fields in an object whose instance variables lie elsewhere.
	embeddedText, fields uint64
	// className leads from a class to its name, with one pointer at each step.
	className []uint64
}

// layouts has the rows that testdata/layout.c prints. Ruby 4.0.0 and 4.0.6 differ.
var layouts = [...]layout{
	{
		version: 301, frameSize: 64, lines: 120, context: 40, status: 92, group: 176, id: 88,
		embeddedText: 16, fields: 24, className: []uint64{24, 8, 48, 16},
	},
	{
		version: 302, frameSize: 64, lines: 112, context: 48, status: 112, group: 128, native: 40, id: 16,
		embeddedText: 24, fields: 16, className: []uint64{32, 0},
	},
	{
		version: 303, frameSize: 56, lines: 112, context: 48, status: 240, group: 256, native: 40, id: 24,
		embeddedText: 24, fields: 16, className: []uint64{152},
	},
	{
		version: 304, frameSize: 56, lines: 112, context: 48, status: 240, group: 256, native: 40, id: 24,
		embeddedText: 24, fields: 16, className: []uint64{152},
	},
	{
		version: 400, frameSize: 56, lines: 112, context: 48, status: 248, group: 264, native: 40, id: 24,
		embeddedText: 24, fields: 16, className: []uint64{152},
	},
	{
		version: 400, frameSize: 56, lines: 112, context: 48, status: 256, group: 272, native: 40, id: 24,
		embeddedText: 24, fields: 16, className: []uint64{152},
	},
}
