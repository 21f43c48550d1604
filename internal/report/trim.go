package report

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/excerpt"
)

// Clone copies the parts that trimming and fitting change.
func (r Report) Clone() Report {
	e := &r.Envelope
	if e.Data != nil {
		e.Data = new(*e.Data)
		if e.Data.Failure != nil {
			e.Data.Failure = new(*e.Data.Failure)
		}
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

// JSONField is a value that was lifted from the output.
type JSONField struct {
	Name  string
	Value *json.RawMessage
}

// JSONFields lists those values, the least wanted first.
func (r *Report) JSONFields() []JSONField {
	data := r.Envelope.Data
	if data == nil {
		return nil
	}
	return []JSONField{{"last_json", &data.LastJSON}, {"json", &data.JSON}}
}

// DropJSON leaves one out, and warns why.
func (r *Report) DropJSON(field JSONField, why string) {
	r.Warn(envelope.WarnJSONTooLarge,
		fmt.Sprintf("data.%s (%d bytes) is left out: %s", field.Name, len(*field.Value), why), nil)
	*field.Value = nil
}

// Trim returns a copy with at most budget bytes at each end of a stream, and without JSON values of
// more than maxJSON bytes, for the reason given.
func (r Report) Trim(budget, maxJSON int, why string) Report {
	r = r.Clone()
	for _, kept := range []**excerpt.Excerpt{&r.Stdout, &r.Stderr, &r.Output} {
		if *kept != nil && max(len((*kept).Head), len((*kept).Tail)) > budget {
			*kept = new((*kept).Trim(budget))
		}
	}
	for _, field := range r.JSONFields() {
		if len(*field.Value) > maxJSON {
			r.DropJSON(field, why)
		}
	}
	return r
}

// Size is about how many bytes of output the report holds.
func (r Report) Size() (size int) {
	for _, kept := range []*excerpt.Excerpt{r.Stdout, r.Stderr, r.Output} {
		if kept != nil {
			size += len(kept.Head) + len(kept.Tail)
		}
	}
	for _, field := range r.JSONFields() {
		size += len(*field.Value)
	}
	return size
}

// printable is how many bytes can be fitted and printed in the time that is left.
func printable(left time.Duration) int {
	// bytesPerSecond is a cautious figure for all the steps from here to the reader.
	const bytesPerSecond, least = 8 << 20, 256 << 10
	return max(least, int(min(left, time.Minute).Seconds()*bytesPerSecond))
}

// EndBudget is how much of each end of a stream there is time for. budgetAsked is the most that the
// envelope could show anyway.
func EndBudget(left time.Duration, budgetAsked int) int {
	// The streams' ends are kept apart, so all four together must be printable.
	if budget := printable(left) / 4; budget < budgetAsked {
		return budget
	}
	return math.MaxInt32 / 2
}

// WarnOfHurry says that output was dropped for want of time.
func (r *Report) WarnOfHurry() {
	hurried := envelope.Warning{
		Code: envelope.WarnOutputLost, Message: "less output was kept than fits, in order to return in time",
	}
	if !slices.Contains(r.Envelope.Warnings, hurried) {
		r.Warn(hurried.Code, hurried.Message, nil)
	}
}

// Within returns a run's report with no more output than there is time for; see [EndBudget].
func (r Report) Within(left time.Duration, budgetAsked int) Report {
	trimmed := r.Trim(EndBudget(left, budgetAsked), printable(left)/2, "there was no time left to print it")
	if trimmed.Stdout != r.Stdout || trimmed.Stderr != r.Stderr {
		trimmed.WarnOfHurry()
	}
	return trimmed
}
