package course

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/reach"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/text"
	"github.com/timebox/timebox/internal/units"
)

// gate is something that must open before the command starts.
type gate interface {
	// await returns the context's error if that ends first.
	await(ctx context.Context) error
	wait() wait
	// problem is for a gate that stayed shut until the limit with that code and length.
	problem(limit envelope.Code, length time.Duration) *envelope.Error
}

// gates puts the turn last, so that nobody holds it while waiting for a service.
func (c *Course) gates() (gates []gate, err error) {
	if len(c.rules.WaitFor) > 0 {
		s, err := newServices(c.rules.WaitFor)
		if err != nil {
			return nil, report.Invalid(c.spec.Caller.Say("--wait-for: %v"), err)
		}
		gates = append(gates, s)
	}
	if c.rules.Lock != "" {
		c.turn, err = newTurn(c.rules, c.host.Env)
		gates = append(gates, c.turn)
	}
	if err == nil && len(c.spec.Command) > 0 {
		err = c.spec.Check()
	}
	return gates, err
}

// pass waits at each gate, and starts the first attempt. If that does not come about, it returns the result.
func (c *Course) pass(gates []gate) (result engine.Result, passed bool) {
	if len(gates) == 0 {
		return result, true
	}
	defer func() { result.Report.Envelope.Meta.TimeoutMS = units.Milliseconds(c.spec.Timeout) }()
	code, length := envelope.Timeout, c.spec.Timeout
	if ready := c.spec.ReadyTimeout; ready > 0 && (length == 0 || ready < length) {
		code, length = envelope.NotReady, ready
	}
	ctx, cancel := c.interrupted, func() {}
	if length > 0 {
		ctx, cancel = context.WithDeadline(ctx, c.host.Began.Add(length))
		c.alarm(c.host.Began.Add(length))
	}
	defer cancel()
	for _, g := range gates {
		c.setWaiting(g.wait)
		err := g.await(ctx)
		switch {
		case c.interrupted.Err() != nil:
			return c.cancelled(result, "nothing was started, since it was "+g.wait().doing), false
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

func (c *Course) alarm(at time.Time) {
	if c.host.OnAlarm != nil {
		c.host.OnAlarm(at)
	}
}

func (c *Course) shutOut(failure *envelope.Error) (result engine.Result) {
	r := &result.Report
	r.Fail(&report.Problem{Code: failure.Code})
	r.Envelope.Error, r.Envelope.Meta.ExitCode = failure, cmp.Or(c.spec.TimeoutExitCode, r.Envelope.Meta.ExitCode)
	return result
}

// services is the gate that opens once each of them has been seen up.
type services []*service

type service struct {
	*reach.Target
	up atomic.Bool
}

func newServices(targets []string) (all services, err error) {
	for _, target := range targets {
		parsed, err := reach.Parse(target)
		if err != nil {
			return nil, err
		}
		all = append(all, &service{Target: parsed})
	}
	return all, nil
}

func (all services) await(ctx context.Context) error {
	var trying sync.WaitGroup
	for _, s := range all {
		trying.Go(func() { s.up.Store(s.Await(ctx)) })
	}
	trying.Wait()
	if len(all.down()) > 0 {
		return ctx.Err()
	}
	return nil
}

func (all services) down() (down []*service) {
	for _, s := range all {
		if !s.up.Load() {
			down = append(down, s)
		}
	}
	return down
}

func (all services) wait() wait {
	w := wait{doing: "about to start", diagnosis: envelope.Diagnosis{Kind: envelope.KindConnect}}
	var states []string
	for _, s := range all.down() {
		states = append(states, s.String()+" ("+s.Refusal()+")")
		w.doing, w.diagnosis.Address = "waiting for "+text.List(states, 5), cmp.Or(w.diagnosis.Address, s.String())
	}
	return w
}

func (all services) problem(_ envelope.Code, length time.Duration) *envelope.Error {
	return &envelope.Error{
		Code: envelope.NotReady, Phase: envelope.PhaseConnect,
		Message:    "not ready after " + units.Format(length) + ": still " + all.wait().doing,
		Suggestion: "Nothing was started. Check the address and the service's own log, or raise the limit.",
	}
}
