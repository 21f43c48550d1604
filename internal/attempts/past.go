package attempts

import (
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/excerpt"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/text"
)

// past is what the earlier attempts have left. A record and a live log have the output of all of them, one after
// another.
type past struct {
	// attempts are the latest few.
	attempts []envelope.Attempt
	extents  [2]report.Extent
}

// addTo adds the earlier attempts to the report of a later one, and shifts its offsets and line numbers past their
// output.
func (p past) addTo(r *report.Report, number int) {
	r.Envelope.Meta.Attempts, r.Envelope.Data.EarlierAttempts = number, p.attempts
	for stream, kept := range []*excerpt.Excerpt{r.Stdout, r.Stderr} {
		before := p.extents[stream]
		r.Since[stream] = before.Bytes
		r.Extents[stream].Bytes += before.Bytes
		r.Extents[stream].Lines += before.Lines
		if kept != nil && kept.FirstLine != 0 {
			kept.FirstLine += before.Lines
		}
	}
}

// moveOn records a failed attempt. extents measure the output of all attempts so far.
func (s *Series) moveOn(attempt envelope.Attempt, extents [2]report.Extent) {
	const maxAttempts = 5
	for stream := range extents {
		if s.journal.midLine[stream].Swap(false) && s.host.Tap != nil {
			s.host.Tap(stream, []byte{'\n'})
			extents[stream].Bytes++
			extents[stream].Lines++
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	attempts := append(slices.Clone(s.past.attempts), attempt)
	s.past = past{attempts[max(0, len(attempts)-maxAttempts):], extents}
}

// journal notes where the output stands, so that each attempt's can start on a line of its own.
type journal struct{ midLine [2]atomic.Bool }

func (j *journal) noting(tap func(int, []byte)) func(int, []byte) {
	return func(stream int, raw []byte) {
		if len(raw) > 0 {
			j.midLine[stream].Store(raw[len(raw)-1] != '\n')
		}
		if tap != nil {
			tap(stream, raw)
		}
	}
}

func summarize(r report.Report, number int, took time.Duration) envelope.Attempt {
	attempt := envelope.Attempt{Number: number, DurationMS: took.Milliseconds()}
	if failure := r.Envelope.Error; failure != nil {
		attempt.Code, attempt.Message = failure.Code, text.Clip(failure.Message, 200)
		attempt.Output = strings.ToValidUTF8(r.Gist(240).Text, "\uFFFD")
	}
	return attempt
}
