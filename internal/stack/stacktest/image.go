package stacktest

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys/inspect"
)

const pageSize = 4096

// Image is a [stack.Target] that holds the pages of memory and of files that a reader asked for.
type Image struct {
	// live is the process while it is being recorded.
	live            stack.Target
	process         *inspect.Process
	mappings        []inspect.Mapping
	executable, dir string
	registers       map[int]inspect.Registers
	sizes           map[string]int64
	pages           map[pageKey][]byte
	// order has the pages that hold anything, as they were first read.
	order []pageKey
}

// pageKey has no path for memory.
type pageKey struct {
	path   string
	number int64
}

// Record runs a reader on a live process, and keeps what it saw.
func Record(t testing.TB, read stack.Reader, live stack.Target) *Image {
	t.Helper()
	image := &Image{
		live: live, process: live.Process(), mappings: live.Mappings(), executable: live.Executable(), dir: live.Dir(),
		registers: map[int]inspect.Registers{}, sizes: map[string]int64{}, pages: map[pageKey][]byte{},
	}
	_, err := read(context.Background(), image)
	if err != nil {
		t.Fatal(err)
	}
	image.live = nil
	return image
}

// editSize is that of one edit: a page (2 bytes), an offset (2), a length (1) and the bytes to put there (8).
const editSize = 13

// Edited returns a copy that has been overwritten as the edits say. Any bytes are valid edits.
func (m *Image) Edited(edits []byte) *Image {
	edited := *m
	edited.pages = maps.Clone(m.pages)
	for ; len(edits) >= editSize; edits = edits[editSize:] {
		key := m.order[int(binary.LittleEndian.Uint16(edits))%len(m.order)]
		page := slices.Clone(edited.pages[key])
		copy(page[int(binary.LittleEndian.Uint16(edits[2:]))%len(page):], edits[5:6+edits[4]%8])
		edited.pages[key] = page
	}
	return &edited
}

// Replace returns a copy in which some bytes have become others of the same length, wherever a page has them.
func (m *Image) Replace(from, to string) *Image {
	edited := *m
	edited.pages = map[pageKey][]byte{}
	for key, page := range m.pages {
		edited.pages[key] = bytes.ReplaceAll(page, []byte(from), []byte(to))
	}
	return &edited
}

// ReadAt implements [stack.Target], as do the methods below.
func (m *Image) ReadAt(into []byte, address int64) (int, error) {
	return pagedFile{image: m, live: m.live}.ReadAt(into, address)
}

// Process is the recorded snapshot.
func (m *Image) Process() *inspect.Process { return m.process }

// Mappings is the recorded address space.
func (m *Image) Mappings() []inspect.Mapping { return m.mappings }

// Executable is the recorded program.
func (m *Image) Executable() string { return m.executable }

// Dir is the recorded working folder.
func (m *Image) Dir() string { return m.dir }

// Open fails for a file that was not opened during the recording.
func (m *Image) Open(path string) (inspect.Image, error) {
	file := pagedFile{image: m, path: path}
	if m.live != nil {
		live, err := m.live.Open(path)
		if err != nil {
			return nil, err
		}
		file.live, file.closer, m.sizes[path] = live, live, live.Size()
	}
	_, known := m.sizes[path]
	if !known {
		return nil, os.ErrNotExist
	}
	return file, nil
}

// Registers gives the last that were recorded for a thread.
func (m *Image) Registers(ctx context.Context, thread int) (inspect.Registers, error) {
	if m.live != nil {
		registers, err := m.live.Registers(ctx, thread)
		if err != nil {
			return registers, err
		}
		m.registers[thread] = registers
	}
	registers, known := m.registers[thread]
	if !known {
		return registers, os.ErrNotExist
	}
	return registers, nil
}

type pagedFile struct {
	image  *Image
	path   string
	live   io.ReaderAt
	closer io.Closer
}

func (f pagedFile) Size() int64 { return f.image.sizes[f.path] }

func (f pagedFile) Close() error {
	if f.closer == nil {
		return nil
	}
	return f.closer.Close()
}

func (f pagedFile) ReadAt(into []byte, offset int64) (int, error) {
	done := 0
	for done < len(into) {
		at := offset + int64(done)
		if at < 0 {
			return done, os.ErrInvalid
		}
		page := f.page(at / pageSize)
		if int(at%pageSize) >= len(page) {
			return done, io.EOF
		}
		done += copy(into[done:], page[at%pageSize:])
	}
	return done, nil
}

func (f pagedFile) page(number int64) []byte {
	key := pageKey{f.path, number}
	page, known := f.image.pages[key]
	if known || f.live == nil {
		return page
	}
	page = make([]byte, pageSize)
	n, _ := f.live.ReadAt(page, number*pageSize)
	f.image.pages[key] = page[:n]
	if n > 0 {
		f.image.order = append(f.image.order, key)
	}
	return page[:n]
}
