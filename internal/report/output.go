package report

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/capture"
	"github.com/timebox/timebox/internal/excerpt"
	"github.com/timebox/timebox/internal/text"
)

// Extent is how much one stream had printed at one moment.
type Extent struct {
	// Bytes counts raw bytes, and Lines the finished lines that they gave once cleaned.
	Bytes, Lines int64
}

// Captured is what a stream has kept so far.
type Captured struct {
	Text excerpt.Excerpt
	// hasFilter means that a filter was set, and filtered that it dropped something.
	hasFilter, filtered bool
	unfiltered          excerpt.Excerpt
	filtersUTF16        bool
}

// Capture takes what the stream has kept. The stream may go on.
func Capture(s *capture.Stream) Captured {
	c := Captured{hasFilter: s.HasFilter(), unfiltered: s.Unfiltered(), filtersUTF16: s.FiltersUTF16()}
	c.Text, c.filtered = s.Excerpt()
	return c
}

// SetOutput gives a run's report its two streams, and says what a filter has hidden. The outcome and
// any selected value must be in place.
func (r *Report) SetOutput(stdout, stderr Captured) {
	r.Stdout, r.Stderr = &stdout.Text, &stderr.Text
	r.HasFilter, r.Filtered = stdout.hasFilter, stdout.filtered || stderr.filtered
	r.Envelope.Warnings = slices.DeleteFunc(slices.Clone(r.Envelope.Warnings), func(w envelope.Warning) bool {
		return w.Code == envelope.WarnFilterLeftNothing || w.Code == envelope.WarnFilterCannotSee
	})
	r.WarnOfUTF16("stdout", stdout)
	r.WarnOfUTF16("stderr", stderr)
	failed := r.Envelope.Error != nil && r.Envelope.Error.Code != envelope.StillRunning
	if failed && r.Filtered && stdout.Text.Size()+stderr.Text.Size() == 0 && r.Envelope.Data.JSON == nil {
		r.Warn(envelope.WarnFilterLeftNothing, "the command failed and the filter kept no line; these were its last",
			&envelope.WarningContext{LastLines: lastLines(stdout.unfiltered, stderr.unfiltered)})
	}
}

// WarnOfUTF16 warns if a filter could not see the text of the named stream.
func (r *Report) WarnOfUTF16(name string, c Captured) {
	if c.filtersUTF16 {
		r.Warn(envelope.WarnFilterCannotSee,
			name+" looks like UTF-16, in which a filter finds no lines; convert it, as with iconv -f utf-16", nil)
	}
}

// WhatIsKept explains why a record lacks some output.
const WhatIsKept = "a record holds the first 8 MiB and the end of each stream, as far as the disk has room"

// WarnOfGap says that a record lacks so many bytes, unless that is 0.
func (r *Report) WarnOfGap(size int64) {
	if size > 0 {
		message := fmt.Sprintf("%d bytes were not kept: %s", size, WhatIsKept)
		r.Warn(envelope.WarnOutputLost, message, &envelope.WarningContext{OmittedBytes: size})
	}
}

// WarnOfBinary says that the envelope does not show the command's own bytes.
func (r *Report) WarnOfBinary() {
	r.Warn(envelope.WarnBinaryOutput, "NUL or invalid UTF-8 is shown as U+FFFD", nil)
}

// lastLines shares a few lines between the two streams, stdout's first.
func lastLines(stdout, stderr excerpt.Excerpt) []string {
	const most, longest = 20, 300
	split := func(e excerpt.Excerpt) (lines []string) {
		for line := range bytes.Lines(e.Ending()) {
			lines = append(lines,
				text.Clip(strings.ToValidUTF8(strings.TrimSuffix(string(line), "\n"), "\uFFFD"), longest))
		}
		return lines
	}
	first, second := split(stdout), split(stderr)
	fromSecond := min(len(second), max(most/2, most-len(first)))
	fromFirst := min(len(first), most-fromSecond)
	return slices.Concat(first[len(first)-fromFirst:], second[len(second)-fromSecond:])
}
