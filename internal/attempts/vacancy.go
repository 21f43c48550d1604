package attempts

import (
	"context"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/reach"
	"github.com/timebox/timebox/internal/report"
)

// vacancy is the gate that fails if a job's ready URL answers before the job has started. The answers of
// that server would pass for the job's.
type vacancy struct {
	url *reach.Target
	// timeout is how long a server that accepts gets for its answer.
	timeout time.Duration
}

func (v vacancy) await(ctx context.Context) error {
	try, cancel := context.WithTimeout(ctx, v.timeout)
	defer cancel()
	switch answers := v.url.Answers(try); {
	case v.url.Forbidden():
		return forbidden(v.url)
	case !answers:
		return ctx.Err()
	}
	return report.Problemf(envelope.PortBusy, "%s answers already, so the command was not started", v.url).
		Suggest("Use that server, or end it: `timebox proc list` shows it if it is a job, and `timebox proc cleanup-port " +
			v.url.Port() + "` frees the port.")
}

func (vacancy) wait() wait {
	return wait{"about to start", envelope.Diagnosis{Kind: envelope.KindConnect}}
}

func (v vacancy) problem(limit envelope.Code, length time.Duration) *envelope.Error {
	return v.wait().outlasted(limit, length, "Raise the limit.")
}
