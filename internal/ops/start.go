package ops

import (
	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/fds"
	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/supervisor"
)

// startJob starts a job and waits for what the options ask: nothing, readiness, or the end.
func startJob(call *Call, p *plan) Reply {
	process, err := supervisor.SpawnDetached(!p.Relay)
	if err != nil {
		return failed(err)
	}
	launch, err := process.StartJob(p.Request)
	if err != nil {
		return failed(err)
	}
	defer launch.Release()
	if !p.Relay && fds.HasInput(0) {
		p.warnings = append(p.warnings, supervisor.Warning{
			Code: envelope.WarnStdinIgnored, Message: "a job's stdin is empty, so it did not get this input; redirect inside -c 'COMMAND <FILE'",
		})
	}
	record := launch.Record
	w := &waiter{call: call, record: record, launch: launch, pulse: p.Pulse, live: p.Live}
	if p.detach {
		w.limit = p.limit
		reply := w.wait()
		p.completeDetached(&reply.Report)
		return reply
	}
	reply := Reply{Report: started(record, envelope.StateRunning)}
	if p.ready.wanted() {
		reply = awaitReadiness(w, p)
	}
	p.warn(&reply.Report)
	return reply
}

func started(record *jobstore.Record, state envelope.State) report.Report {
	r := report.Success(&envelope.Data{Process: envelope.Process{ID: record.ID, State: state, PID: new(record.PID)}})
	r.Envelope.Meta.TimeoutMS = record.TimeoutMS
	return r
}
