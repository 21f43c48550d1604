package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/capture"
)

const maxDocument = 64 << 20

// Selector collects stdout in order to pick one JSON value from it.
type Selector struct {
	// Path is a gjson path.
	Path string
	// parts are never moved or changed, so a copy of the Selector can be read while this one grows.
	parts [][]byte
	size  int
}

// Add takes the next raw bytes of stdout.
func (s *Selector) Add(raw []byte) {
	s.size += len(raw)
	if s.size > maxDocument {
		s.parts = nil
		return
	}
	s.parts = append(s.parts, bytes.Clone(raw))
}

// Selection is the value that a Selector picked, or why there is none.
type Selection struct {
	value   json.RawMessage
	problem string
}

// Pick gives up once abandon is closed, unless the answer is nearly there. More may be added meanwhile.
func (s Selector) Pick(abandon <-chan struct{}) Selection {
	picked := make(chan Selection, 1)
	go func() {
		value, problem := s.pick()
		picked <- Selection{value, problem}
	}()
	select {
	case selection := <-picked:
		return selection
	case <-abandon:
	}
	select {
	case selection := <-picked:
		return selection
	case <-time.After(20 * time.Millisecond):
		return Selection{problem: "there was no time left to read stdout as JSON"}
	}
}

// Apply sets data.json, or warns why it cannot.
func (s Selection) Apply(r *Report) {
	if s.problem != "" {
		r.Warn(envelope.WarnSelectFailed, "--select: "+s.problem, nil)
	}
	r.Envelope.Data.JSON = s.value
}

func (s *Selector) pick() (value json.RawMessage, problem string) {
	if s.size > maxDocument {
		return nil, "stdout is larger than 64 MiB"
	}
	document := bytes.TrimPrefix(bytes.Join(s.parts, nil), []byte("\uFEFF"))
	if !json.Valid(document) {
		document = capture.Clean(document)
		if !json.Valid(document) {
			return nil, "stdout is not one JSON value"
		}
	}
	raw := []byte(gjson.GetBytes(document, s.Path).Raw)
	if !json.Valid(raw) {
		return nil, fmt.Sprintf("nothing in stdout matches %q", s.Path)
	}
	return raw, ""
}
