// Package console owns all that timebox itself prints: heartbeats, live output and the envelope.
package console

import (
	"cmp"
	"io"
	"os"
	"slices"
	"sync"
	"time"
)

const (
	// maxBacklog is how much live output may wait for a slow reader before the command has to.
	maxBacklog = 512 << 10
	// piece keeps writes short enough to tell a slow reader from one that has stopped.
	piece = 4 << 10
	// stallTime is how long one piece may take before the reader counts as stopped.
	stallTime = 200 * time.Millisecond
	eraseLine = "\r\x1b[K"
)

// Console writes to a stream that may be closed, full or never read, without holding anyone up.
type Console struct {
	out io.Writer
	// timeout is how long one write may take before live output stops waiting for the reader.
	timeout time.Duration
	// stdout, if not nil, takes the live output of that stream.
	stdout *Console

	// writing serialises writes to out, and guards the state of the screen.
	writing     sync.Mutex
	midLine     bool
	statusShown bool

	mu      sync.Mutex
	queue   []entry
	backlog int
	// spare buffers are reused, since a flood's garbage would double the memory.
	spare [][]byte
	// busySince is when the present write began, or zero if the queue is not being worked on.
	busySince time.Time
	// progress is made by whoever waits, and closed when a write ends.
	progress chan struct{}
	// deadline, if set, is when live output stops waiting for the reader.
	deadline time.Time
	// envelopeBy is when an envelope stops waiting too. It is zero until a limit fires or a cancel comes.
	envelopeBy time.Time
	// unwritten counts the live output that has not reached the reader, queued or dropped.
	unwritten int64
	// failure is the first error of a write.
	failure    error
	used       bool
	usedStatus bool
	closed     bool
}

type kind uint8

const (
	raw kind = iota
	line
	status
	// keepStatus leaves the status line on the screen, since a prompt may have been added to it.
	keepStatus
)

type entry struct {
	kind kind
	text []byte
}

// New returns a Console that writes to out.
func New(out io.Writer) *Console { return &Console{out: out, timeout: stallTime} }

// Line prints text on a line of its own, or drops it if the reader is behind. It never blocks.
func (c *Console) Line(text string) { c.offer(entry{line, []byte(text + "\n")}) }

func (c *Console) offer(e entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.stalled() && c.backlog < maxBacklog {
		c.usedStatus = c.usedStatus || e.kind == status
		c.enqueue(e)
	}
}

func (c *Console) stalled() bool { return !c.busySince.IsZero() && time.Since(c.busySince) > stallTime }

func (c *Console) enqueue(e entry) {
	if c.closed {
		return
	}
	c.queue, c.backlog, c.used = append(c.queue, e), c.backlog+len(e.text), true
	if c.busySince.IsZero() {
		c.busySince = time.Now()
		go c.work()
	}
}

// Live prints a copy of the command's output. It waits for a slow reader, but drops what a stopped
// one has no room for.
func (c *Console) Live(text []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unwritten += int64(len(text))
	for len(text) > 0 && c.waitWhile(func() bool { return c.backlog >= maxBacklog }, c.timeout) {
		n := min(len(text), piece)
		// Small writes that wait are joined, so that a backlog goes out quickly once it is read.
		if last := len(c.queue) - 1; last >= 0 && c.queue[last].kind == raw && len(c.queue[last].text)+n <= piece {
			c.queue[last].text, c.backlog = append(c.queue[last].text, text[:n]...), c.backlog+n
		} else {
			c.enqueue(entry{raw, append(c.spareBuffer(), text[:n]...)})
		}
		text = text[n:]
	}
}

func (c *Console) spareBuffer() (buffer []byte) {
	if last := len(c.spare) - 1; last >= 0 {
		buffer, c.spare = c.spare[last], c.spare[:last]
	}
	return buffer
}

// waitWhile reports whether the condition ended before a write took too long or the deadline passed.
func (c *Console) waitWhile(condition func() bool, timeout time.Duration) bool {
	for condition() {
		wait := time.Until(c.busySince.Add(timeout))
		if !c.deadline.IsZero() {
			wait = min(wait, time.Until(c.deadline))
		}
		if wait <= 0 {
			return false
		}
		if c.progress == nil {
			c.progress = make(chan struct{})
		}
		progress := c.progress
		c.mu.Unlock()
		select {
		case <-progress:
		case <-time.After(wait):
		}
		c.mu.Lock()
	}
	return true
}

// Limit sets a time after which heartbeats and live output no longer wait for the reader.
// The earliest one counts.
func (c *Console) Limit(deadline time.Time) {
	if c.stdout != nil {
		c.stdout.Limit(deadline)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.deadline.IsZero() || deadline.Before(c.deadline) {
		c.deadline = deadline
		c.notify()
	}
}

// Hurry is Limit for a run that is being ended. It also bounds the wait for an envelope on this stream.
func (c *Console) Hurry(deadline time.Time) {
	c.Limit(deadline)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.envelopeBy.IsZero() || deadline.Before(c.envelopeBy) {
		c.envelopeBy = deadline
	}
}

// AssumeMidLine is for a stream on which another process may have left a line unfinished.
func (c *Console) AssumeMidLine() {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.midLine, c.used = true, true
}

func (c *Console) notify() {
	if c.progress != nil {
		close(c.progress)
		c.progress = nil
	}
}

func (c *Console) work() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.queue) > 0 {
		e := c.queue[0]
		c.queue[0], c.queue, c.busySince = entry{}, c.queue[1:], time.Now()
		c.mu.Unlock()
		err := c.write(e)
		c.mu.Lock()
		c.failure = cmp.Or(c.failure, err)
		c.backlog -= len(e.text)
		if e.kind == raw {
			c.unwritten -= int64(len(e.text))
			c.spare = append(c.spare, e.text[:0])
		}
		c.notify()
	}
	c.busySince = time.Time{}
}

func (c *Console) write(e entry) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	text := e.text
	switch {
	case e.kind == keepStatus:
		c.midLine, c.statusShown = false, false // The answer's own newline ends the line.
		return nil
	case c.statusShown && e.kind != status:
		text = append([]byte(eraseLine), text...)
	case c.midLine && e.kind != raw:
		text = append([]byte{'\n'}, text...)
	}
	c.statusShown = e.kind == status
	if len(e.text) > 0 || e.kind != raw {
		c.midLine = e.kind == raw && text[len(text)-1] != '\n'
	}
	_, err := c.out.Write(text)
	return err
}

// Write prints the command's own bytes at once. Unlike Live it blocks and fails as a pipe would.
// Finish cuts it short, to make way for the envelope.
func (c *Console) Write(text []byte) (written int, err error) {
	for part := range slices.Chunk(text, 4*piece) {
		c.mu.Lock()
		closed := c.closed
		c.mu.Unlock()
		if closed {
			return written, os.ErrClosed
		}
		if err := c.write(entry{raw, part}); err != nil {
			return written, err
		}
		written += len(part)
	}
	return written, nil
}

// close clears the status line and waits for what is queued, as long as the reader keeps reading.
// It returns how many bytes of live output were lost.
func (c *Console) close() (lost int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	timeout := stallTime / 4
	if c.unwritten > 0 {
		timeout = c.timeout
	}
	if c.usedStatus {
		c.enqueue(entry{kind: raw})
	}
	c.closed = true
	c.waitWhile(func() bool { return !c.busySince.IsZero() }, timeout)
	c.queue = nil
	return c.unwritten
}
