//go:build linux && !portable

package interptest

import (
	"encoding/binary"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/interp"
)

// Image is a target whose memory is a copy of the pages that a reader needed.
type Image struct {
	stack.Target
	pages     map[int64][]byte
	recording bool
}

// Capture runs a reader on a target, and keeps what that read.
func Capture(t testing.TB, read stack.Reader, target stack.Target) *Image {
	image := &Image{Target: target, pages: make(map[int64][]byte), recording: true}
	_, err := read(t.Context(), image)
	must(t, err)
	image.recording = false
	return image
}

// ReadAt serves whole pages, which is how the readers ask.
func (i *Image) ReadAt(into []byte, address int64) (int, error) {
	if i.recording {
		n, err := i.Target.ReadAt(into, address)
		if err == nil {
			i.pages[address] = slices.Clone(into)
		}
		return n, err
	}
	page, kept := i.pages[address]
	if !kept {
		return 0, io.EOF
	}
	return copy(into, page), nil
}

// SetWord changes a word of a page that was kept.
func (i *Image) SetWord(address, value uint64) {
	const pageSize = 4096
	binary.LittleEndian.PutUint64(i.pages[int64(address&^(pageSize-1))][address%pageSize:], value)
}

// damaged is a copy with words flipped, zeroed, randomised, or aimed at the wrong object.
func (i *Image) damaged(seed uint64, edits int) *Image {
	damaged := &Image{Target: i.Target, pages: make(map[int64][]byte)}
	for address, page := range i.pages {
		damaged.pages[address] = slices.Clone(page)
	}
	addresses := slices.Sorted(maps.Keys(i.pages))
	random := rand.New(rand.NewPCG(seed, 0))
	for range edits {
		address := addresses[random.IntN(len(addresses))]
		page := damaged.pages[address]
		anyWord := func() int { return random.IntN(len(page)/interp.WordSize) * interp.WordSize }
		offset := anyWord()
		here := uint64(address) + uint64(offset)
		values := []uint64{
			0, random.Uint64(), binary.LittleEndian.Uint64(page[offset:]) ^ 1<<random.IntN(64),
			binary.LittleEndian.Uint64(page[anyWord():]), here - uint64(random.IntN(8)*interp.WordSize),
		}
		damaged.SetWord(here, values[random.IntN(len(values))])
	}
	return damaged
}

// Fuzz checks that a reader ends, and gives a well-formed dump or an error, on damaged copies of an image.
func Fuzz(f *testing.F, read stack.Reader, image *Image) {
	for seed := range uint64(48) {
		f.Add(seed, uint16(1)<<(seed%12))
	}
	f.Fuzz(func(t *testing.T, seed uint64, edits uint16) {
		dump, err := read(t.Context(), image.damaged(seed, int(edits%4096)))
		if (dump == nil) == (err == nil) {
			t.Fatalf("dump %v with error %v", dump, err)
		}
		if err == nil {
			CheckShape(t, dump)
		}
	})
}

// CheckShape checks what holds of every dump.
func CheckShape(t *testing.T, dump *stack.Dump) {
	for _, thread := range dump.Threads {
		if len(thread.Frames) == 0 {
			t.Errorf("a thread without frames: %+v", thread)
		}
		for _, frame := range thread.Frames {
			if frame.Line < 0 || frame.File == "" && (frame.Own || frame.Line > 0) {
				t.Errorf("an impossible frame: %+v", frame)
			}
		}
	}
}
