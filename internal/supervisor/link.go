// Package supervisor splits a call into two processes, so that either can end the tree if the other dies.
//
//	caller ── front ──(link)── supervisor ── command ── descendants
//
// The front stays in the caller's process group, where signals arrive. The supervisor is this binary
// started again, in a group of its own. It runs the engine and delivers the result. The link between
// them carries lines of text, and its end tells each that the other is gone.
package supervisor

import (
	"bufio"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/timebox/timebox/internal/fds"
)

// word is the first word of a line on the link.
type word string

// From the front.
const (
	sayRun    word = "run"    // The Request.
	saySignal word = "signal" // A signal that the front got, by number.
	sayReady  word = "ready"
	// sayRelease lets a job outlive the front.
	sayRelease word = "release"
)

// From the supervisor.
const (
	sayStarted word = "started" // The command's pid or, for a job, its job.Record in JSON.
	sayBeat    word = "beat"
	// sayEnvelope carries the envelope when it is relayed. Otherwise it only says that printing has begun.
	sayEnvelope word = "envelope"
	sayDone     word = "done"   // The Outcome.
	sayFailed   word = "failed" // Why a job did not start, as a report.Problem in JSON.
	sayYes      word = "yes"
	sayNo       word = "no"
)

type message struct {
	word word
	rest string
}

// number returns the nth word after the first as a number, or 0.
func (m message) number(n int) int {
	words := strings.Fields(m.rest)
	if n >= len(words) {
		return 0
	}
	value, _ := strconv.Atoi(words[n])
	return value
}

type link struct {
	file   *os.File
	reader *bufio.Reader
	mu     sync.Mutex
}

func newLink(fd int) *link {
	file := fds.Pollable(fd, "link")
	return &link{file: file, reader: bufio.NewReader(file)}
}

// send ignores failure: a peer that is gone shows as the end of receive.
func (l *link) send(w word, rest string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = l.file.WriteString(string(w) + " " + rest + "\n")
}

// receive reports false once the peer is gone.
func (l *link) receive() (message, bool) {
	line, err := l.reader.ReadString('\n')
	first, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
	return message{word(first), rest}, err == nil
}
