// Package envelope defines the JSON object with which every timebox call ends.
//
// Fields are only ever added. Error codes, warning codes and diagnosis kinds are open sets,
// so a reader must accept values that it does not know.
package envelope

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"github.com/timebox/timebox/internal/text"
)

// SchemaVersion is the value of meta.schema_version.
const SchemaVersion = "1.0"

//go:embed schema.json
var schema string

// Schema returns the envelope's JSON Schema (draft 2020-12).
func Schema() string { return schema }

// Envelope is the outcome of one call.
type Envelope struct {
	// OK is true exactly when Error is nil.
	OK bool `json:"ok"`
	// Partial means that the command started but did not exit by itself,
	// so its side effects may be half done.
	Partial bool `json:"partial"`
	// Data is nil when nothing was started.
	Data     *Data     `json:"data"`
	Error    *Error    `json:"error"`
	Warnings []Warning `json:"warnings"`
	// ResumeToken is what --resume takes, if there is anything to resume.
	ResumeToken string `json:"resume_token,omitempty"`
	Meta        Meta   `json:"meta"`
}

// Meta describes the call rather than the command.
type Meta struct {
	// ExitCode is the exit code of timebox.
	ExitCode   int   `json:"exit_code"`
	DurationMS int64 `json:"duration_ms"`
	// TimeoutMS is the overall limit, or 0 for none.
	TimeoutMS     int64  `json:"timeout_ms"`
	SchemaVersion string `json:"schema_version"`
	// Attempts is how many were made, if retries were asked for.
	Attempts int `json:"attempts,omitempty"`
}

// Encode returns the envelope as JSON with a final newline, on one line or indented.
// Characters that would steer a terminal are escaped.
// It fails only if a raw JSON field holds something that is not JSON.
func (e Envelope) Encode(indent bool) ([]byte, error) {
	if e.Warnings == nil {
		e.Warnings = []Warning{}
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if indent {
		encoder.SetIndent("", "  ")
	}
	err := encoder.Encode(e)
	return escapeControls(out.Bytes()), err
}

// escapeControls covers those that JSON allows raw. They can stand only in strings.
func escapeControls(encoded []byte) []byte {
	var escaped []byte
	copied := 0
	for at := 0; at < len(encoded); at++ {
		if encoded[at] <= '~' {
			continue
		}
		r, size := utf8.DecodeRune(encoded[at:])
		if text.IsControl(r) {
			escaped = fmt.Appendf(append(escaped, encoded[copied:at]...), `\u%04x`, r)
			copied = at + size
		}
		at += size - 1
	}
	if copied == 0 {
		return encoded
	}
	return append(escaped, encoded[copied:]...)
}
