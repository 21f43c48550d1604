package excerpt

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"testing"
)

func TestAShrunkWindowHasWhatASmallOneWouldHave(t *testing.T) {
	var log []byte
	for i := range 100_000 {
		if log = fmt.Appendf(log, "unit %d is fine\n", i); i == 40_000 {
			log = append(log, "error: no such unit\n"...)
		}
	}
	const small = 4096
	for _, large := range []int{len(log) / 3, len(log) - 100, 2 * len(log)} {
		shrunk, want := NewSearchingWindow(large, large), NewSearchingWindow(small, small)
		for chunk := range slices.Chunk(log, 50_000) {
			shrunk.Add(chunk)
			want.Add(chunk)
		}
		if !shrunk.Shrink(small) || shrunk.Shrink(small) {
			t.Errorf("%d: only the first Shrink loses text", large)
		}
		got := shrunk.Excerpt(nil)
		hasError := slices.ContainsFunc(got.Passages, func(p Passage) bool { return bytes.Contains(p.Text, []byte("no such unit")) })
		if !reflect.DeepEqual(got, want.Excerpt(nil)) || !hasError {
			t.Errorf("%d: gap of %d bytes and %d lines, %d passages", large, got.GapBytes, got.GapLines, len(got.Passages))
		}
	}
}
