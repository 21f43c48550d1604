package report

import (
	"encoding/json"
	"fmt"
	"math"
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
	r.Warn(envelope.WarnJSONTooLarge, fmt.Sprintf("data.%s (%d bytes) is left out: %s", field.Name, len(*field.Value), why), nil)
	*field.Value = nil
}

// Trim returns a copy with at most room bytes at each end of a stream, and without JSON values of
// more than maxJSON bytes, for the reason given.
func (r Report) Trim(room, maxJSON int, why string) Report {
	r = r.Clone()
	for _, kept := range []**excerpt.Excerpt{&r.Stdout, &r.Stderr, &r.Output} {
		if *kept != nil && max(len((*kept).Head), len((*kept).Tail)) > room {
			*kept = new((*kept).Trim(room))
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

// Within returns a run's report with no more output than can be fitted and printed in the time that is
// left. roomAsked is the most that its envelope could show anyway.
func (r Report) Within(left time.Duration, roomAsked int) Report {
	// bytesPerSecond is a cautious figure for all the steps from here to the reader.
	const bytesPerSecond, leastRoom = 16 << 20, 256 << 10
	room := max(leastRoom, int(min(left, time.Minute).Seconds()*bytesPerSecond))
	// The streams' ends are kept apart, so all four together must stay within the room.
	endRoom := room / 4
	if roomAsked <= endRoom {
		endRoom = math.MaxInt32
	}
	trimmed := r.Trim(endRoom, room/2, "there was no time left to print it")
	if trimmed.Stdout != r.Stdout || trimmed.Stderr != r.Stderr {
		trimmed.Note(envelope.WarnOutputLost, "less output was kept than fits, in order to return in time", nil)
	}
	return trimmed
}
