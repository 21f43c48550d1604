//go:build unix

package e2e

import (
	"bytes"
	"io"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestUnusableStderrDelaysNothing(t *testing.T) {
	args := []string{"--live", "--heartbeat-interval", "50ms", "-v", "0.5", "yes"}
	t.Run("never read", func(t *testing.T) {
		b := newBox(t)
		c := b.timebox(args...)
		_, c.Stderr = b.pipe()
		c.start().finish().fails("TIMEOUT").warns("OUTPUT_LOST")
	})
	t.Run("broken", func(t *testing.T) {
		b := newBox(t)
		c := b.timebox(args...)
		reader, writer := b.pipe()
		must(t, reader.Close())
		c.Stderr = writer
		c.start().finish().fails("TIMEOUT")
	})
	for name, redirection := range map[string]string{"closed": "2>&-", "full": "2>/dev/full"} {
		t.Run(name, func(t *testing.T) {
			if name == "full" && runtime.GOOS != "linux" {
				t.Skip("needs /dev/full")
			}
			newBox(t).command("sh", append([]string{"-c", `exec timebox "$@" ` + redirection, "sh"}, args...)...).start().finish().fails("TIMEOUT")
		})
	}
}

func TestClosedStdoutKeepsTheExitCode(t *testing.T) {
	b := newBox(t)
	equal(t, b.command("sh", "-c", "exec timebox sh -c 'exit 3' >&- <&-").start().wait().ExitStatus(), 3)
	c := b.timebox("sh", "-c", "exit 3")
	reader, writer := b.pipe()
	must(t, reader.Close())
	c.Stdout = writer
	equal(t, c.start().wait().ExitStatus(), 3)
}

// slowly reads all that a call writes to one pipe, at about 400 KB a second.
func slowly(t *testing.T, b *box, c *call, connect func(*os.File)) []byte {
	t.Helper()
	reader, writer := b.pipe()
	connect(writer)
	c.start()
	must(t, writer.Close())
	must(t, reader.SetReadDeadline(time.Now().Add(timeout)))
	var all bytes.Buffer
	for range time.Tick(10 * time.Millisecond) {
		if _, err := io.CopyN(&all, reader, 4096); err != nil {
			equal(t, err, io.EOF)
			break
		}
	}
	return all.Bytes()
}

func TestSlowReaderIsNotIdleness(t *testing.T) {
	b := newBox(t)
	c := b.timebox("--passthrough", "--idle-timeout", "0.7", "head", "-c", "600000", "/dev/zero")
	equal(t, len(slowly(t, b, c, func(w *os.File) { c.Stdout = w })), 600000)
	equal(t, c.wait().ExitStatus(), 0)
}

func TestSlowLiveReaderLosesNothing(t *testing.T) {
	b := newBox(t)
	c := b.timebox("--live", "seq", "50000")
	shown := slowly(t, b, c, func(w *os.File) { c.Stderr = w })
	c.finish().ok().is(`warnings.#.code`, `["OUTPUT_TRUNCATED"]`)
	equal(t, strings.Count(string(shown), "\n"), 50000)
}

func TestLiveTextWaitsForAReaderThatPauses(t *testing.T) {
	c := newBox(t).command("sh", "-c", "timebox --live --format text seq 200000 | (sleep 0.6; wc -l)").start()
	c.wait()
	equal(t, strings.TrimSpace(c.stdout.String())+c.stderr.String(), "200000")
}

func TestTextToAnUnreadStderrKeepsTheLimit(t *testing.T) {
	b := newBox(t)
	c := b.timebox("--format", "text", "--max-output", "1M", "0.5", "sh", "-c", "echo begun; yes >&2")
	_, c.Stderr = b.pipe()
	equal(t, c.start().wait().ExitStatus(), 124)
	equal(t, c.stdout.String(), "begun\n")
}

func TestPassthroughEnvelopeFollowsAnAbandonedWrite(t *testing.T) {
	needLinuxBackEnd(t) // Only its widened pipes hold more than this reader takes in time.
	b := newBox(t)
	c := b.timebox("--passthrough", "-k", "2", "0.5", "yes")
	all := slowly(t, b, c, func(w *os.File) { c.Stdout, c.Stderr = w, w })
	parseEnvelope(t, lastLine(all)).fails("TIMEOUT").warns("OUTPUT_LOST")
}

func TestPassthroughToAReaderThatNeverReads(t *testing.T) {
	b := newBox(t)
	c := b.timebox("--passthrough", "0.5", "yes")
	_, c.Stdout = b.pipe()
	equal(t, c.start().wait().ExitStatus(), 124)
	parseEnvelope(t, c.stderr.Bytes()).warns("OUTPUT_LOST")
}

func TestSignalEndsAnEnvelopeThatNobodyReads(t *testing.T) {
	b := newBox(t)
	c := b.timebox("--max-output", "1M", "seq", "100000")
	reader, writer := b.pipe()
	c.Stdout = writer
	c.start()
	_, err := reader.Read(make([]byte, 1))
	must(t, err)
	must(t, c.Process.Signal(syscall.SIGTERM))
	equal(t, c.wait().Signal(), syscall.SIGTERM)
	c.treeGone()
}

func TestFloodsStayWithinMemory(t *testing.T) {
	if needLinuxBackEnd(t); raceEnabled() {
		t.Skip("the race detector multiplies memory")
	}
	const size = "200000000"
	for name, flood := range map[string]string{
		"lines":           "yes a line of ordinary length | head -c " + size,
		"one line, twice": "head -c " + size + " /dev/zero >&2 & head -c " + size + " /dev/zero; wait",
		"JSON":            `yes '{"done":1,"total":2,"resume_token":"t"}' | head -c ` + size,
		"colours":         `yes "$(printf '\033[31mred\033[0m\rover it')" | head -c 50000000`,
	} {
		t.Run(name, func(t *testing.T) {
			b := newBox(t)
			// How much of the binary is mapped depends on how the kernel has cached its file.
			c := b.timebox("--live", "sh", "-c", flood+"; awk '/VmHWM/ {peak = $2} /RssFile/ {print peak - $2}' /proc/$PPID/status >peak")
			c.Stderr = nil
			c.start().finish().ok()
			if peak := parseInt(t, b.read("peak")); peak > 12<<10 {
				t.Errorf("the supervisor peaked at %d KiB, besides its binary", peak)
			}
		})
	}
}
