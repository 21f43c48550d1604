package attempts

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/reach"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/text"
	"github.com/timebox/timebox/internal/units"
)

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
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	var trying sync.WaitGroup
	for _, s := range all {
		trying.Go(func() {
			s.up.Store(s.Await(ctx))
			if s.Forbidden() {
				giveUp(forbidden(s.Target))
			}
		})
	}
	trying.Wait()
	if len(all.down()) > 0 {
		return context.Cause(ctx)
	}
	return nil
}

// forbidden is the error for a service that no wait would bring within reach.
func forbidden(service *reach.Target) *envelope.Error {
	return &envelope.Error{
		Code: envelope.NotReady, Phase: envelope.PhaseConnect,
		Message:    "the sandbox forbids connecting to " + service.String() + " (" + service.Refusal() + ")",
		Suggestion: "Nothing was started, and waiting will not help. Have the sandbox allow that connection, or run this outside it.",
	}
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
	advice := "Nothing was started. Check the address and the service's own log, or raise the limit."
	if inspect.InFleetingSandbox() && reach.OnlyLoopback() {
		advice += " This call's sandbox has a network of its own, so it reaches what runs outside only through a proxy, if at all."
	}
	return &envelope.Error{
		Code: envelope.NotReady, Phase: envelope.PhaseConnect,
		Message:    "not ready after " + units.Format(length) + ": still " + all.wait().doing,
		Suggestion: advice,
	}
}
