package report

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/excerpt"
)

// Bounds on an encoded envelope, in bytes.
const (
	SmallestBound = 1 << 10
	LargestBound  = 64 << 20
	failureBound  = 8000
	successBound  = 24000
)

// Format says how a report becomes an envelope.
type Format struct {
	// MaxOutput bounds the encoded envelope. 0 picks a default by outcome.
	MaxOutput int
	Stable    bool
	Indent    bool
}

// Room is the most output that an envelope of this format can hold.
func (f Format) Room() int {
	if f.MaxOutput == 0 {
		return successBound
	}
	return f.MaxOutput
}

// Fit returns the envelope and its encoding, within the format's bound. Only a resume token that is
// too long by itself can break that bound.
//
// save, if not nil, is called at most once, when the envelope will lack output that someone may
// want. It returns the id under which that can be read, or "".
func (r Report) Fit(format Format, save func() string) (envelope.Envelope, []byte) {
	f := fitter{Report: r.clone(), format: format, bound: format.Room(), save: save}
	e := &f.Envelope
	e.OK, e.Meta.SchemaVersion = e.Error == nil, envelope.SchemaVersion
	if !e.OK && format.MaxOutput == 0 {
		f.bound = failureBound
	}
	if format.Stable {
		stabilize(e)
	}
	if !e.OK && r.Filtered {
		f.saveOutput()
	}
	f.dropDeepJSON()
	if fitted, encoded, ok := f.whole(); ok {
		return fitted, encoded
	}
	for _, kept := range f.excerpts() {
		f.mayBeBinary = f.mayBeBinary || kept != nil && kept.MayBeBinary()
	}
	if f.dropOversizedJSON() {
		if fitted, encoded, ok := f.whole(); ok {
			return fitted, encoded
		}
	}
	return f.cut()
}

// clone copies the parts that fitting changes.
func (r Report) clone() Report {
	e := &r.Envelope
	if e.Data != nil {
		e.Data = new(*e.Data)
	}
	if e.Error != nil {
		e.Error = new(*e.Error)
	}
	e.Warnings = append([]envelope.Warning{}, e.Warnings...)
	for i, warning := range e.Warnings {
		if warning.Context != nil {
			e.Warnings[i].Context = new(*warning.Context)
		}
	}
	return r
}

type fitter struct {
	Report
	format Format
	bound  int
	save   func() string
	// These say how short the warnings about output must be.
	terse, codesOnly bool
	// mayBeBinary reserves room for that warning.
	mayBeBinary bool
}

func (f *fitter) saveOutput() {
	if f.save != nil && f.Envelope.Data != nil {
		f.Envelope.Data.ID, f.save = f.save(), nil
	}
}

func (f *fitter) encode(e envelope.Envelope) []byte {
	// Raw JSON was validated where it was taken from the output, so this cannot fail.
	encoded, _ := e.Encode(f.format.Indent)
	return encoded
}

// excerpts returns stdout, stderr and output, each nil if the envelope leaves it out.
func (f *fitter) excerpts() [3]*excerpt.Excerpt {
	if data := f.Envelope.Data; data != nil && data.JSON != nil {
		return [3]*excerpt.Excerpt{nil, f.Stderr, f.Output}
	}
	return [3]*excerpt.Excerpt{f.Stdout, f.Stderr, f.Output}
}

func (f *fitter) whole() (envelope.Envelope, []byte, bool) {
	var cuts [3]excerpt.Cut
	for i, kept := range f.excerpts() {
		if kept == nil {
			continue
		}
		if kept.GapBytes > 0 || kept.Size() > int64(f.bound) {
			return envelope.Envelope{}, nil, false
		}
		if cuts[i] = kept.Cut(f.bound, jsonCost); cuts[i].Omitted > 0 {
			return envelope.Envelope{}, nil, false
		}
	}
	e := f.with(cuts)
	encoded := f.encode(e)
	return e, encoded, len(encoded) <= f.bound
}

// frameSize is the size of the envelope with all output omitted, which is the most that is
// needed beside the output itself.
func (f *fitter) frameSize() int {
	var cuts [3]excerpt.Cut
	for i, kept := range f.excerpts() {
		if kept != nil {
			cuts[i] = excerpt.Cut{Omitted: kept.Size(), Binary: f.mayBeBinary}
		}
	}
	return len(f.encode(f.with(cuts)))
}

// cut gives each stream an equal share of the room, and what one does not need to the others.
func (f *fitter) cut() (envelope.Envelope, []byte) {
	var order []int
	var need [3]int
	for i, kept := range f.excerpts() {
		if kept != nil && kept.Size() > 0 {
			order, need[i] = append(order, i), kept.Need(f.bound, jsonCost)
		}
	}
	if len(order) > 0 {
		f.saveOutput()
	}
	const leastPerStream = 80
	f.shrinkFrame(f.bound - leastPerStream*len(order))
	slices.SortStableFunc(order, func(a, b int) int { return need[a] - need[b] })
	for room := f.bound - f.frameSize(); ; {
		var cuts [3]excerpt.Cut
		left := room
		for rank, i := range order {
			share := min(need[i], left/(len(order)-rank))
			cuts[i] = f.excerpts()[i].Cut(share, jsonCost)
			left -= share
		}
		e := f.with(cuts)
		encoded := f.encode(e)
		if len(encoded) <= f.bound || room <= 0 {
			return e, encoded
		}
		room -= len(encoded) - f.bound
	}
}

// with returns the envelope with the given output and the warnings that it calls for.
func (f *fitter) with(cuts [3]excerpt.Cut) envelope.Envelope {
	r := f.clone()
	data := r.Envelope.Data
	if data == nil {
		return r.Envelope
	}
	fields := [3]**string{&data.Stdout, &data.Stderr, &data.Output}
	var total, omitted int64
	binary := false
	for i, kept := range f.excerpts() {
		if kept != nil {
			*fields[i] = &cuts[i].Text
			total, omitted, binary = total+kept.Size(), omitted+cuts[i].Omitted, binary || cuts[i].Binary
		}
	}
	if omitted > 0 || f.Output != nil {
		data.Truncated = new(omitted > 0)
	}
	if omitted > 0 {
		r.Warn(envelope.WarnOutputTruncated, f.truncationMessage(omitted, total),
			&envelope.WarningContext{TotalBytes: total, OmittedBytes: omitted})
	}
	if binary {
		r.Warn(envelope.WarnBinaryOutput, "NUL or invalid UTF-8 is shown as U+FFFD", nil)
	}
	if f.codesOnly {
		r.Envelope.Warnings = onlyCodes(r.Envelope.Warnings)
	}
	return r.Envelope
}

func (f *fitter) truncationMessage(omitted, total int64) string {
	counts := fmt.Sprintf("%d of %d bytes omitted", omitted, total)
	switch id := f.Envelope.Data.ID; {
	case f.Output != nil:
		return counts + "; narrow it with --grep or --tail, raise --max-output, or run with --passthrough"
	case f.terse:
		return counts + "; see --passthrough"
	case id != "":
		return counts + "; search them with `timebox proc output " + id + " --grep RE`, or use --passthrough"
	}
	return counts + "; raise --max-output, or use --passthrough"
}

// jsonCost is what a character costs in a JSON string.
func jsonCost(r rune) int {
	switch {
	case r == '"', r == '\\', r == '\n', r == '\r', r == '\t', r == '\b', r == '\f':
		return len(`\n`)
	case r < ' ', r == '\u2028', r == '\u2029':
		return len(`\u0000`)
	}
	return utf8.RuneLen(r)
}
