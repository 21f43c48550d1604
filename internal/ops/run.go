package ops

import (
	"cmp"
	"errors"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/jobclient"
	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/option"
	"github.com/timebox/timebox/internal/supervisor"
	"github.com/timebox/timebox/internal/sys/ipc"
	"github.com/timebox/timebox/internal/sys/proc"
	"github.com/timebox/timebox/internal/units"
)

// Run runs a command: in the foreground, as a job, or by resuming one.
// operands are the command, or a script's arguments.
func Run(call *Call, o *option.Run, operands []string) Reply {
	if o.Live {
		call.showLive(*cmp.Or(o.Dir, new("")))
	}
	p := makePlan(call, o, operands)
	var reply Reply
	call.Delivery.MayPassThrough = p.Delivery.MayPassThrough
	switch {
	case p.cutShort != nil:
		return *p.cutShort
	case p.err != nil:
		return call.Failed(p.err)
	case p.resumesJob():
		reply = p.resume(call)
	case p.Spec.Mode.MayOutliveCall():
		reply = p.startJob(call)
	default:
		reply = p.runForeground(call)
	}
	p.warn(&reply.Report)
	return reply
}

func (p *plan) runForeground(call *Call) Reply {
	if !p.Relay {
		p.CallerGroup = proc.OwnGroup()
	}
	result, process := supervisor.Run(p.Request, supervisor.Front{Signals: call.Signals, OnBeat: call.OnBeat})
	if process == nil && (p.Live || p.Delivery.Passthrough) {
		call.Console.AssumeMidLine()
	}
	if failure := result.Report.Envelope.Error; p.waitIsCut && failure != nil && failure.Code == envelope.NotReady {
		failure.Suggestion = "The server's limit on each call ended this wait early. Call again to wait longer."
	}
	return Reply{Report: result.Report, Cancel: result.Cancel, Supervisor: process}
}

func (p *plan) startJob(call *Call) Reply {
	waiting := jobclient.Waiting{Beats: p.Beats, Live: p.Live}
	if p.Spec.Mode == engine.Detached {
		waiting.Limit = p.limit
	}
	outcome, err := call.jobs().Start(p.Request, p.ready, waiting)
	if errors.Is(err, supervisor.ErrNoRecord) && p.Spec.Mode == engine.Provisional {
		p.Spec.Mode = engine.Foreground
		return p.runForeground(call)
	} else if err != nil {
		return p.failed(call, err)
	}
	if !p.Relay && ipc.Stdin.HasInput() {
		p.warnings = append(p.warnings, envelope.Warning{
			Code:    envelope.WarnStdinIgnored,
			Message: "a job's stdin is empty, so it did not get this input; redirect inside -c 'COMMAND <FILE'",
		})
	}
	if p.Spec.Mode == engine.Background {
		return replyTo(outcome)
	}
	reply := p.detachedReply(outcome)
	state := reply.Report.Envelope.Data.State
	over := state == envelope.StateStopped || state == envelope.StateFailed
	if over && p.Spec.Mode == engine.Provisional {
		reply.provisional = jobclient.AsForeground(&reply.Report)
		if reply.provisional != nil && (p.Keep == supervisor.KeepInstead || p.Naming.ID != "") {
			reply.Report.Envelope.Data.ID = reply.provisional.Save()
		}
	}
	return reply
}

func (p *plan) resume(call *Call) Reply {
	id, run, _ := jobstore.ParseToken(p.Spec.ResumeToken)
	record, err := jobclient.Find(id)
	if err == nil {
		record.Run = run
		record, err = record.Reload()
	}
	if err != nil {
		return p.failed(call, err)
	}
	waiting := jobclient.Waiting{
		Limit: p.limit, Beats: p.Beats, Live: p.Live, Filter: p.Spec.Filter, Selection: p.Spec.Select, New: p.onlyNew,
	}
	return p.detachedReply(call.jobs().Wait(record, waiting))
}

// failed is for a job that was not reached, beside which the warnings about its options are noise.
func (p *plan) failed(call *Call, err error) Reply {
	p.warnings = nil
	return call.Failed(err)
}

// detachedReply makes a detached run's report read like a foreground run's, whose limit is the call's.
func (p *plan) detachedReply(outcome jobclient.Outcome) Reply {
	r := &outcome.Report
	if failure := r.Envelope.Error; failure == nil || failure.Code != envelope.Timeout {
		r.Envelope.Meta.TimeoutMS = units.Milliseconds(p.limit)
	}
	if data := r.Envelope.Data; p.Keep == supervisor.KeepInstead && data != nil && data.ID != "" {
		r.WithholdOutput()
	}
	return replyTo(outcome)
}
