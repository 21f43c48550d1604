package ops

import (
	"cmp"
	"context"

	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/jobclient"
	"github.com/timebox/timebox/internal/option"
	"github.com/timebox/timebox/internal/report"
)

// List lists the jobs, the live ones first.
func List(call *Call, o *option.List, _ string) Reply {
	return call.interruptible(func(context.Context) (report.Report, error) { return call.jobs().List(o.All) })
}

// Status describes one job and, if it lives, what it is doing.
func Status(call *Call, _ *option.Envelope, id string) Reply {
	return call.interruptible(func(ctx context.Context) (report.Report, error) { return call.jobs().Status(ctx, id) })
}

// Output reads a job's or a saved run's output.
func Output(call *Call, o *option.Output, id string) Reply {
	const defaultMaxPolls = 5
	c := call.checker()
	filter, which := c.filter(o.Filter), c.choice("--stream", o.Stream)
	if o.Lines != nil {
		filter.FirstLine, filter.LastLine = c.lines(*o.Lines)
		c.conflict(true, "cannot be used with --lines, whose numbers count one whole stream",
			usage{"--stream combined", which == "combined"}, usage{"--new", o.New})
		which = cmp.Or(which, "stdout")
	}
	reading := jobclient.Reading{
		Streams: [2]bool{engine.Stdout: which != "stderr", engine.Stderr: which != "stdout"}, Filter: filter,
		New: o.New, MaxPolls: c.number("--max-polls", o.MaxPolls, 0, 1<<30, defaultMaxPolls),
	}
	if c.err != nil {
		return call.Failed(c.err)
	}
	return call.interruptible(func(ctx context.Context) (report.Report, error) {
		return call.jobs().Output(ctx, id, reading)
	})
}

// Wait waits for a job to end or to print a line.
func Wait(call *Call, o *option.Wait, id string) Reply {
	if o.Live {
		call.showLive("")
	}
	c := call.checker()
	waiting := jobclient.Waiting{
		Live: o.Live, New: o.New, Beats: c.beats(o.Waiting, o.Stable), Pattern: c.pattern("--pattern", o.Pattern),
		Limit:  c.duration(setting{"--timeout", o.Timeout}.orVariable("TIMEBOX_TIMEOUT"), engine.DefaultTimeout),
		Filter: c.filter(o.Filter), Selection: c.text("--select", o.Select),
	}
	if c.err != nil {
		return call.Failed(c.err)
	}
	record, err := jobclient.Find(id)
	if err != nil {
		return call.Failed(err)
	}
	reply := replyTo(call.jobs().Wait(record, waiting))
	c.warn(&reply.Report)
	return reply
}

// Stop ends a job's tree and returns when it is gone.
func Stop(call *Call, o *option.Stop, id string) Reply {
	return call.interruptible(func(ctx context.Context) (report.Report, error) {
		return call.jobs().Stop(ctx, id, o.Force)
	})
}

// Remove forgets a finished job.
func Remove(call *Call, _ *option.Envelope, id string) Reply {
	return call.interruptible(func(context.Context) (report.Report, error) { return call.jobs().Remove(id) })
}
