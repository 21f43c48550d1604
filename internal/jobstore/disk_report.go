package jobstore

import (
	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/capture"
	"github.com/timebox/timebox/internal/excerpt"
	"github.com/timebox/timebox/internal/report"
)

// These types continue the format of disk.go, under the same promise.

// storedReport is the second line of the end file.
type storedReport struct {
	Envelope    envelope.Envelope `json:"envelope"`
	Stdout      *storedExcerpt    `json:"stdout,omitempty"`
	Stderr      *storedExcerpt    `json:"stderr,omitempty"`
	Filtered    bool              `json:"filtered,omitempty"`
	Since       Position          `json:"since,omitzero"`
	TestsPassed bool              `json:"tests_passed,omitempty"`
	// Notes are further warnings, which only 0.2.0 wrote apart.
	Notes []envelope.Warning `json:"notes,omitempty"`
}

type storedExcerpt struct {
	Head      []byte          `json:"head,omitempty"`
	Tail      []byte          `json:"tail,omitempty"`
	GapBytes  int64           `json:"gap_bytes,omitempty"`
	GapLines  int64           `json:"gap_lines,omitempty"`
	GapOpen   bool            `json:"gap_open,omitempty"`
	FirstLine int64           `json:"first_line,omitempty"`
	Passages  []storedPassage `json:"passages,omitempty"`
	Repeats   []storedRepeat  `json:"repeats,omitempty"`
	// RawBytes and Lines measure the whole stream, before any filter.
	RawBytes int64 `json:"raw_bytes,omitempty"`
	Lines    int64 `json:"lines,omitempty"`
}

type storedPassage struct {
	Offset  int64   `json:"offset"`
	Line    int64   `json:"line"`
	Text    []byte  `json:"text"`
	MidLine bool    `json:"mid_line,omitempty"`
	Score   float32 `json:"score"`
}

type storedRepeat struct {
	Line  int64 `json:"line"`
	Count int64 `json:"count"`
}

func storeReport(r report.Report) storedReport {
	return storedReport{
		Envelope: r.Envelope, Filtered: r.Filtered, Since: r.Since, TestsPassed: r.TestsPassed,
		Stdout: storeExcerpt(r.Stdout, r.Extents[0]), Stderr: storeExcerpt(r.Stderr, r.Extents[1]),
	}
}

func storeExcerpt(e *excerpt.Excerpt, extent report.Extent) *storedExcerpt {
	if e == nil {
		return nil
	}
	s := &storedExcerpt{
		Head: e.Head, Tail: e.Tail, GapBytes: e.GapBytes,
		GapLines: e.GapLines, GapOpen: e.GapOpen, FirstLine: e.FirstLine,
		RawBytes: extent.Bytes, Lines: extent.Lines,
	}
	for _, p := range e.Passages {
		s.Passages = append(s.Passages, storedPassage(p))
	}
	for _, r := range e.Repeats {
		s.Repeats = append(s.Repeats, storedRepeat(r))
	}
	return s
}

// report takes the shape that the run was started with.
func (s storedReport) report(shape Shape) report.Report {
	r := report.Report{
		Envelope: s.Envelope, HasFilter: shape.Filter() != capture.Filter{}, Filtered: s.Filtered, Since: s.Since,
	}
	r.TestsPassed, r.Envelope.Warnings = s.TestsPassed, append(r.Envelope.Warnings, s.Notes...)
	r.Stdout, r.Extents[0] = s.Stdout.excerpt()
	r.Stderr, r.Extents[1] = s.Stderr.excerpt()
	return r
}

// excerpt leaves out the passages that a damaged file puts out of order or beyond the text.
func (s *storedExcerpt) excerpt() (*excerpt.Excerpt, report.Extent) {
	if s == nil {
		return &excerpt.Excerpt{}, report.Extent{}
	}
	const most = 1 << 60
	e := &excerpt.Excerpt{
		Head: s.Head, Tail: s.Tail, GapOpen: s.GapOpen, FirstLine: min(max(0, s.FirstLine), most),
		GapBytes: min(max(0, s.GapBytes), most), GapLines: min(max(0, s.GapLines), most),
	}
	end := int64(0)
	for _, p := range s.Passages {
		if size := int64(len(p.Text)); p.Offset >= end && p.Offset <= e.Size()-size {
			e.Passages, end = append(e.Passages, excerpt.Passage(p)), p.Offset+size
		}
	}
	for _, r := range s.Repeats {
		e.Repeats = append(e.Repeats, excerpt.Repeat(r))
	}
	return e, report.Extent{Bytes: s.RawBytes, Lines: s.Lines}
}
