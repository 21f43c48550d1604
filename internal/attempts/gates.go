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
func (s *Series) gates() (gates []gate, err error) {
	if len(s.policy.WaitFor) > 0 {
		services, err := newServices(s.policy.WaitFor)
		if err != nil {
			return nil, report.Invalid(s.spec.Caller.Say("--wait-for: %v"), err)
		}
		gates = append(gates, services)
	}
	if s.policy.Lock != "" {
		s.namedLock, err = newNamedLock(s.policy, s.host.Env)
		gates = append(gates, s.namedLock)
	}
	if err != nil || len(s.spec.Command) == 0 {
		return gates, err
	}
	if s.policy.ReadyURL != "" {
		url, err := reach.ParseURL(s.policy.ReadyURL)
		if err != nil {
			return nil, err
		}
		gates = append(gates, vacancy{url, min(s.spec.ReadyTimeout, cmp.Or(s.spec.Timeout, s.spec.ReadyTimeout)) / 4})
	}
	if !s.files.answerPromptly() {
		return append(gates, &s.files), nil
	}
	if len(gates) > 0 {
		gates = append(gates, &s.files)
	}
	return gates, s.spec.Check()
}

// pass waits at each gate, and starts the first attempt. If that does not come about, it returns the result.
func (s *Series) pass(gates []gate) (result engine.Result, passed bool) {
	if len(gates) == 0 {
		return result, true
	}
	defer func() { result.Report.Envelope.Meta.TimeoutMS = units.Milliseconds(s.spec.Timeout) }()
	code, length := envelope.Timeout, s.spec.Timeout
	if ready := cmp.Or(s.spec.ReadyTimeout, s.policy.StartTimeout); ready > 0 && (length == 0 || ready < length) {
		code, length = envelope.NotReady, ready
	}
	ctx, cancel := s.until(length)
	defer cancel()
	deadline, _ := ctx.Deadline()
	s.alarm(deadline)
	for _, g := range append(gates, &s.suspension) {
		s.setWaiting(g.wait)
		err := g.await(ctx)
		refusal, shutForGood := errors.AsType[*envelope.Error](err)
		switch {
		case s.interrupted.Err() != nil:
			return s.cancelled(result, "nothing was started, since it was "+g.wait().doing), false
		case shutForGood:
			return s.shutOut(refusal), false
		case err != nil && ctx.Err() != nil:
			return s.shutOut(g.problem(code, length)), false
		case err != nil:
			return s.failed(err), false
		}
	}
	s.alarm(time.Time{})
	if len(s.spec.Command) == 0 {
		return result, false
	}
	started, err := s.startAttempt()
	switch {
	case err != nil:
		return s.failed(err), false
	case !started:
		return s.cancelled(result, "nothing was started"), false
	}
	return result, true
}

// until returns a context that ends at a cancel and, unless length is 0, that long after the call began.
func (s *Series) until(length time.Duration) (context.Context, context.CancelFunc) {
	if length == 0 {
		return context.WithCancel(s.interrupted)
	}
	return context.WithDeadline(s.interrupted, s.host.Began.Add(length))
}

func (s *Series) alarm(at time.Time) {
	if s.host.OnAlarm != nil {
		s.host.OnAlarm(at)
	}
}

func (s *Series) shutOut(failure *envelope.Error) (result engine.Result) {
	r := &result.Report
	r.Fail(&report.Problem{Code: failure.Code})
	r.Envelope.Error, r.Envelope.Meta.ExitCode = failure, cmp.Or(s.spec.TimeoutExitCode, r.Envelope.Meta.ExitCode)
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
