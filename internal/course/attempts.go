package course

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/exitcodes"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/ipc"
	"github.com/timebox/timebox/internal/text"
	"github.com/timebox/timebox/internal/units"
)

// The first delay between attempts, unless the caller gives one, and the longest that doubling leads to.
const (
	DefaultRetryDelay = time.Second
	longestDelay      = 30 * time.Second
)

// leastTime is the shortest attempt that is worth making.
const leastTime = 50 * time.Millisecond

// MostRetries is far above what any caller needs.
const MostRetries = 1_000_000

// Causes is a set of the ways in which an attempt can fail.
type Causes uint8

// The causes. A timeout in the connect phase is both of the last two.
const (
	Failure Causes = 1 << iota
	Timeout
	Connect
	AnyCause = Failure | Timeout | Connect
)

// ParseCauses reads a list such as "timeout,connect".
func ParseCauses(list string) (causes Causes, err error) {
	names := []string{"failure", "timeout", "connect"}
	for name := range strings.SplitSeq(list, ",") {
		i := slices.Index(names, strings.ToLower(strings.TrimSpace(name)))
		if i < 0 {
			return 0, fmt.Errorf("%q is not one of %s", name, strings.Join(names, ", "))
		}
		causes |= 1 << i
	}
	return causes, nil
}

// causesOf is empty for an outcome that another attempt must not follow.
func causesOf(e envelope.Envelope) Causes {
	if e.Error == nil {
		return 0
	}
	switch e.Error.Code {
	case envelope.CommandFailed:
		// That is how a shell says that it could not start the command, or that someone interrupted it.
		if slices.Contains([]int{exitcodes.NotExecutable, exitcodes.NotFound, exitcodes.ForSignal(int(sys.Interrupt))}, e.Meta.ExitCode) {
			return 0
		}
		return Failure
	case envelope.CommandKilled, envelope.MemoryLimit:
		return Failure
	case envelope.Timeout, envelope.ConnectTimeout, envelope.IdleTimeout, envelope.Stalled:
		if e.Error.Phase == envelope.PhaseConnect {
			return Timeout | Connect
		}
		return Timeout
	}
	return 0
}

// startAttempt reports false if the course has been cancelled.
func (c *Course) startAttempt() (started bool, err error) {
	spec, host := c.spec, c.host.Host
	if c.stdin != nil {
		host.Stdin, err = c.stdin.Next()
		if err != nil {
			return false, fmt.Errorf("cannot give the command its input: %w", err)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cancel.Reason != 0 {
		return false, nil
	}
	number := c.attempt + 1
	last := number >= c.rules.Attempts
	if c.rules.Attempts > 0 {
		spec.Attempt, spec.KillLeftoversOfFailure = number, !last && c.rules.RetryOn&Failure != 0
		host.Tap = c.journal.noting(host.Tap)
	}
	if c.turn != nil {
		spec.Env = append(slices.Clone(spec.Env), c.turn.variable())
	}
	if c.host.OnEnding != nil {
		host.OnSignal = func(sig sys.Signal, pid int, killAt time.Time) {
			c.host.OnEnding(sig, pid, killAt, last || c.interrupted.Err() != nil || !c.hasTime(0))
		}
	}
	run, err := engine.Start(spec, host)
	if err != nil {
		return false, err
	}
	c.run, c.attempt, c.waiting = run, number, nil
	if c.turn != nil {
		c.turn.announce(run.PID(), filepath.Base(spec.Command[0]), c.host.Dedicated)
	}
	if c.host.OnStart != nil {
		c.host.OnStart(run.PID(), last)
	}
	return true, nil
}

// hasTime reports whether an attempt could start after the delay and get anywhere.
func (c *Course) hasTime(delay time.Duration) bool {
	return c.spec.Timeout == 0 || time.Until(c.host.Began.Add(c.spec.Timeout)) > delay+leastTime
}

// attempts waits for the attempt that has been started, and makes the further ones.
func (c *Course) attempts() engine.Result {
	for delay := c.rules.RetryDelay; ; delay = max(delay, min(2*delay, longestDelay)) {
		began, run := time.Now(), c.latest()
		result := run.Wait()
		if c.rules.Attempts == 0 {
			return result
		}
		c.past.addTo(&result.Report, c.attempt)
		// Jitter keeps callers that failed together from coming back together.
		pause := delay + rand.N(delay/4+1)
		if !c.wantsAnother(&result, pause) {
			return result
		}
		summary := summarize(result.Report, c.attempt, time.Since(began))
		c.moveOn(summary, result.Report.Extents)
		c.pause(pause, run, summary)
		if c.interrupted.Err() == nil && !c.hasTime(-leastTime) {
			result.Report.Warn(envelope.WarnNotRetried, "the overall limit passed before the next attempt could start", nil)
			return result
		}
		run.Close()
		started, err := c.startAttempt()
		switch {
		case err != nil:
			result.Report.Warn(envelope.WarnNotRetried, "the next attempt could not start: "+err.Error(), nil)
			return result
		case !started:
			return c.cancelled(result, fmt.Sprintf("attempt %d had failed (%s), and no other was started", summary.Number, summary.Message))
		}
	}
}

// wantsAnother warns if an attempt that the rules call for cannot be made.
func (c *Course) wantsAnother(result *engine.Result, pause time.Duration) bool {
	r, obstacle := &result.Report, ""
	switch {
	case r.Envelope.Error == nil && c.attempt > 1:
		r.Warn(envelope.WarnRetried, "it succeeded on attempt "+fmt.Sprint(c.attempt)+", after "+text.Count(c.attempt-1, "failure", "failures"), nil)
		return false
	case c.attempt >= c.rules.Attempts || causesOf(r.Envelope)&c.rules.RetryOn == 0:
		return false
	case result.Leftovers || result.Escapees:
		obstacle = "some of this one's processes still run"
	case c.stdin != nil && !c.stdin.Repeatable():
		obstacle = "more than " + units.RoughSize(ipc.MaxReplay) + " of stdin came through a pipe, and cannot be given again; redirect it from a file"
	case !c.hasTime(pause):
		obstacle = "the overall limit leaves no time for it after a pause of " + units.Format(pause.Round(100*time.Millisecond))
	default:
		return true
	}
	r.Warn(envelope.WarnNotRetried, fmt.Sprintf("attempt %d of %d was not made: %s", c.attempt+1, c.rules.Attempts, obstacle), nil)
	return false
}

// pause ends early if the course is cancelled.
func (c *Course) pause(length time.Duration, run *engine.Run, failed envelope.Attempt) {
	end := time.Now().Add(length)
	c.setWaiting(func() wait {
		doing := "waiting " + units.Format(max(time.Until(end), 0).Round(100*time.Millisecond)) + " to retry after " + string(failed.Code)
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
