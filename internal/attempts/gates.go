package attempts

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/reach"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/units"
)

// gate is something that must open before the command starts.
type gate interface {
	// await returns the context's error if that ends first, and an *envelope.Error if the gate can never open.
	await(ctx context.Context) error
	wait() wait
	// problem returns the error for a gate that was still shut when the given limit fell.
	problem(limit envelope.Code, length time.Duration) *envelope.Error
}

// outlasted returns the error for a wait that was still going on when the given limit fell.
func (w wait) outlasted(limit envelope.Code, length time.Duration, advice string) *envelope.Error {
	opening := "timed out after "
	if limit == envelope.NotReady {
		opening = "not ready after "
	}
	return &envelope.Error{
		Code: limit, Phase: envelope.PhaseValidation, Diagnosis: &w.diagnosis,
		Message: opening + units.Format(length) + ": still " + w.doing, Suggestion: "Nothing was started. " + advice,
	}
}

// gates is empty if the command can start at once. The lock follows the services, so that nobody holds it
// while waiting for one. The files come last, since they may change during the other waits.
func (c *Series) gates() (gates []gate, err error) {
	if len(c.policy.WaitFor) > 0 {
		s, err := newServices(c.policy.WaitFor)
		if err != nil {
			return nil, report.Invalid(c.spec.Caller.Say("--wait-for: %v"), err)
		}
		gates = append(gates, s)
	}
	if c.policy.Lock != "" {
		c.namedLock, err = newNamedLock(c.policy, c.host.Env)
		gates = append(gates, c.namedLock)
	}
	if err != nil || len(c.spec.Command) == 0 {
		return gates, err
	}
	if c.policy.ReadyURL != "" {
		url, err := reach.ParseURL(c.policy.ReadyURL)
		if err != nil {
			return nil, err
		}
		gates = append(gates, vacancy{url, min(c.spec.ReadyTimeout, cmp.Or(c.spec.Timeout, c.spec.ReadyTimeout)) / 4})
	}
	if !c.files.answerPromptly() {
		return append(gates, &c.files), nil
	}
	if len(gates) > 0 {
		gates = append(gates, &c.files)
	}
	return gates, c.spec.Check()
}

// pass waits at each gate, and starts the first attempt. If that does not come about, it returns the result.
func (c *Series) pass(gates []gate) (result engine.Result, passed bool) {
	if len(gates) == 0 {
		return result, true
	}
	defer func() { result.Report.Envelope.Meta.TimeoutMS = units.Milliseconds(c.spec.Timeout) }()
	code, length := envelope.Timeout, c.spec.Timeout
	if ready := cmp.Or(c.spec.ReadyTimeout, c.policy.StartTimeout); ready > 0 && (length == 0 || ready < length) {
		code, length = envelope.NotReady, ready
	}
	ctx, cancel := c.until(length)
	defer cancel()
	deadline, _ := ctx.Deadline()
	c.alarm(deadline)
	for _, g := range append(gates, &c.suspension) {
		c.setWaiting(g.wait)
		err := g.await(ctx)
		refusal, shutForGood := errors.AsType[*envelope.Error](err)
		switch {
		case c.interrupted.Err() != nil:
			return c.cancelled(result, "nothing was started, since it was "+g.wait().doing), false
		case shutForGood:
			return c.shutOut(refusal), false
		case err != nil && ctx.Err() != nil:
			return c.shutOut(g.problem(code, length)), false
		case err != nil:
			return c.failed(err), false
		}
	}
	c.alarm(time.Time{})
	if len(c.spec.Command) == 0 {
		return result, false
	}
	started, err := c.startAttempt()
	switch {
	case err != nil:
		return c.failed(err), false
	case !started:
		return c.cancelled(result, "nothing was started"), false
	}
	return result, true
}

// until returns a context that ends at a cancel and, unless length is 0, that long after the call began.
func (c *Series) until(length time.Duration) (context.Context, context.CancelFunc) {
	if length == 0 {
		return context.WithCancel(c.interrupted)
	}
	return context.WithDeadline(c.interrupted, c.host.Began.Add(length))
}

func (c *Series) alarm(at time.Time) {
	if c.host.OnAlarm != nil {
		c.host.OnAlarm(at)
	}
}

func (c *Series) shutOut(failure *envelope.Error) (result engine.Result) {
	r := &result.Report
	r.Fail(&report.Problem{Code: failure.Code})
	r.Envelope.Error, r.Envelope.Meta.ExitCode = failure, cmp.Or(c.spec.TimeoutExitCode, r.Envelope.Meta.ExitCode)
	return result
}

// suspension is the gate that is shut while the caller is stopped, as by Ctrl-Z.
type suspension struct{ shut atomic.Bool }

func (s *suspension) await(ctx context.Context) error {
	for s.shut.Load() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}

func (*suspension) wait() wait {
	return wait{"about to start", envelope.Diagnosis{Kind: envelope.KindStopped}}
}

func (*suspension) problem(limit envelope.Code, length time.Duration) *envelope.Error {
	message := "timed out after " + units.Format(length) + " while the call was suspended; nothing was started"
	return &envelope.Error{Code: limit, Phase: envelope.PhaseValidation, Message: message}
}
