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
	// shown is where --live starts, and unsearched where the pattern does.
	shown, unsearched jobstore.Position
	// missed counts the bytes that the logs did not keep.
	missed int64
	// viewsDue is how many more of the supervisor's answers must be searched for those bytes.
	viewsDue int
	// matchEnd is where the matched line ends, and linesAfter counts those that came with it.
	matchEnd   jobstore.Position
	linesAfter int
	latest     atomic.Pointer[time.Time]
}

func newFollower(w *waiter) *follower {
	returned := w.marks.Returned.Later(w.marks.New)
	f := &follower{waiter: w, shown: returned, unsearched: returned.Later(w.marks.Searched)}
	for stream := range f.cleaners {
		f.cleaners[stream] = capture.NewCleaner(f.search)
	}
	// Beside JSON, which has all the output anyway, a later call shows only what comes while it waits.
	if w.Live && w.launch == nil && !w.Format.Text {
		reader := w.record.OpenReader()
		defer reader.Close()
		f.shown = reader.End
	}
	f.position = f.shown
	if w.Pattern != nil {
		f.position = returned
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
			f.waiter.matched, f.matchEnd, text = bytes.Clone(text[start:end]), f.position, text[end:]
			break
		}
	}
	if !f.searching() {
		f.linesAfter += bytes.Count(text, []byte{'\n'})
	}
}

// endOfMatch returns where in raw the matched line ends, once raw has been searched.
func (f *follower) endOfMatch(raw []byte) int {
	end := len(raw)
	for range f.linesAfter + 1 {
		end = bytes.LastIndexByte(raw[:max(end, 0)], '\n')
	}
	return end + 1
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
	// On a full disk the supervisor's memory has the latest lines. Its first answer may come before they are there.
	if f.missed > missedBefore && !f.waiter.New {
		f.viewsDue = 2
	}
	if f.searching() && f.viewsDue > 0 {
		view, answered := f.waiter.record.View(false)
		if answered {
			f.viewsDue--
			for _, kept := range []*excerpt.Excerpt{view.Report.Stdout, view.Report.Stderr} {
				f.search(kept.Head)
				f.search(kept.Tail)
			}
		}
	}
}

// nextView fires when catchUp has work to do that no further output will announce. Otherwise it is nil.
func (f *follower) nextView() <-chan time.Time {
	if !f.searching() || f.viewsDue == 0 {
		return nil
	}
	return time.After(250 * time.Millisecond)
}

func (f *follower) take(stream int, raw []byte) {
	from := func(start jobstore.Position) []byte {
		return raw[min(max(0, start[stream]-f.position[stream]), int64(len(raw))):]
	}
	if f.searching() {
		f.cleaners[stream].Add(from(f.unsearched))
		if !f.searching() {
			f.matchEnd[stream] += int64(f.endOfMatch(raw))
		}
	}
	if unshown := from(f.shown); f.waiter.Live && len(unshown) > 0 {
		f.waiter.Console.Tee(stream, unshown)
		f.latest.Store(new(time.Now()))
	}
	f.position[stream] += int64(len(raw))
}
