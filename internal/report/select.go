package report

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/capture"
)

const maxDocument = 64 << 20

// Selector collects stdout in order to pick one JSON value from it.
type Selector struct {
	// Path is a gjson path.
	Path     string
	document []byte
	tooLarge bool
}

// Add takes the next raw bytes of stdout.
func (s *Selector) Add(raw []byte) {
	if s.tooLarge = s.tooLarge || len(s.document)+len(raw) > maxDocument; s.tooLarge {
		s.document = nil
		return
	}
	s.document = append(s.document, raw...)
}

// Apply sets data.json, or warns why it cannot.
func (s *Selector) Apply(r *Report) {
	value, problem := s.pick()
	if problem != "" {
		r.Warn(envelope.WarnSelectFailed, "--select: "+problem, nil)
	}
	r.Envelope.Data.JSON = value
}

func (s *Selector) pick() (value json.RawMessage, problem string) {
	if s.tooLarge {
		return nil, "stdout is larger than 64 MiB"
	}
	document := bytes.TrimPrefix(s.document, []byte("\uFEFF"))
	if !json.Valid(document) {
		if document = capture.Clean(document); !json.Valid(document) {
			return nil, "stdout is not one JSON value"
		}
	}
	raw := bytes.ToValidUTF8([]byte(gjson.GetBytes(document, s.Path).Raw), []byte("\uFFFD"))
	if !json.Valid(raw) {
		return nil, fmt.Sprintf("nothing in stdout matches %q", s.Path)
	}
	return raw, ""
}
