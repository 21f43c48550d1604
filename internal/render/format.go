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
	Text      bool
	Stable    bool
	Indent    bool
	Caller    option.Dialect
	// MayPassThrough means that the call could have been made with --passthrough.
	MayPassThrough bool
	// Live means that the output has been shown as it came. A failure's verdict then follows it.
	Live bool
	// Annotate adds an annotation for GitHub Actions to that, and Dir is the command's folder for it.
	Annotate bool
	Dir      string
}

// Budget is the most output that a page of this format can hold.
func (f Format) Budget() int {
	if f.MaxOutput == 0 {
		return successBound
	}
	return f.MaxOutput
}

// Page is an envelope in the form in which it is printed.
type Page struct {
	// Result goes to stdout, unless that belongs to the command.
	Result []byte
	// Stderr is the command's own, and Verdict timebox's lines about the call. Both go to stderr.
	Stderr, Verdict []byte
	// IsText puts the verdict last. Beside JSON it comes first, and only if stderr takes it at once.
	IsText bool
}

func (p Page) size() int { return len(p.Result) + len(p.Stderr) + len(p.Verdict) }

// renderer is one output format. Fitting knows no more of it than this.
type renderer interface {
	render(e envelope.Envelope) Page
	// cost is how many bytes a character of the command's output takes on the page.
	cost(r rune) int
}

func (f Format) renderer() renderer {
	if f.Text {
		return textRenderer{live: f.Live}
	}
	return jsonRenderer{indent: f.Indent}
}
