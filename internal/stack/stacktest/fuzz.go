package stacktest

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/timebox/timebox/internal/stack"
)

// Fuzz damages an image. The reader must then not panic, not run until it is cut off, not allocate much,
// and give an error or a well-formed dump.
func Fuzz(f *testing.F, read stack.Reader, image *Image) {
	const seeds, maxAllocated = 60, 64 << 20
	random := rand.NewChaCha8([32]byte{})
	for i := range seeds {
		edits := make([]byte, editSize<<(i%10))
		_, _ = random.Read(edits)
		f.Add(edits)
	}
	f.Fuzz(func(t *testing.T, edits []byte) {
		edited := image.Edited(edits)
		ctx, cancel := context.WithTimeout(context.Background(), timeout/4)
		defer cancel()
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		dump, err := read(ctx, edited)
		runtime.ReadMemStats(&after)
		if errors.Is(err, context.DeadlineExceeded) || (dump == nil) == (err == nil) {
			t.Fatalf("got %v with %s", err, Format(dump))
		}
		if dump != nil {
			CheckShape(t, dump)
		}
		allocated := after.TotalAlloc - before.TotalAlloc
		if allocated > maxAllocated {
			t.Fatalf("allocated %d bytes", allocated)
		}
	})
}

// CheckShape checks what holds of every dump.
func CheckShape(t *testing.T, dump *stack.Dump) {
	for _, thread := range dump.Threads {
		for _, frame := range thread.Frames {
			if frame.Line < 0 || frame.File == "" && (frame.Own || frame.Line > 0) {
				t.Errorf("an impossible frame: %+v", frame)
			}
		}
	}
}

// CutShort ends the context at one read after another. The reader must then give that context's error and no dump.
func CutShort(t *testing.T, read stack.Reader, image *Image) {
	t.Helper()
	for reads := 1; ; reads += 1 + reads/4 {
		ctx, cancel := context.WithCancel(context.Background())
		target := &cutter{Image: image, left: reads, cancel: cancel}
		dump, err := read(ctx, target)
		cancel()
		if target.left > 0 {
			return
		}
		if dump != nil || !errors.Is(err, context.Canceled) || target.left < 0 {
			t.Fatalf("cut at read %d, it made %d more and gave %v with %s", reads, -target.left, err, Format(dump))
		}
	}
}

type cutter struct {
	*Image
	left   int
	cancel func()
}

func (c *cutter) ReadAt(into []byte, address int64) (int, error) {
	c.left--
	if c.left == 0 {
		c.cancel()
	}
	return c.Image.ReadAt(into, address)
}
