package attempts

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/sys/ipc"
	"github.com/timebox/timebox/internal/text"
	"github.com/timebox/timebox/internal/units"
)

// The first delay between attempts, unless the caller gives one, and the longest that doubling leads to.
const (
	DefaultRetryDelay = time.Second
	longestDelay      = 30 * time.Second
)

// minTime is the shortest attempt that is worth making.
const minTime = 50 * time.Millisecond

// MaxRetries is far above what any caller needs.
const MaxRetries = 1_000_000

// backoff gives the pauses between attempts.
type backoff struct{ delay time.Duration }

func (b *backoff) next() time.Duration {
	delay := b.delay
	b.delay = max(delay, min(2*delay, longestDelay))
	// Jitter keeps callers that failed together from coming back together.
	return delay + rand.N(delay/4+1)
}

// startAttempt reports false if the series has been cancelled.
func (s *Series) startAttempt() (started bool, err error) {
	spec, host := s.spec, s.host.Host
	host.Stdin, err = s.inputs.next(host.Stdin)
	if err != nil {
		return false, fmt.Errorf("cannot give the command its input: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cancel.Reason != 0 {
		return false, nil
	}
	number := s.attempt + 1
	last := number >= s.policy.Attempts
	if s.policy.Attempts > 0 {
		spec.Attempt, host.Tap = number, s.journal.noting(host.Tap)
	}
	if !last {
		spec.WatchConnections, host.WillRetry = s.policy.RetryOn.needsNoConnection(), s.policy.RetryOn.coversExit
	}
	if s.namedLock != nil {
		spec.Env = append(slices.Clone(spec.Env), s.namedLock.variable())
	}
	if s.host.OnEnding != nil {
		// The host hears only of an ending that no attempt will follow.
		host.OnEnding = func(killAt time.Time) {
			if last || s.interrupted.Err() != nil || !s.hasTime(0) {
				s.host.OnEnding(killAt)
			}
		}
	}
	run, err := engine.Start(spec, host)
	if err != nil {
		return false, err
	}
	s.current, s.attempt, s.waiting = run, number, nil
	if s.namedLock != nil {
		s.namedLock.announce(run.PID(), filepath.Base(spec.Command[0]), s.host.Dedicated)
	}
	if s.host.OnStart != nil {
		s.host.OnStart(run.PID(), last)
	}
	return true, nil
}

// hasTime reports whether an attempt could start after the delay and get anywhere.
func (s *Series) hasTime(delay time.Duration) bool {
	return s.spec.Timeout == 0 || time.Until(s.host.Began.Add(s.spec.Timeout)) > delay+minTime
}

// retry waits for the attempt that has been started, and makes the further ones.
func (s *Series) retry() engine.Result {
	pauses := backoff{s.policy.RetryDelay}
	for {
		began, run := time.Now(), s.latest()
		result := run.Wait()
		if s.policy.Attempts == 0 {
			return result
		}
		s.past.addTo(&result.Report, s.attempt)
		pause := pauses.next()
		if !s.wantsAnother(&result, pause) {
			return result
		}
		summary := summarize(result.Report, s.attempt, time.Since(began))
		s.moveOn(summary, result.Report.Extents)
		s.pause(pause, run, summary)
		if s.interrupted.Err() == nil && !s.hasTime(-minTime) {
			result.Report.Warn(envelope.WarnNotRetried,
				"the overall limit passed before the next attempt could start", nil)
			return result
		}
		run.Close()
		started, err := s.startAttempt()
		switch {
		case err != nil:
			result.Report.Warn(envelope.WarnNotRetried, "the next attempt could not start: "+err.Error(), nil)
			return result
		case !started:
			return s.cancelled(result,
				fmt.Sprintf("attempt %d had failed (%s), and no other was started", summary.Number, summary.Message))
		}
	}
}

// wantsAnother warns if an attempt that the policy calls for cannot be made.
func (s *Series) wantsAnother(result *engine.Result, pause time.Duration) bool {
	r, obstacle := &result.Report, ""
	switch {
	case r.Envelope.Error == nil && s.attempt > 1:
		r.Warn(envelope.WarnRetried, "it succeeded on attempt "+fmt.Sprint(s.attempt)+
			", after "+text.Count(s.attempt-1, "failure", "failures"), nil)
		return false
	case s.attempt >= s.policy.Attempts || !s.policy.RetryOn.covers(result):
		return false
	case result.Connected && s.policy.RetryOn.needsNoConnection():
		obstacle = "this one may have made a connection before it ended, so a request may have arrived"
	case result.Leftovers || result.Escapees:
		obstacle = "some of this one's processes still run"
	case !s.inputs.repeatable():
		obstacle = "more than " + units.RoughSize(ipc.MaxReplay) +
			" of input came through a pipe, and cannot be given again; redirect it from a file"
	case !s.hasTime(pause):
		obstacle = "the overall limit leaves no time for it after a pause of " +
			units.Format(pause.Round(100*time.Millisecond))
	default:
		return true
	}
	r.Warn(envelope.WarnNotRetried,
		fmt.Sprintf("attempt %d of %d was not made: %s", s.attempt+1, s.policy.Attempts, obstacle), nil)
	return false
}

// pause ends early if the series is cancelled.
func (s *Series) pause(length time.Duration, run *engine.Run, failed envelope.Attempt) {
	end := time.Now().Add(length)
	s.setWaiting(func() wait {
		doing := "waiting " + units.Format(max(time.Until(end), 0).Round(100*time.Millisecond)) +
			" to retry after " + string(failed.Code)
		return wait{doing, envelope.Diagnosis{Kind: envelope.KindSleeping}}
	})
	if s.host.OnRetry != nil {
		beat := s.Beat(0)
		beat.LastLine = failed.Message
		s.host.OnRetry(beat)
	}
	s.alarm(end)
	select {
	case <-s.interrupted.Done():
	case <-time.After(length):
	}
	ctx, cancel := s.until(s.spec.Timeout)
	defer cancel()
	run.AwaitExits(ctx)
	if !s.files.answerPromptly() {
		s.setWaiting(s.files.wait)
		_ = s.files.await(ctx) // The caller looks at the cancel and the clock.
	}
	_ = s.suspension.await(ctx)
}
