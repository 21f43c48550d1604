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

	"github.com/tidwall/gjson"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/exitcodes"
	"github.com/timebox/timebox/internal/console"
	"github.com/timebox/timebox/internal/diagnose"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/supervisor"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/text"
)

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
		failure.Suggestion += " Check the readiness options against the output, or raise --ready-timeout."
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
	lastTry              string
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
	return slices.Contains(diagnose.Ports(inspect.Sockets(inspect.Descendants(r.launch.SupervisorPID()))), r.port)
}

// commandSucceeds makes one try, under a supervisor so that it cannot outlive this call, and under a
// limit so that a try that hangs does not use up the wait.
func (r *readinessProbe) commandSucceeds(ctx context.Context) bool {
	process, err := supervisor.SpawnDetached(false)
	if err != nil {
		r.lastTry = err.Error()
		return false
	}
	front := supervisor.Front{Signals: make(chan os.Signal, 1)}
	defer context.AfterFunc(ctx, func() { front.Signals <- syscall.SIGTERM })()
	outcome, lost := process.Run(supervisor.Request{Began: time.Now(), Order: supervisor.Order{
		Spec: engine.Spec{
			Command: shellCommand(r.command), Dir: r.dir, Timeout: 10 * time.Second, KillAfter: 100 * time.Millisecond,
			KillLeftovers: true, NonInteractive: true, Stable: true, Room: report.SmallestBound,
		},
		Relay: true, Keep: supervisor.KeepNothing, Pulse: console.Pulse{Off: true},
	}}, front)
	if outcome.Signal == 0 {
		complaint := strings.TrimSpace(gjson.GetBytes(outcome.Envelope, "data.stderr").Str)
		r.lastTry = strings.TrimSpace("status " + strconv.Itoa(outcome.ExitCode) + " " + text.Clip(complaint[strings.LastIndex(complaint, "\n")+1:], 120))
	}
	return lost == nil && outcome.ExitCode == exitcodes.OK
}

func (r *readinessProbe) unmet(pattern bool) string {
	var unmet []string
	if pattern {
		unmet = append(unmet, "no line matched --ready-pattern")
	}
	if r.port != 0 && !r.listening {
		unmet = append(unmet, "it did not listen on port "+strconv.Itoa(r.port))
	} else if r.command != "" && !r.succeeded {
		unmet = append(unmet, "--ready-cmd did not succeed ("+cmp.Or(r.lastTry, "it did not return")+")")
	}
	return strings.Join(unmet, " and ")
}
