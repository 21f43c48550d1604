package ops

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/diagnose"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/job"
	"github.com/timebox/timebox/internal/procinfo"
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
	record, err := getRecord(launch.ID)
	if err != nil {
		launch.Cancel(syscall.SIGTERM)
		return failed(err)
	}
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

func started(record *job.Record, state envelope.State) report.Report {
	r := report.Success(&envelope.Data{Process: envelope.Process{ID: record.ID, State: state, PID: new(record.PID)}})
	r.Envelope.Meta.TimeoutMS = record.TimeoutMS
	return r
}

// awaitReadiness only looks for the conditions. The supervisor keeps the time, so that it can diagnose
// a job before it ends it.
func awaitReadiness(w *waiter, p *plan) Reply {
	ctx, cancel := context.WithCancel(context.Background())
	probe := &readinessProbe{readiness: p.ready, dir: p.Spec.Dir, launch: w.launch}
	held, over := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(over)
		if probe.until(ctx) {
			close(held)
		}
	}()
	w.pattern, w.ready = p.ready.pattern, held
	how := w.await()
	cancel()
	<-over
	if how == satisfied && w.launch.Ready() {
		return Reply{Report: started(w.record, envelope.StateRunning)}
	} else if how == satisfied {
		w.pattern, w.ready = nil, nil
		w.await()
	}
	reply := w.final()
	unmet := probe.unmet(p.ready.pattern != nil && w.matched == nil)
	switch failure := reply.Report.Envelope.Error; {
	case failure == nil && unmet == "":
		reply.Report = started(w.record, envelope.StateStopped)
	case failure == nil:
		reply.Report.Fail(report.Problemf(envelope.NotReady, "job %q exited with status 0 before it was ready; %s", w.record.ID, unmet).
			Suggest("If it starts a daemon and exits, use its flag to stay in the foreground."))
		reply.Report.Envelope.Meta.ExitCode = cmp.Or(p.Spec.TimeoutExitCode, reply.Report.Envelope.Meta.ExitCode)
	case failure.Code == envelope.NotReady && unmet != "":
		failure.Message += "; " + unmet
	}
	return reply
}

// readinessProbe checks the conditions that no event announces.
type readinessProbe struct {
	readiness
	dir    string
	launch *supervisor.Launch

	// These may be read once until has returned.
	listening, succeeded bool
}

// until reports whether the port and command conditions came to hold.
func (r *readinessProbe) until(ctx context.Context) bool {
	for pause := 10 * time.Millisecond; ; pause = min(pause*3/2, 200*time.Millisecond) {
		r.listening = r.listening || r.port == 0 || r.listens()
		if r.succeeded = r.listening && (r.command == "" || r.commandSucceeds(ctx)); r.succeeded {
			return true
		}
		select {
		case <-ctx.Done():
			return false
		case <-time.After(pause):
		}
	}
}

func (r *readinessProbe) listens() bool {
	return slices.Contains(diagnose.Ports(procinfo.Sockets(procinfo.Descendants(r.launch.SupervisorPID()))), r.port)
}

// commandSucceeds gives one try a limit of its own, so that a try that hangs does not use up the wait.
func (r *readinessProbe) commandSucceeds(ctx context.Context) bool {
	const oneTry = 10 * time.Second
	run, err := engine.Start(
		engine.Spec{
			Command: shellCommand(r.command), Dir: r.dir, Timeout: oneTry, KillAfter: 100 * time.Millisecond,
			KillLeftovers: true, Stable: true, Job: true, Room: report.SmallestBound,
		},
		engine.Host{Began: time.Now(), Env: os.Environ(), Stdin: engine.NoStdin})
	if err != nil {
		return false
	}
	go run.Linger(nil)
	defer context.AfterFunc(ctx, func() { run.Stop(true, 0) })()
	return run.Wait().Report.Envelope.Error == nil
}

func (r *readinessProbe) unmet(pattern bool) string {
	var unmet []string
	if pattern {
		unmet = append(unmet, "no line matched --ready-pattern")
	}
	if r.port != 0 && !r.listening {
		unmet = append(unmet, "it did not listen on port "+strconv.Itoa(r.port))
	} else if r.command != "" && !r.succeeded {
		unmet = append(unmet, "--ready-cmd did not succeed")
	}
	return strings.Join(unmet, " and ")
}
