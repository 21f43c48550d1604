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
	"encoding/json"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/console"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/fds"
	"github.com/timebox/timebox/internal/job"
)

// word is the first word of a line on the link.
type word string

// From the front.
const (
	sayRun    word = "run"    // The Request as JSON.
	saySignal word = "signal" // A signal that the front got, by number.
	sayReady  word = "ready"
	// sayRelease lets a job outlive the front.
	sayRelease word = "release"
)

// From the supervisor.
const (
	sayStarted word = "started" // The command's pid and, for a job, its id.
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

// Request is all that a supervisor is told.
type Request struct {
	Spec     engine.Spec
	Began    time.Time `json:"-"`
	Delivery console.Delivery
	Pulse    console.Pulse `json:",omitzero"`
	Live     bool          `json:",omitempty"`
	Verbose  bool          `json:",omitempty"`
	// Relay sends heartbeats and the envelope to the front instead of printing them.
	Relay bool `json:",omitempty"`
	// CallerGroup is the process group with which the command shares the terminal, or 0.
	CallerGroup int
	Keep        Keep       `json:",omitempty"`
	Naming      job.Naming `json:",omitzero"`
	// Warnings are about the call itself.
	Warnings []Warning `json:",omitempty"`
}

// Warning is an envelope.Warning without a context.
type Warning struct {
	Code    envelope.WarningCode
	Message string
}

// Keep says when a foreground run's output is saved.
type Keep uint8

// The choices.
const (
	KeepIfCut Keep = iota
	KeepNothing
	// KeepInstead always saves the output, and leaves it out of the envelope.
	KeepInstead
)

// wireRequest carries as bytes the strings that need not be UTF-8, which JSON would alter.
type wireRequest struct {
	Request
	BeganNS  int64
	Verbatim [][]byte
}

func (r *Request) verbatim() []*string {
	texts := []*string{&r.Spec.Dir, &r.Spec.ResumeToken, &r.Delivery.File}
	for i := range r.Spec.Command {
		texts = append(texts, &r.Spec.Command[i])
	}
	return texts
}

func (r Request) encode() (string, error) {
	wire := wireRequest{Request: r, BeganNS: r.Began.UnixNano()}
	for _, text := range r.verbatim() {
		wire.Verbatim = append(wire.Verbatim, []byte(*text))
	}
	wire.Spec.Command = make([]string, len(r.Spec.Command))
	encoded, err := json.Marshal(wire)
	return string(encoded), err
}

func decodeRequest(encoded string) (Request, error) {
	var wire wireRequest
	if err := json.Unmarshal([]byte(encoded), &wire); err != nil {
		return Request{}, err
	}
	for i, text := range wire.verbatim() {
		if i < len(wire.Verbatim) {
			*text = string(wire.Verbatim[i])
		}
	}
	// Only this one step uses the wall clock, and a jump in that cannot move the limit far.
	now := time.Now()
	wire.Began = now.Add(-min(max(0, time.Duration(now.UnixNano()-wire.BeganNS)), 2*time.Second))
	return wire.Request, nil
}
