package debuginfo

import (
	"debug/dwarf"
	"errors"
	"io"
	"path"

	"github.com/timebox/timebox/internal/stack/peek"
)

// lineTable is what a unit's line program says of some addresses.
type lineTable struct {
	dir   string
	files []*dwarf.LineFile
	rows  []Call
}

func (t *lineTable) file(index uint64) string {
	if index >= uint64(len(t.files)) {
		return ""
	}
	return t.path(t.files[index])
}

func (t *lineTable) path(file *dwarf.LineFile) string {
	switch {
	case file == nil:
		return ""
	case path.IsAbs(file.Name):
		return path.Clean(file.Name)
	}
	return path.Join(t.dir, file.Name)
}

// readLines gives nil if the program is missing or malformed.
func (u *unit) readLines(addresses []uint64) *lineTable {
	lines := u.lineReader()
	if lines == nil {
		return nil
	}
	table := &lineTable{dir: u.text(u.root.dir), rows: make([]Call, len(addresses))}
	var row dwarf.LineEntry
	previous, dropped := dwarf.LineEntry{EndSequence: true}, false
	for u.reader.ctx.Err() == nil {
		err := lines.Next(&row)
		if errors.Is(err, io.EOF) {
			table.files = lines.Files()
			return table
		}
		if err != nil {
			break
		}
		if previous.EndSequence {
			dropped = originAt(row.Address).dropped
		} else if !dropped {
			from, to := span{previous.Address, row.Address}.within(addresses)
			for i := from; i < to; i++ {
				table.rows[i] = Call{File: table.path(previous.File), Line: previous.Line}
			}
		}
		previous = row
	}
	return nil
}

// lineReader has debug/dwarf run the unit's line program, by showing it a file that holds nothing else.
func (u *unit) lineReader() *dwarf.LineReader {
	r := u.reader
	c := r.lines.At(u.root.lines.number)
	end := readLength(&c)
	if u.root.lines.class == absent || c.Failed() {
		return nil
	}
	textBytes := u.measureFileTable(c)
	if textBytes < 0 {
		return nil
	}
	const emptyUnit, emptyRoot = "\x08\x00\x00\x00\x04\x00\x00\x00\x00\x00\x08\x00", 11
	data, err := dwarf.New([]byte{0}, nil, nil, []byte(emptyUnit), r.load(r.lines, u.root.lines.number, end), nil, nil, nil)
	if err != nil {
		return nil
	}
	err = data.AddSection(".debug_line_str", r.load(r.lineTexts, 0, uint64(textBytes)))
	if err != nil {
		return nil
	}
	lines, _ := data.LineReader(&dwarf.Entry{Offset: emptyRoot, Field: []dwarf.Field{{Attr: dwarf.AttrStmtList, Val: int64(0)}}})
	return lines
}

// measureFileTable says how much of .debug_line_str a line program refers to, or gives -1 if its header
// is unsound. debug/dwarf would allocate for any number of files that a header claims.
func (u *unit) measureFileTable(c peek.Cursor) int64 {
	const fixedFields, mostNames, longestName = 11, 1 << 14, 4096
	if c.Unsigned(2) < 5 {
		return 0
	}
	c.Skip(fixedFields)
	c.Skip(uint64(c.U8()) - 1) // The lengths of the standard opcodes.
	var reach uint64
	for range 2 { // Folders, then files.
		fields := make([]field, c.U8())
		for i := range fields {
			c.Varint()
			fields[i].form = form(c.Varint())
		}
		count := c.Varint()
		if count > mostNames {
			return -1
		}
		for range count {
			for _, f := range fields {
				v := u.readValue(&c, f)
				if v.class == lineTextOffset {
					reach = max(reach, v.number+longestName)
				}
			}
		}
	}
	if c.Failed() {
		return -1
	}
	return int64(min(reach, u.reader.lineTexts.size))
}
