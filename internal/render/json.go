package render

import (
	"unicode/utf8"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/text"
)

type jsonRenderer struct{ indent bool }

func (j jsonRenderer) render(e envelope.Envelope) Page {
	// Raw JSON was validated where it was taken from the output, so this cannot fail.
	encoded, _ := e.Encode(j.indent)
	return Page{Result: encoded}
}

func (jsonRenderer) cost(r rune) int {
	switch {
	case r == '"', r == '\\', r == '\n', r == '\r', r == '\t', r == '\b', r == '\f':
		return len(`\n`)
	case text.IsControl(r):
		return len(`\u0000`)
	}
	return utf8.RuneLen(r)
}
