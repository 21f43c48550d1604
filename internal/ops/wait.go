package ops

import (
	"encoding/json"
	"os"
	"syscall"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/heartbeat"
	"github.com/timebox/timebox/internal/capture"
	"github.com/timebox/timebox/internal/console"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/supervisor"
)

// Wait waits for a job to end or to print a line.
func Wait(call *Call, o *WaitOptions, id string) Reply {
	var c checker
	w := &waiter{
		call: call, live: o.Live, pulse: c.pulse(o.WaitingOptions, o.Stable), pattern: c.pattern("--pattern", o.Pattern),
		limit:  c.duration(setting{"--timeout", o.Timeout}.orVariable("TIMEBOX_TIMEOUT"), engine.DefaultTimeout),
		filter: c.filter(o.FilterOptions), selection: c.text("--select", o.Select),
	}
	if c.err == nil {
		w.record, c.err = getRecord(id)
	}
	if c.err != nil {
		return failed(c.err)
	}
	reply := w.wait()
	c.warn(&reply.Report)
	return reply
}

// waiter waits for a job. It wakes on events: the job's lock, its supervisor's notes, a signal, the limit.
type waiter struct {
	call   *Call
	record *jobstore.Record
	// launch is set in the call that started the job. Cancelling that call ends the job.
	launch *supervisor.Launch
	limit  time.Duration
	pulse  console.Pulse
	live   bool
	// The wait is satisfied once pattern has matched and ready is closed, if either is set.
	pattern *capture.Matcher
	ready   <-chan struct{}
	// These replace the job's own way of presenting its output.
	filter    capture.Filter
	selection string

	follower *follower
	matched  []byte
	signal   os.Signal
}

type waitEnd uint8

const (
	jobEnded waitEnd = iota
	satisfied
	expired
	interrupted
)

func (w *waiter) wait() Reply {
	switch w.await() {
	case satisfied:
		return w.matchReply()
	case expired:
		return Reply{Report: w.stillRunning()}
	case interrupted:
		return cancelled(w.stillRunning(), w.signal, "the job is still running")
	}
	reply := w.final()
	if w.pattern != nil {
		reply.Report.Warn(envelope.WarnPatternNotMatched, "the job ended without a line that matches --pattern", nil)
		warnOfGap(&reply.Report, w.follower.missed)
	}
	return reply
}

func (w *waiter) await() waitEnd {
	var output <-chan struct{}
	if w.follower == nil && (w.pattern != nil || w.live) {
		w.follower = newFollower(w)
	}
	if w.follower != nil && w.record.Live {
		var stop func()
		output, stop = w.record.Watch()
		defer stop()
	}
	stopBeats := make(chan struct{})
	defer close(stopBeats)
	go w.beat(stopBeats)
	var limit, prepare <-chan time.Time
	if deadline := w.call.Began.Add(w.limit); w.limit > 0 {
		limit, prepare = time.After(time.Until(deadline)), time.After(time.Until(deadline)-300*time.Millisecond)
	}
	ready, conditional := w.ready, w.pattern != nil || w.ready != nil
	for ended, over := w.record.Ended(), false; ; {
		if w.follower != nil {
			w.follower.catchUp()
		}
		if conditional && ready == nil && (w.pattern == nil || w.matched != nil) && w.signal == nil {
			return satisfied
		} else if over {
			return jobEnded
		}
		select {
		case <-ended:
			over = true
		case <-output:
		case <-ready:
			ready = nil
		case <-prepare:
			go w.record.Ask(jobstore.Look, time.Second) // Gives the look at the limit samples to build on.
		case <-limit:
			if fresh, err := w.record.Reload(); err != nil || fresh.Live {
				return expired
			}
		case w.signal = <-w.call.Signals:
			if w.launch == nil {
				return interrupted
			}
			w.launch.Cancel(w.signal.(syscall.Signal))
			limit = nil
		}
	}
}

func (w *waiter) beat(stop <-chan struct{}) {
	source := remoteSource{w}
	if w.call.Console != nil {
		w.call.Console.Show(w.pulse, stop, w.call.Began, source)
		return
	}
	w.pulse.Run(stop, w.call.Began, source, func(beat heartbeat.Beat) { w.call.OnBeat(beat.String()) })
}

// remoteSource gets heartbeats from the job's supervisor.
type remoteSource struct{ *waiter }

func (s remoteSource) Beat(time.Duration) heartbeat.Beat {
	var beat heartbeat.Beat
	if json.Unmarshal(s.record.Ask(jobstore.Beat, 2*time.Second), &beat) != nil {
		beat.Waiting = "no word from the job"
	}
	beat.Elapsed = time.Since(s.call.Began)
	return beat
}

func (s remoteSource) SilentSince() time.Time { return s.follower.lastOutput() }

func (remoteSource) Terminal() (bool, string) { return true, "" }
