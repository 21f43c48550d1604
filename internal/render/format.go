// Package render fits a report into a bound, and writes it in the caller's format.
package render

import (
	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/option"
)

// Bounds on a page, in bytes.
const (
	SmallestBound = 1 << 10
	LargestBound  = 64 << 20
	failureBound  = 8000
	successBound  = 24000
)

// Format says how a report becomes a page.
type Format struct {
	// MaxOutput bounds the page. 0 picks a default by outcome.
	MaxOutput int
	Stable    bool
	Indent    bool
	Caller    option.Dialect
	// MayPassThrough means that the call could have been made with --passthrough.
	MayPassThrough bool
}

// Room is the most output that a page of this format can hold.
func (f Format) Room() int {
	if f.MaxOutput == 0 {
		return successBound
	}
	return f.MaxOutput
}

// Page is an envelope in the form in which it is printed.
type Page struct {
	// Result goes to stdout, unless that belongs to the command.
	Result []byte
}

func (p Page) size() int { return len(p.Result) }

// renderer is one output format. Fitting knows no more of it than this.
type renderer interface {
	render(e envelope.Envelope) Page
	// cost is how many bytes a character of the command's output takes on the page.
	cost(r rune) int
}

func (f Format) renderer() renderer { return jsonRenderer{indent: f.Indent} }
