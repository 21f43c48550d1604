package ops

import (
	"github.com/timebox/timebox/internal/attempts"
	"github.com/timebox/timebox/internal/option"
	"github.com/timebox/timebox/internal/reach"
)

// planAttempts checks what goes around the command: services, its lock, and retries.
func (p *plan) planAttempts(o *option.Run) {
	retries := o.Retries != nil
	p.conflict(!retries, "needs --retries",
		usage{"--retry-delay", o.RetryDelay != nil}, usage{"--retry-on", o.RetryOn != nil},
		usage{"--attempt-timeout", o.AttemptTimeout != nil})
	p.conflict(p.resumesJob(), "cannot be used with a job's --resume token, which starts nothing",
		usage{"--retries", retries}, usage{"--wait-for", o.WaitFor != nil},
		usage{"--lock", o.Lock != nil}, usage{"--max-memory", o.MaxMemory != nil})
	p.Policy = attempts.Policy{WaitFor: o.WaitFor, Lock: p.text("--lock", o.Lock)}
	for _, target := range o.WaitFor {
		if _, err := reach.Parse(target); err != nil {
			p.reject("--wait-for: %v", err)
		}
	}
	if !retries {
		return
	}
	p.Policy.Attempts = 1 + p.number("--retries", o.Retries, 0, attempts.MaxRetries, 0)
	p.Policy.RetryDelay = p.duration(setting{"--retry-delay", o.RetryDelay}, attempts.DefaultRetryDelay)
	p.Spec.AttemptTimeout = p.duration(setting{"--attempt-timeout", o.AttemptTimeout}, 0)
	p.Policy.RetryOn.Causes = attempts.AnyCause
	if o.RetryOn != nil {
		var err error
		p.Policy.RetryOn, err = attempts.ParseRetryOn(*o.RetryOn)
		if err != nil {
			p.reject("--retry-on: %v", err)
		}
	}
	repeats := usage{"--retries", p.Policy.Attempts > 1}
	p.conflict(o.Background, "cannot be used with --background, since nobody waits for the outcome", repeats)
	p.conflict(o.Passthrough,
		"cannot be used with --passthrough, which cannot take back a failed attempt's output", repeats)
	endsEarly := p.Spec.AttemptTimeout+p.Spec.ConnectTimeout+p.Spec.IdleTimeout+p.Spec.StallTimeout > 0
	onlyLimits := p.Policy.RetryOn.Causes&attempts.Failure == 0 && p.Policy.RetryOn.Statuses == nil
	p.conflict(onlyLimits && !endsEarly,
		"leaves nothing to retry without --attempt-timeout or --connect-timeout: the overall limit ends the whole call",
		usage{"--retry-on", repeats.used})
}
