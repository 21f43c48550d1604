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
func (c *Series) startAttempt() (started bool, err error) {
	spec, host := c.spec, c.host.Host
	host.Stdin, err = c.inputs.next(host.Stdin)
	if err != nil {
		return false, fmt.Errorf("cannot give the command its input: %w", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cancel.Reason != 0 {
		return false, nil
	}
	number := c.attempt + 1
	last := number >= c.policy.Attempts
	if c.policy.Attempts > 0 {
		spec.Attempt, host.Tap = number, c.journal.noting(host.Tap)
	}
	if !last {
		spec.WatchConnections, host.WillRetry = c.policy.RetryOn.needsNoConnection(), c.policy.RetryOn.coversExit
	}
	if c.namedLock != nil {
		spec.Env = append(slices.Clone(spec.Env), c.namedLock.variable())
	}
	if c.host.OnEnding != nil {
		// The host hears only of an ending that no attempt will follow.
		host.OnEnding = func(killAt time.Time) {
			if last || c.interrupted.Err() != nil || !c.hasTime(0) {
				c.host.OnEnding(killAt)
			}
		}
	}
	run, err := engine.Start(spec, host)
	if err != nil {
		return false, err
	}
	c.current, c.attempt, c.waiting = run, number, nil
	if c.namedLock != nil {
		c.namedLock.announce(run.PID(), filepath.Base(spec.Command[0]), c.host.Dedicated)
	}
	if c.host.OnStart != nil {
		c.host.OnStart(run.PID(), last)
	}
	return true, nil
}

// hasTime reports whether an attempt could start after the delay and get anywhere.
func (c *Series) hasTime(delay time.Duration) bool {
	return c.spec.Timeout == 0 || time.Until(c.host.Began.Add(c.spec.Timeout)) > delay+minTime
}

// retry waits for the attempt that has been started, and makes the further ones.
func (c *Series) retry() engine.Result {
	pauses := backoff{c.policy.RetryDelay}
	for {
		began, run := time.Now(), c.latest()
		result := run.Wait()
		if c.policy.Attempts == 0 {
			return result
		}
		c.past.addTo(&result.Report, c.attempt)
		pause := pauses.next()
		if !c.wantsAnother(&result, pause) {
			return result
		}
		summary := summarize(result.Report, c.attempt, time.Since(began))
		c.moveOn(summary, result.Report.Extents)
		c.pause(pause, run, summary)
		if c.interrupted.Err() == nil && !c.hasTime(-minTime) {
			result.Report.Warn(envelope.WarnNotRetried,
				"the overall limit passed before the next attempt could start", nil)
			return result
		}
		run.Close()
		started, err := c.startAttempt()
		switch {
		case err != nil:
			result.Report.Warn(envelope.WarnNotRetried, "the next attempt could not start: "+err.Error(), nil)
			return result
		case !started:
			return c.cancelled(result,
				fmt.Sprintf("attempt %d had failed (%s), and no other was started", summary.Number, summary.Message))
		}
	}
}

// wantsAnother warns if an attempt that the policy calls for cannot be made.
func (c *Series) wantsAnother(result *engine.Result, pause time.Duration) bool {
	r, obstacle := &result.Report, ""
	switch {
	case r.Envelope.Error == nil && c.attempt > 1:
		r.Warn(envelope.WarnRetried, "it succeeded on attempt "+fmt.Sprint(c.attempt)+
			", after "+text.Count(c.attempt-1, "failure", "failures"), nil)
		return false
	case c.attempt >= c.policy.Attempts || !c.policy.RetryOn.covers(result):
		return false
	case result.Connected && c.policy.RetryOn.needsNoConnection():
		obstacle = "this one may have made a connection before it ended, so a request may have arrived"
	case result.Leftovers || result.Escapees:
		obstacle = "some of this one's processes still run"
	case !c.inputs.repeatable():
		obstacle = "more than " + units.RoughSize(ipc.MaxReplay) +
			" of input came through a pipe, and cannot be given again; redirect it from a file"
	case !c.hasTime(pause):
		obstacle = "the overall limit leaves no time for it after a pause of " +
			units.Format(pause.Round(100*time.Millisecond))
	default:
		return true
	}
	r.Warn(envelope.WarnNotRetried,
		fmt.Sprintf("attempt %d of %d was not made: %s", c.attempt+1, c.policy.Attempts, obstacle), nil)
	return false
}

// pause ends early if the series is cancelled.
func (c *Series) pause(length time.Duration, run *engine.Run, failed envelope.Attempt) {
	end := time.Now().Add(length)
	c.setWaiting(func() wait {
		doing := "waiting " + units.Format(max(time.Until(end), 0).Round(100*time.Millisecond)) +
			" to retry after " + string(failed.Code)
		return wait{doing, envelope.Diagnosis{Kind: envelope.KindSleeping}}
	})
	if c.host.OnRetry != nil {
		beat := c.Beat(0)
		beat.LastLine = failed.Message
		c.host.OnRetry(beat)
	}
	c.alarm(end)
	select {
	case <-c.interrupted.Done():
	case <-time.After(length):
	}
	ctx, cancel := c.until(c.spec.Timeout)
	defer cancel()
	run.AwaitExits(ctx)
	if !c.files.answerPromptly() {
		c.setWaiting(c.files.wait)
		_ = c.files.await(ctx) // The caller looks at the cancel and the clock.
	}
	_ = c.suspension.await(ctx)
}
