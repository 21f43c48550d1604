package jobclient

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/heartbeat"
	"github.com/timebox/timebox/internal/capture"
	"github.com/timebox/timebox/internal/console"
	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/supervisor"
	"github.com/timebox/timebox/internal/sys"
)

// Waiting says how to wait for a job.
type Waiting struct {
	// Limit is how long the call may take, or 0.
	Limit time.Duration
	Beats console.Schedule
	Live  bool
	// Pattern, if not nil, ends the wait once a line has matched.
	Pattern *capture.Matcher
	// These replace the job's own way of presenting its output.
	Filter    capture.Filter
	Selection string
	// New leaves out what an earlier call returned.
	New bool
}

// Outcome is how a wait ended.
type Outcome struct {
	Report report.Report
	// Signal is what cancelled the call, or 0.
	Signal sys.Signal
}

// Wait waits for a job to end or to print a line. Cancelling it leaves the job running.
func (c Client) Wait(record *jobstore.Record, waiting Waiting) Outcome {
	w := &waiter{Client: c, Waiting: waiting, record: record}
	return w.wait()
}

// waiter waits for a job. It wakes on events: the job's lock, its supervisor's notes, a signal, the limit.
type waiter struct {
	Client
	Waiting
	record *jobstore.Record
	// launch is set in the call that started the job. Cancelling that call ends the job.
	launch *supervisor.Launch
	// watchesStart is for a job that has no readiness option; see [waiter.watchStart].
	watchesStart bool
	// The wait is satisfied once Pattern has matched and ready is closed, if either is set.
	ready    <-chan struct{}
	follower *follower
	matched  []byte
	// marks say what earlier calls have returned. They are zero unless New is set.
	marks jobstore.Reads

	// call ends at the first signal. searching also ends at the limit, and presenting a little after it.
	call, searching, presenting context.Context
	signal                      atomic.Int64
}

type waitEnd uint8

const (
	jobEnded waitEnd = iota
	satisfied
	expired
	interrupted
)

// begin takes the call's signals until end is called, and bounds all slow work by the limit, if that is not 0.
func (w *waiter) begin(limit time.Duration) (end func()) {
	// lastWork is what is left of the promised margin once the envelope has its share.
	const lastWork = 170 * time.Millisecond
	call, cancel := context.WithCancel(context.Background())
	w.call, w.searching, w.presenting = call, call, call
	stopSearching, stopPresenting := func() {}, func() {}
	if limit > 0 {
		w.searching, stopSearching = context.WithDeadline(call, w.Began.Add(limit))
		w.presenting, stopPresenting = context.WithDeadline(call, w.Began.Add(limit+lastWork))
	}
	over := make(chan struct{})
	var listening sync.WaitGroup
	listening.Go(func() {
		for {
			select {
			case <-over:
				return
			case sig := <-w.Signals:
				w.signalled(sig)
				cancel()
			}
		}
	})
	return func() {
		close(over)
		listening.Wait()
		stopSearching()
		stopPresenting()
		cancel()
	}
}

func (w *waiter) signalled(sig sys.Signal) {
	w.signal.CompareAndSwap(0, int64(sig))
	if w.launch != nil {
		w.launch.Cancel(sig)
	}
	if w.Live {
		w.Console.Limit(time.Now())
	}
}

func (w *waiter) wait() Outcome {
	if w.Timeout > 0 {
		w.Limit = min(cmp.Or(w.Limit, w.Timeout), w.Timeout)
	}
	end := w.begin(w.Limit)
	defer end()
	if w.New {
		// Storing them again reports any failure.
		_ = w.record.UpdateReads(func(reads *jobstore.Reads) { w.marks = *reads })
	}
	var outcome Outcome
	switch w.await() {
	case satisfied:
		return Outcome{Report: w.matchReport()}
	case expired:
		outcome.Report = w.stillRunning()
	case interrupted:
		outcome = Outcome{Report: w.stillRunning(), Signal: sys.Signal(w.signal.Load())}
		outcome.Report.Cancel(outcome.Signal, "the job is still running")
	case jobEnded:
		outcome = w.final()
		if w.Pattern != nil {
			outcome.Report.Warn(envelope.WarnPatternNotMatched,
				w.Format.Caller.Say("the job ended without a line that matches --pattern"), nil)
			outcome.Report.Unsaved = max(outcome.Report.Unsaved, w.follower.missed)
		}
	}
	w.markReturned(&outcome.Report)
	if w.Pattern != nil && w.Pattern.Abandoned() {
		warnOfAbandonment(&outcome.Report)
	}
	return outcome
}

func (w *waiter) await() waitEnd {
	var output <-chan struct{}
	if w.follower == nil && (w.Pattern != nil || w.Live) {
		w.follower = newFollower(w)
	}
	if w.follower != nil && w.record.Live {
		var stop func()
		output, stop = w.record.Watch()
		defer stop()
	}
	stopBeats := make(chan struct{})
	defer close(stopBeats)
	go w.beat(w.Beats, remoteSource{w.record, w.follower, w.Began}, stopBeats)
	var limit, prepare <-chan time.Time
	if deadline := w.Began.Add(w.Limit); w.Limit > 0 {
		limit, prepare = time.After(time.Until(deadline)), time.After(time.Until(deadline)-300*time.Millisecond)
	}
	ready, conditional := w.ready, w.Pattern != nil || w.ready != nil
	ended, cancelled := w.record.Ended(), w.call.Done()
	for over := false; ; {
		var viewDue <-chan time.Time
		if w.follower != nil {
			w.follower.catchUp()
			viewDue = w.follower.nextView()
		}
		if conditional && ready == nil && (w.Pattern == nil || w.matched != nil) && w.call.Err() == nil {
			return satisfied
		} else if over {
			return jobEnded
		}
		select {
		case <-ended:
			over = true
		case <-output:
		case <-viewDue:
		case <-ready:
			ready = nil
		case <-prepare:
			go w.record.View(true) // Gives the view at the limit samples to build on.
		case <-limit:
			fresh, err := w.record.Reload()
			if (err != nil || fresh.Live) && w.call.Err() == nil {
				return expired
			}
		case <-cancelled:
			if w.launch == nil {
				return interrupted
			}
			cancelled = nil // The job is being ended, and its result will say so.
		}
	}
}

func (c Client) beat(schedule console.Schedule, source remoteSource, stop <-chan struct{}) {
	if c.Console != nil {
		c.Console.Show(schedule, stop, c.Began, source)
	} else {
		schedule.Run(stop, c.Began, source, c.OnBeat)
	}
}

// remoteSource gets heartbeats from the job's supervisor. It may outlast the wait, and so has no part in it.
type remoteSource struct {
	record   *jobstore.Record
	follower *follower
	began    time.Time
}

func (s remoteSource) Beat(time.Duration) heartbeat.Beat {
	beat, answered := s.record.Beat()
	if !answered {
		beat.Waiting = "no word from the job"
	}
	beat.Elapsed = time.Since(s.began)
	return beat
}

func (s remoteSource) SilentSince() time.Time { return s.follower.lastOutput() }

func (remoteSource) Terminal() (bool, string) { return true, "" }
