package ops

import (
	"syscall"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/supervisor"
	"github.com/timebox/timebox/internal/units"
)

// Run runs a command: in the foreground, as a job, or by resuming one.
// operands are the command, or a script's arguments.
func Run(call *Call, o *RunOptions, operands []string) Reply {
	p := makePlan(call, o, operands)
	switch {
	case p.err != nil:
		return failed(p.err)
	case p.resumesJob():
		return resume(call, p, o)
	case p.Spec.Job:
		return startJob(call, p)
	}
	return runForeground(call, p)
}

func runForeground(call *Call, p *plan) Reply {
	process, err := call.Spare, error(nil)
	switch call.Spare = nil; {
	case p.Relay:
		process, err = supervisor.SpawnDetached(false)
	case process == nil:
		process, err = supervisor.SpawnForeground()
	}
	if err != nil {
		return failed(err)
	}
	if !p.Relay {
		p.CallerGroup = syscall.Getpgrp()
	}
	outcome, lost := process.Run(p.Request, supervisor.Front{Signals: call.Signals, OnBeat: call.OnBeat})
	if lost != nil {
		if p.Live || p.Delivery.Passthrough {
			call.Console.AssumeMidLine()
		}
		lost.Envelope.Meta.TimeoutMS = units.Milliseconds(p.limit)
		return Reply{Report: *lost}
	}
	return Reply{Delivered: true, Outcome: outcome}
}

func resume(call *Call, p *plan, o *RunOptions) Reply {
	id, run, _ := jobstore.ParseToken(p.Spec.ResumeToken)
	record, err := getRecord(id)
	if err == nil {
		record.Run = run
		record, err = record.Reload()
	}
	if err != nil {
		return failed(err)
	}
	w := &waiter{call: call, record: record, limit: p.limit, pulse: p.Pulse, live: o.Live, filter: p.Spec.Filter, selection: p.Spec.Select}
	reply := w.wait()
	p.completeDetached(&reply.Report)
	return reply
}

// completeDetached makes a detached run's report read like a foreground run's, whose limit is the call's.
func (p *plan) completeDetached(r *report.Report) {
	if failure := r.Envelope.Error; failure == nil || failure.Code != envelope.Timeout {
		r.Envelope.Meta.TimeoutMS = units.Milliseconds(p.limit)
	}
	p.warn(r)
}
