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
	"github.com/timebox/timebox/internal/sys/arch"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// A read of more than searchSize is part of a search.
const pageSize, searchSize = 4096, 128 << 10

// Image is a [stack.Target] that holds the pages of memory and of files that a reader asked for.
type Image struct {
	// live is the process while it is being recorded.
	live            stack.Target
	process         *inspect.Process
	mappings        []inspect.Mapping
	executable, dir string
	registers       map[int]arch.Registers
	sizes           map[string]int64
	pages           map[pageKey][]byte
	// order has the pages that hold anything, as they were first read. Those that a search has only passed over are
	// left out, since damage to them would test nothing.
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
		registers: map[int]arch.Registers{}, sizes: map[string]int64{}, pages: map[pageKey][]byte{},
	}
	_, err := read(context.Background(), image)
	if err != nil {
		t.Fatal(err)
	}
	image.live = nil
	return image
}

// editSize is that of one edit: a page (2 bytes), an offset (2), a manner (1) and bytes to go by (8).
const editSize = 13

// Edited returns a copy that has been overwritten as the edits say. Any bytes are valid edits.
func (m *Image) Edited(edits []byte) *Image {
	edited := *m
	edited.pages = maps.Clone(m.pages)
	for ; len(edits) >= editSize; edits = edits[editSize:] {
		key := m.order[int(binary.LittleEndian.Uint16(edits))%len(m.order)]
		page := slices.Clone(edited.pages[key])
		overwrite(page, uint64(key.number)*pageSize, edits[2:editSize])
		edited.pages[key] = page
	}
	return &edited
}

// overwrite mostly puts up to 8 bytes anywhere. Since those seldom make a pointer, it may instead aim
// a word at the wrong object: where another word of the page points, or at its own surroundings.
func overwrite(page []byte, address uint64, edit []byte) {
	const word, copied, looped = 8, 0xc0, 0xe0
	offset, manner, content := int(binary.LittleEndian.Uint16(edit))%len(page), edit[2], edit[3:]
	aligned := offset &^ (word - 1)
	switch {
	case manner >= looped:
		copy(page[aligned:], binary.LittleEndian.AppendUint64(nil, address+uint64(aligned)-uint64(content[0]%8)*word))
	case manner >= copied:
		other := int(binary.LittleEndian.Uint16(content)) % len(page) &^ (word - 1)
		copy(page[aligned:], page[other:min(other+word, len(page))])
	default:
		copy(page[offset:], content[:1+manner%8])
	}
}

// SetWord changes a word of the memory that was recorded.
func (m *Image) SetWord(address, value uint64) {
	binary.LittleEndian.PutUint64(m.pages[pageKey{number: int64(address / pageSize)}][address%pageSize:], value)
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
		file.live, m.sizes[path] = live, live.Size()
	}
	_, known := m.sizes[path]
	if !known {
		return nil, os.ErrNotExist
	}
	return file, nil
}

// Registers gives the last that were recorded for a thread.
func (m *Image) Registers(ctx context.Context, thread int) (arch.Registers, error) {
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

// Pause is like Registers. Only a thread that waits stays where it is during a recording.
func (m *Image) Pause(ctx context.Context, thread int) (arch.Registers, func() bool, error) {
	registers, err := m.Registers(ctx, thread)
	return registers, func() bool { return true }, err
}

type pagedFile struct {
	image *Image
	path  string
	live  io.ReaderAt
}

func (f pagedFile) Size() int64 { return f.image.sizes[f.path] }

func (f pagedFile) Close() error {
	if closer, open := f.live.(io.Closer); open {
		return closer.Close()
	}
	return nil
}

func (f pagedFile) ReadAt(into []byte, offset int64) (int, error) {
	done := 0
	for done < len(into) {
		at := offset + int64(done)
		if at < 0 {
			return done, os.ErrInvalid
		}
		page := f.page(at/pageSize, len(into) > searchSize)
		if int(at%pageSize) >= len(page) {
			return done, io.EOF
		}
		done += copy(into[done:], page[at%pageSize:])
	}
	return done, nil
}

func (f pagedFile) page(number int64, searched bool) []byte {
	key := pageKey{f.path, number}
	page, known := f.image.pages[key]
	if f.live == nil {
		return page
	}
	if !known {
		page = make([]byte, pageSize)
		n, _ := f.live.ReadAt(page, number*pageSize)
		page = page[:n]
		f.image.pages[key] = page
	}
	if len(page) > 0 && !searched && !slices.Contains(f.image.order, key) {
		f.image.order = append(f.image.order, key)
	}
	return page
}
