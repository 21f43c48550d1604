package render

import (
	"slices"
	"sort"
	"strings"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/text"
)

// dropOversizedJSON leaves out the values for which no shrinking of output or lists makes room.
func (f *fitter) dropOversizedJSON() (dropped bool) {
	for _, field := range f.JSONFields() {
		if *field.Value == nil {
			continue
		}
		trial := *f
		trial.Report = f.Clone()
		trial.limitLists(0)
		if trial.frameSize() > f.bound {
			f.DropJSON(field, f.format.Caller.Say("it does not fit in --max-output"))
			dropped = true
		}
	}
	return dropped
}

// shrinkFrame shortens lists, and then texts, until all but the output fits in size bytes.
func (f *fitter) shrinkFrame(size int) {
	if f.frameSize() <= size {
		return
	}
	// Every list item takes at least one byte, so size bounds the search.
	tooMany := sort.Search(size, func(n int) bool {
		trial := *f
		trial.Report = f.Clone()
		trial.limitLists(n)
		return trial.frameSize() > size
	})
	f.limitLists(max(0, tooMany-1))
	for limit := 320; limit >= 20 && f.frameSize() > size; limit /= 2 {
		f.terse = true
		f.limitTexts(limit)
	}
	if f.frameSize() > f.bound {
		f.dropDetails()
	}
}

// limitLists keeps at most n items of each list: the latest steps and lines, and the first of anything else.
func (f *fitter) limitLists(n int) {
	dropped := 0
	keep := func(length int) int {
		dropped += max(0, length-n)
		return min(length, n)
	}
	if data := f.Envelope.Data; data != nil {
		data.CompletedSteps = data.CompletedSteps[len(data.CompletedSteps)-keep(len(data.CompletedSteps)):]
		data.EarlierAttempts = data.EarlierAttempts[len(data.EarlierAttempts)-keep(len(data.EarlierAttempts)):]
		data.Processes = data.Processes[:keep(len(data.Processes))]
		data.Scripts = data.Scripts[:keep(len(data.Scripts))]
		data.Ports = data.Ports[:keep(len(data.Ports))]
		data.KilledPIDs = data.KilledPIDs[:keep(len(data.KilledPIDs))]
	}
	for _, diagnosis := range f.diagnoses() {
		if *diagnosis != nil {
			d := **diagnosis
			d.Stack, d.Related = d.Stack[:keep(len(d.Stack))], d.Related[:keep(len(d.Related))]
			d.Parents = d.Parents[len(d.Parents)-keep(len(d.Parents)):]
			*diagnosis = &d
		}
	}
	for _, warning := range f.Envelope.Warnings {
		if context := warning.Context; context != nil {
			context.Processes = context.Processes[:keep(len(context.Processes))]
			context.LastLines = context.LastLines[len(context.LastLines)-keep(len(context.LastLines)):]
		}
	}
	if dropped > 0 {
		f.Warn(envelope.WarnListTruncated,
			text.Count(dropped, "list item", "list items")+f.format.Caller.Say(" left out; raise --max-output"), nil)
	}
}

// diagnoses returns each field that can hold one. What they point to is shared with other reports.
func (f *fitter) diagnoses() (fields []**envelope.Diagnosis) {
	e := &f.Envelope
	if e.Error != nil {
		fields = append(fields, &e.Error.Diagnosis)
	}
	if e.Data != nil {
		fields = append(fields, &e.Data.Diagnosis)
	}
	if e.Data != nil && e.Data.Failure != nil {
		fields = append(fields, &e.Data.Failure.Diagnosis)
	}
	for _, warning := range e.Warnings {
		if warning.Context != nil {
			fields = append(fields, &warning.Context.Diagnosis)
		}
	}
	return fields
}

func (f *fitter) limitTexts(limit int) {
	e := &f.Envelope
	for i := range e.Warnings {
		e.Warnings[i].Message = text.Clip(e.Warnings[i].Message, limit)
	}
	limitError(e.Error, limit)
	if data := e.Data; data != nil {
		data.Command, data.Dir = text.Clip(data.Command, limit), text.ClipName(data.Dir, 2*limit)
		data.CurrentStep = text.Clip(data.CurrentStep, 2*limit)
		limitError(data.Failure, limit)
	}
}

func limitError(e *envelope.Error, limit int) {
	if e == nil {
		return
	}
	place := ""
	d := e.Diagnosis
	if d != nil && d.Location != "" && len(d.Location) < limit && strings.HasSuffix(e.Message, " at "+d.Location) {
		place = " at " + d.Location
	}
	e.Message = text.Clip(strings.TrimSuffix(e.Message, place), 2*limit-len(place)) + place
	e.Suggestion = text.Clip(e.Suggestion, limit)
}

// dropDetails is the last resort. It leaves the codes.
func (f *fitter) dropDetails() {
	e := &f.Envelope
	f.codesOnly = true
	dropErrorDetails(e.Error)
	if data := e.Data; data != nil {
		data.CurrentStep, data.Progress, data.Diagnosis = "", nil, onlyKind(data.Diagnosis)
		dropErrorDetails(data.Failure)
	}
}

func dropErrorDetails(e *envelope.Error) {
	if e != nil {
		e.Suggestion, e.Diagnosis = "", onlyKind(e.Diagnosis)
	}
}

func onlyKind(d *envelope.Diagnosis) *envelope.Diagnosis {
	if d == nil {
		return nil
	}
	return &envelope.Diagnosis{Kind: d.Kind}
}

func onlyCodes(warnings []envelope.Warning) []envelope.Warning {
	codes := []envelope.Warning{}
	for _, warning := range warnings {
		if bare := (envelope.Warning{Code: warning.Code}); !slices.Contains(codes, bare) {
			codes = append(codes, bare)
		}
	}
	return codes
}
