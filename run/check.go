package run

import (
	"cmp"
	"slices"

	"github.com/timebox/timebox/internal/attempts"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/option"
	"github.com/timebox/timebox/internal/render"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/units"
)

func (s *Spec) forEngine() (engine.Spec, error) {
	spec := engine.Spec{
		Command: s.Command, Dir: s.Dir, Timeout: min(max(0, s.Timeout), units.Longest),
		ConnectTimeout: min(s.ConnectTimeout, units.Longest), IdleTimeout: min(s.IdleTimeout, units.Longest),
		StallTimeout: min(s.StallTimeout, units.Longest), KillAfter: min(s.KillAfter, units.Longest),
		KillLeftovers: s.KillLeftovers, Merge: s.Merge, PTY: s.PTY, NonInteractive: s.NonInteractive,
		MaxMemory: s.MaxMemory, StepPattern: s.StepPattern, Stacks: engine.Stacks(s.Stacks),
		Caller: option.Go, Budget: render.Format{MaxOutput: s.MaxOutput}.Budget(),
	}
	if s.Timeout == 0 {
		spec.Timeout = DefaultTimeout
		spec.EndsAtStandstill = s.StallTimeout == 0 && s.IdleTimeout == 0 &&
			s.AttemptTimeout == 0 && s.Stacks != StacksOff
	}
	var known bool
	spec.Signal, known = sys.SignalOf(s.Signal)
	switch {
	case s.Signal != nil && !known:
		return spec, report.Invalid("Signal %v is not a signal of this system", s.Signal)
	case min(s.Timeout, s.KillAfter) < Never ||
		min(s.ConnectTimeout, s.IdleTimeout, s.StallTimeout, s.HeartbeatInterval) < 0:
		return spec, report.Invalid("a duration is negative")
	case s.MaxMemory != 0 && s.MaxMemory < 1<<20:
		return spec, report.Invalid("MaxMemory %d is less than 1 MiB", s.MaxMemory)
	case !slices.Contains([]Stacks{"", StacksOff, StacksSafe, StacksAll}, s.Stacks):
		return spec, report.Invalid("Stacks %q is not one of off, safe, all", s.Stacks)
	case spec.Budget < render.SmallestBound || spec.Budget > render.LargestBound:
		return spec, report.Invalid("MaxOutput %d is not between 1 KiB and 64 MiB", s.MaxOutput)
	}
	return spec, nil
}

// policy also gives spec its limit for each attempt.
func (s *Spec) policy(spec *engine.Spec) (attempts.Policy, error) {
	policy := attempts.Policy{WaitFor: s.WaitFor, Lock: s.Lock}
	policy.RetryOn = attempts.RetryOn{Causes: attempts.Causes(s.RetryOn), Statuses: s.RetryOnStatuses}
	if s.RetryOn == 0 && len(s.RetryOnStatuses) == 0 {
		policy.RetryOn.Causes = attempts.AnyCause
	}
	policy.RetryDelay = min(max(cmp.Or(s.RetryDelay, attempts.DefaultRetryDelay), 0), units.Longest)
	spec.AttemptTimeout = min(s.AttemptTimeout, units.Longest)
	switch {
	case s.Retries < 0 || s.Retries > attempts.MaxRetries:
		return policy, report.Invalid("Retries %d is not between 0 and %d", s.Retries, attempts.MaxRetries)
	case s.RetryDelay < Never || s.AttemptTimeout < 0:
		return policy, report.Invalid("a duration is negative")
	case slices.ContainsFunc(s.RetryOnStatuses, func(status int) bool { return !attempts.IsFailureStatus(status) }):
		return policy, report.Invalid("RetryOnStatuses %v are not all between 1 and 255", s.RetryOnStatuses)
	case policy.RetryOn.Causes&^attempts.AnyCause != 0:
		return policy,
			report.Invalid("RetryOn %d is not made of RetryOnFailure, RetryOnTimeout and RetryOnConnect", s.RetryOn)
	case len(s.Command) == 0 && s.Lock != "":
		return policy, report.Invalid("no command was given")
	case s.Retries > 0:
		policy.Attempts = s.Retries + 1
	}
	return policy, nil
}
