package render

import (
	"cmp"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/excerpt"
	"github.com/timebox/timebox/internal/report"
)

// Fit returns the envelope and its page, within the format's bound. Only a resume token that is
// too long by itself can break that bound.
//
// save, if not nil, is called at most once, when the envelope will lack output that someone may
// want. It returns the id under which that can be read, or "".
func Fit(r report.Report, format Format, save func() string) (envelope.Envelope, Page) {
	shown := r
	if format.Live && format.Text {
		shown.Stdout, shown.Stderr, shown.Output = nil, nil, nil
	}
	e, page := fit(shown, format, save)
	if !format.Live || e.OK {
		return e, page
	}
	page.Verdict = verdict(e, true)
	if format.Annotate {
		page.Verdict = append(page.Verdict, annotation(e.Error, &r, format.Dir)...)
	}
	return e, page
}

func fit(r report.Report, format Format, save func() string) (envelope.Envelope, Page) {
	format.MaxOutput = cmp.Or(format.MaxOutput, r.MaxOutput)
	f := fitter{Report: r.Clone(), format: format, renderer: format.renderer(), bound: format.Budget(), save: save}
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
	f.makeJSONReadable()
	fitted, page, fits := f.whole()
	if fits && page.size() <= briefBound {
		return fitted, page
	}
	for _, kept := range f.excerpts() {
		f.mayBeBinary = f.mayBeBinary || kept != nil && (kept.MayBeBinary() || kept.PassagesMayBeBinary())
	}
	if !fits && f.dropOversizedJSON() {
		fitted, page, fits = f.whole()
	}
	f.chooseBrief(fits)
	if fits && !f.brief {
		return fitted, page
	}
	return f.cut()
}

type fitter struct {
	report.Report
	format   Format
	renderer renderer
	bound    int
	save     func() string
	// brief means that output is left out for telling nothing, and not only for lack of room.
	brief bool
	// These say how short the warnings about output must be.
	terse, codesOnly bool
	// mayBeBinary reserves room for that warning.
	mayBeBinary bool
	// replacedInJSON means that a lifted value has U+FFFD in place of what the command wrote.
	replacedInJSON bool
}

func (f *fitter) saveOutput() {
	if f.save != nil && f.Envelope.Data != nil && f.Envelope.Data.ID == "" {
		f.Envelope.Data.ID, f.save = f.save(), nil
	}
}

// excerpts returns stdout, stderr and output, each nil if the envelope leaves it out.
func (f *fitter) excerpts() [3]*excerpt.Excerpt {
	if data := f.Envelope.Data; data != nil && data.JSON != nil {
		return [3]*excerpt.Excerpt{nil, f.Stderr, f.Output}
	}
	return [3]*excerpt.Excerpt{f.Stdout, f.Stderr, f.Output}
}

func (f *fitter) whole() (envelope.Envelope, Page, bool) {
	var cuts [3]excerpt.Cut
	for i, kept := range f.excerpts() {
		if kept == nil {
			continue
		}
		if kept.GapBytes > 0 || kept.Size() > int64(f.bound) {
			return envelope.Envelope{}, Page{}, false
		}
		cuts[i] = kept.Cut(f.bound, f.renderer.cost)
		if cuts[i].Omitted > 0 {
			return envelope.Envelope{}, Page{}, false
		}
	}
	e := f.with(cuts)
	page := f.renderer.render(e)
	return e, page, page.size() <= f.bound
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
	return f.renderer.render(f.with(cuts)).size()
}

// with returns the envelope with the given output and the warnings that it calls for.
func (f *fitter) with(cuts [3]excerpt.Cut) envelope.Envelope {
	r := f.Clone()
	data := r.Envelope.Data
	if data == nil {
		return r.Envelope
	}
	fields := [3]**string{&data.Stdout, &data.Stderr, &data.Output}
	var total, omitted int64
	binary := f.replacedInJSON
	for i, kept := range f.excerpts() {
		if kept != nil {
			*fields[i] = &cuts[i].Text
			total, omitted, binary = total+kept.Size(), omitted+cuts[i].Omitted, binary || cuts[i].Binary
		}
	}
	if omitted > 0 || f.Output != nil && data.Truncated == nil {
		data.Truncated = new(omitted > 0)
	}
	if omitted > 0 {
		r.Warn(envelope.WarnOutputTruncated, f.truncationMessage(cuts),
			&envelope.WarningContext{TotalBytes: total, OmittedBytes: omitted})
	}
	if data.ID != "" {
		r.WarnOfGap(f.Unsaved)
	}
	if binary {
		r.WarnOfBinary()
	}
	if f.codesOnly {
		r.Envelope.Warnings = onlyCodes(r.Envelope.Warnings)
	}
	return r.Envelope
}
