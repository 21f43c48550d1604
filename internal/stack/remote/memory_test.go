package remote

import (
	"errors"
	"io"
	"strings"
	"testing"
)

// numbered is endless memory in which each byte is the number of its MiB. Its first page is unmapped.
type numbered struct{}

func (numbered) ReadAt(into []byte, address int64) (int, error) {
	if address < pageSize {
		return 0, io.EOF
	}
	for i := range into {
		into[i] = byte((address + int64(i)) >> 20)
	}
	return len(into), nil
}

func TestACacheReadsOnAfterAFailureAndWithoutLimit(t *testing.T) {
	m := NewCache(t.Context(), numbered{})
	if m.Bytes(0, 1) != nil || m.Bytes(1<<63, 1) != nil {
		t.Error("unmapped memory was read")
	}
	for address := uint64(pageSize); address < 20<<20; address += pageSize {
		if got := m.Byte(address); got != byte(address>>20) {
			t.Fatalf("at %#x: got %d, %v", address, got, m.Err())
		}
	}
}

func TestASnapshotKeepsItsFirstFailure(t *testing.T) {
	m := NewSnapshot(t.Context(), numbered{})
	if m.Try(func() { m.Word(0) }) || m.U32(2<<20-2) != 0x02020101 {
		t.Errorf("a failure inside Try went unnoticed, or lasted: %v", m.Err())
	}
	if m.Word(0); m.Byte(1<<20) != 0 || !errors.Is(m.Err(), ErrGarbled) {
		t.Errorf("got %v", m.Err())
	}
}

func TestASnapshotHoldsAtMost16MiB(t *testing.T) {
	m := NewSnapshot(t.Context(), numbered{})
	if m.Bytes(1<<20, 16<<20) == nil || m.Try(func() { m.Byte(17 << 20) }) || !errors.Is(m.Err(), ErrTooLarge) {
		t.Errorf("got %v", m.Err())
	}
}

func TestStrings(t *testing.T) {
	long := strings.Repeat("a", pageSize+9)
	m := NewCache(t.Context(), strings.NewReader("x"+long+"\x00next\x00unended"))
	c := m.At(1)
	if c.Text() != long || c.Text() != "next" || c.Text() != "" || !c.Failed() {
		t.Error("Text is wrong")
	}
	if m.CString(1, 3) != "aaa" || m.CString(1, 2*pageSize) != long || m.CString(0, 3) != "" {
		t.Error("CString is wrong")
	}
}
