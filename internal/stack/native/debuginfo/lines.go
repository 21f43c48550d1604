package debuginfo

import (
	"path"

	"github.com/timebox/timebox/internal/stack/remote"
)

// lineTable is what a unit's line program says of some addresses.
type lineTable struct {
	unit    *unit
	folders []string
	files   []fileEntry
	rows    []Call
}

// fileEntry is a file or folder as a header lists it.
type fileEntry struct {
	name   string
	folder uint64
}

func (t *lineTable) file(index uint64) string {
	if index >= uint64(len(t.files)) || t.files[index].name == "" {
		return ""
	}
	entry := t.files[index]
	if entry.folder >= uint64(len(t.folders)) {
		return ""
	}
	return under(under(t.unit.text(t.unit.root.dir), t.folders[entry.folder]), entry.name)
}

func under(folder, name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(folder, name)
}

// readLines gives nil if the program is missing or malformed. Section 6.2 of DWARF 5 has its format.
func (u *unit) readLines(addresses []uint64) *lineTable {
	c := u.reader.lines.At(u.root.lines.number)
	end := readLength(&c)
	version := c.Unsigned(2)
	if u.root.lines.class == absent || version < 2 || version > 5 || end > u.reader.lines.size {
		return nil
	}
	if version == 5 {
		c.Skip(2) // The sizes of an address and of a segment selector.
	}
	headerSize := c.Unsigned(4)
	program := u.reader.lines.At(c.Position() + headerSize)
	m := readMachine(&c, version)
	table := &lineTable{unit: u, rows: make([]Call, len(addresses))}
	if version == 5 {
		table.readEntries(&c)
	} else {
		table.readOldEntries(&c)
	}
	if c.Failed() {
		return nil
	}
	previous, dropped := row{last: true}, false
	for r := range m.rows(&program, end) {
		if previous.last {
			dropped = originAt(r.address).dropped
		} else if !dropped {
			from, to := span{previous.address, r.address}.within(addresses)
			for i := from; i < to; i++ {
				table.rows[i] = Call{File: table.file(previous.file), Line: max(previous.line, 0)}
			}
		}
		previous = r
	}
	if program.Failed() {
		return nil
	}
	return table
}

// maxNameBytes bounds what a header's files and folders may take, each with a charge for being there.
const maxNameBytes, entryBytes = 2 << 20, 64

func (t *lineTable) readEntries(c *remote.Cursor) {
	for _, folder := range t.readList(c) {
		t.folders = append(t.folders, folder.name)
	}
	t.files = t.readList(c)
}

func (t *lineTable) readList(c *remote.Cursor) (entries []fileEntry) {
	const isPath, isFolder = 1, 2
	fields := make([]field, c.U8())
	for i := range fields {
		fields[i] = field{attribute: attribute(c.Varint()), form: form(c.Varint())}
	}
	size := 0
	for count := c.Varint(); count > 0 && !c.Failed(); count-- {
		var entry fileEntry
		for _, f := range fields {
			switch {
			case f.attribute == isPath && f.form == formString:
				entry.name = c.Text()
			case f.attribute == isPath:
				entry.name = t.unit.text(t.unit.readValue(c, f))
			case f.attribute == isFolder:
				entry.folder = t.unit.readValue(c, f).number
			default:
				t.unit.readValue(c, f)
			}
		}
		entries, size = append(entries, entry), charge(c, size, entry.name)
	}
	return entries
}

// readOldEntries is for the versions before 5, which count both lists from 1.
func (t *lineTable) readOldEntries(c *remote.Cursor) {
	t.folders, t.files = []string{""}, []fileEntry{{}}
	size := 0
	for name := c.Text(); name != ""; name = c.Text() {
		t.folders, size = append(t.folders, name), charge(c, size, name)
	}
	for name := c.Text(); name != ""; name = c.Text() {
		t.files, size = append(t.files, fileEntry{name, c.Varint()}), charge(c, size, name)
		c.Varint() // The file's time,
		c.Varint() // and its length.
	}
}

func charge(c *remote.Cursor, size int, name string) int {
	if size > maxNameBytes {
		c.Fail()
	}
	return size + entryBytes + len(name)
}
