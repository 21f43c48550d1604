package console

import (
	"io"
	"testing"
	"testing/synctest"
)

func TestSmallWritesToAStoppedReaderStayWithinTheBacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		c := New(writer)
		line := make([]byte, 64)
		for range 2 * maxBacklog / len(line) {
			c.Live(line)
		}
		go func() {
			synctest.Wait() // By then the reader has had all that was held.
			_ = writer.Close()
		}()
		if held, _ := io.Copy(io.Discard, reader); held != maxBacklog {
			t.Errorf("%d bytes were held, want %d", held, maxBacklog)
		}
		if lost := c.close(); lost != maxBacklog {
			t.Errorf("%d bytes count as lost, want %d", lost, maxBacklog)
		}
	})
}
