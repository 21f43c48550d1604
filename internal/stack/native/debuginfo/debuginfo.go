// Package debuginfo finds the source positions of addresses in DWARF 2 to 5. It reads only the units
// that hold those addresses, whereas debug/dwarf loads whole sections. On a libpython of 31 MB that takes
// 3 ms and 2 MB instead of 53 ms and 53 MB, and all of a tree's stacks must be read in 170 ms.
package debuginfo

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/timebox/timebox/internal/stack/remote"
)

// Call is one function at an address.
type Call struct {
	// Name is mangled where the language does that. It is "" if unknown.
	Name string
	File string
	Line int
}

// Present reports whether a file has what Lookup needs.
func Present(file *remote.ELF) bool {
	return findSection(file, "info") != nil && findSection(file, "line") != nil
}

// reader is one lookup in one file.
type reader struct {
	ctx                            context.Context
	info, abbreviations, unitIndex *section
	lines, lineTexts, texts        *section
	textOffsets, addresses         *section
	oldRanges, ranges              *section
	// starts has the offsets of the first units, as far as they have been needed.
	starts []uint64
	units  map[uint64]*unit
	// inflated counts the bytes of compressed sections that are held.
	inflated int
	// err is set when a limit is passed, after which failed reads no longer mean that data is absent.
	err error
}

var errTooLarge = errors.New("the debug information is too large")

// Lookup gives, for each of the sorted addresses that the file describes, the calls that were inlined
// there, innermost first, and then the function that holds them.
func Lookup(ctx context.Context, file *remote.ELF, image io.ReaderAt, addresses []uint64) (map[uint64][]Call, error) {
	r := &reader{ctx: ctx, starts: []uint64{0}, units: map[uint64]*unit{}}
	open := func(name string) *section { return r.openSection(findSection(file, name), image) }
	r.info, r.abbreviations, r.unitIndex = open("info"), open("abbrev"), open("aranges")
	r.lines, r.lineTexts, r.texts = open("line"), open("line_str"), open("str")
	r.textOffsets, r.addresses = open("str_offsets"), open("addr")
	r.oldRanges, r.ranges = open("ranges"), open("rnglists")

	calls := map[uint64][]Call{}
	for start, held := range r.findUnits(addresses) {
		slices.Sort(held)
		u := r.unitAt(start)
		if u != nil && !u.isRustLibrary() {
			u.describe(held, calls)
		}
	}
	err := errors.Join(r.err, ctx.Err())
	if err != nil {
		return nil, err
	}
	return calls, nil
}

// findUnits sorts addresses by the offset of their unit.
func (r *reader) findUnits(addresses []uint64) map[uint64][]uint64 {
	byUnit := map[uint64][]uint64{}
	left := slices.Clone(addresses)
	claim := func(start uint64, code span) {
		from, to := code.within(left)
		if from < to {
			byUnit[start] = append(byUnit[start], left[from:to]...)
			left = slices.Delete(left, from, to)
		}
	}
	const indexHeaderRest, pairSize = 6, 16
	indexed := map[uint64]bool{}
	for c := r.unitIndex.At(0); len(left) > 0 && c.Before(r.unitIndex.size); {
		end := readLength(&c)
		c.Skip(2)
		start := uint64(c.U32())
		c.Skip(indexHeaderRest)
		indexed[start] = true
		for c.Before(end - pairSize + 1) {
			low, size := c.U64(), c.U64()
			claim(start, span{low, low + size})
		}
		c.Skip(end - c.Position())
	}
	// Clang writes no index unless it is asked to.
	for i := 0; len(left) > 0 && r.listUnits(i); i++ {
		if indexed[r.starts[i]] {
			continue
		}
		u := r.readUnit(r.starts[i], rootOnly)
		if u != nil {
			u.eachRange(&u.root, func(code span) { claim(u.start, code) })
		}
	}
	return byUnit
}

// isRustLibrary knows the precompiled part of Rust's standard library. Its few units are huge, and
// would take most of the time for lines that are never the user's.
func (u *unit) isRustLibrary() bool { return strings.HasPrefix(u.text(u.root.dir), "/rustc/") }

// describe adds the calls at addresses that are all in this unit.
func (u *unit) describe(addresses []uint64, into map[uint64][]Call) {
	table := u.readLines(addresses)
	scopes, ok := u.scopes(addresses)
	if table == nil || !ok {
		return
	}
	for i, address := range addresses {
		call := table.rows[i]
		if call.File == "" {
			continue
		}
		var calls []Call
		for _, scope := range slices.Backward(scopes[i]) {
			call.Name = u.nameOf(scope)
			calls = append(calls, call)
			call = Call{File: table.file(scope.callFile), Line: int(scope.callLine)}
		}
		if calls == nil {
			calls = []Call{call}
		}
		into[address] = calls
	}
}

// span is a stretch of code.
type span struct{ low, high uint64 }

// within gives the part of sorted addresses that the span holds. A linker moves the code that it drops to 0 or 1.
func (s span) within(addresses []uint64) (from, to int) {
	if s.low <= 1 || s.high <= s.low {
		return 0, 0
	}
	from, _ = slices.BinarySearch(addresses, s.low)
	to, _ = slices.BinarySearch(addresses, s.high)
	return from, to
}

// readLength reads the length that begins a unit of any section, and gives that unit's end. The 64-bit format fails.
func readLength(c *remote.Cursor) (end uint64) {
	const reserved = 0xfffffff0
	length := c.U32()
	if length == 0 || length >= reserved {
		c.Fail()
	}
	return c.Position() + uint64(length)
}
