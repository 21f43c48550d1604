package jobclient

import (
	"bytes"
	"sync/atomic"
	"time"

	"github.com/timebox/timebox/internal/capture"
	"github.com/timebox/timebox/internal/excerpt"
	"github.com/timebox/timebox/internal/jobstore"
)

// follower reads a job's logs as they grow, for a waiter's pattern and for --live.
type follower struct {
	waiter   *waiter
	position jobstore.Position
	cleaners [2]*capture.Cleaner
	// shown is where --live starts: a later call does not repeat what an earlier one could have shown.
	shown jobstore.Position
	// missed counts the bytes that the logs did not keep.
	missed int64
	latest atomic.Pointer[time.Time]
}

func newFollower(w *waiter) *follower {
	f := &follower{waiter: w}
	for stream := range f.cleaners {
		f.cleaners[stream] = capture.NewCleaner(f.search)
	}
	if w.Live && w.launch == nil {
		reader := w.record.OpenReader()
		defer reader.Close()
		f.shown = reader.End
		if w.Pattern == nil {
			f.position = reader.End
		}
	}
	if w.Live && w.Limit > 0 {
		w.Console.Limit(w.Began.Add(w.Limit))
	}
	if w.Pattern != nil {
		w.Pattern.AbandonOn(w.searching.Done())
	}
	return f
}

func (f *follower) lastOutput() time.Time {
	if latest := f.latest.Load(); latest != nil {
		return *latest
	}
	return time.Time{}
}

func (f *follower) searching() bool { return f.waiter.Pattern != nil && f.waiter.matched == nil }

func (f *follower) search(text []byte) {
	if f.searching() {
		for start, end := range f.waiter.Pattern.Lines(text) {
			f.waiter.matched = bytes.Clone(text[start:end])
			break
		}
	}
}

func (f *follower) catchUp() {
	if !f.searching() && !f.waiter.Live {
		return
	}
	reader := f.waiter.record.OpenReader()
	defer reader.Close()
	missedBefore := f.missed
	reader.Combined(f.position, jobstore.Sink{
		Text: f.take,
		Gap: func(stream int, size int64) {
			f.position[stream] += size
			f.missed += size
			f.cleaners[stream].Add([]byte{'\n'})
		},
	})
	// A prompt or a banner need not end its line.
	for _, cleaner := range f.cleaners {
		f.search(cleaner.Pending())
	}
	// On a full disk the supervisor's memory has the latest lines.
	if f.searching() && f.missed > missedBefore {
		view, answered := f.waiter.record.View(false)
		if answered {
			for _, kept := range []*excerpt.Excerpt{view.Report.Stdout, view.Report.Stderr} {
				f.search(kept.Head)
				f.search(kept.Tail)
			}
		}
	}
}

func (f *follower) take(stream int, raw []byte) {
	if f.searching() {
		f.cleaners[stream].Add(raw)
	}
	if old := max(0, f.shown[stream]-f.position[stream]); f.waiter.Live && old < int64(len(raw)) {
		f.waiter.Console.Live(raw[old:])
		f.latest.Store(new(time.Now()))
	}
	f.position[stream] += int64(len(raw))
}
