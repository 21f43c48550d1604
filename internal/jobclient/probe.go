package jobclient

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/console"
	"github.com/timebox/timebox/internal/diagnose"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/option"
	"github.com/timebox/timebox/internal/reach"
	"github.com/timebox/timebox/internal/render"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/supervisor"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/sys/proc"
	"github.com/timebox/timebox/internal/text"
)

// probe checks the conditions of readiness that no event announces.
type probe struct {
	Readiness
	spec   *engine.Spec
	launch *supervisor.Launch
	caller option.Dialect

	// These may be read once until has returned.
	listening, answered, succeeded bool
	lastTry                        string
	// opaque is why the job's sockets could not be seen at the last look.
	opaque string
	// outsider means that the port was open though the job did not listen on it.
	outsider      bool
	outsiderName  string
	lookedOutside time.Time
}

// until reports whether all but the pattern came to hold.
func (p *probe) until(ctx context.Context) bool {
	for pause := 10 * time.Millisecond; ; pause = min(pause*3/2, 200*time.Millisecond) {
		if !p.Start || p.hasStarted() {
			p.listening = p.listening || p.Port == 0 || p.listens()
			p.answered = p.answered || p.listening && (p.URL == nil || p.URL.Await(ctx))
			p.succeeded = p.answered && (p.Command == "" || p.commandSucceeds(ctx))
		}
		if p.succeeded {
			return true
		}
		select {
		case <-ctx.Done():
			return false
		case <-time.After(pause):
		}
	}
}

// lastTryOfURL is for a job that has ended, perhaps after starting a server elsewhere. That gets a moment to
// open its port, and longer to give its first answer.
func (p *probe) lastTryOfURL(ctx context.Context) {
	if p.URL != nil && p.Port == 0 && !p.answered {
		brief, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
		defer cancel()
		longer, cancel := context.WithTimeout(ctx, 2300*time.Millisecond)
		defer cancel()
		p.answered = p.URL.Await(brief) || p.URL.Answers(longer)
	}
}

func (p *probe) hasStarted() bool {
	record, err := p.launch.Record.Reload()
	return err == nil && record.PID != 0
}

// explainOutsider adds to the error of a job that is gone who has the port that it was to open.
func (p *probe) explainOutsider(failure *envelope.Error) {
	if p.Port == 0 || p.listening || !p.outsider {
		return
	}
	failure.Message = strings.Replace(failure.Message, p.notListening(),
		p.notListening()+", but "+cmp.Or(p.outsiderName, "a process")+" outside the job did", 1)
	failure.Suggestion = p.caller.Say("If that listener serves the job, as with docker compose, use --ready-url. " +
		"If it is a stale server, free the port with `timebox proc cleanup-port " + strconv.Itoa(p.Port) + "`.")
}

// noteOutsider looks while the job lives, since its end may close a port that was opened for it.
// It names a listener that may be the job's after all.
func (p *probe) noteOutsider() (orphan string) {
	if time.Since(p.lookedOutside) < 300*time.Millisecond || p.outsiderName != "" {
		return ""
	}
	p.lookedOutside = time.Now()
	seen, busy, _ := inspect.Listeners(p.Port)
	p.outsider = p.outsider || busy
	if len(seen) == 0 {
		return ""
	}
	p.outsiderName = text.Process(text.OneLine(seen[0].Name), seen[0].PID)
	if p.launch.MayHaveStarted(seen[0]) {
		return p.outsiderName
	}
	return ""
}

// listens takes any listener on the port for the job's, where the job's own cannot all be seen.
func (p *probe) listens() bool {
	if p.ownListenerSeen() {
		return true
	}
	if p.opaque == "" {
		orphan := p.noteOutsider()
		// The job's own listener may have opened between the two looks.
		if orphan == "" || p.ownListenerSeen() {
			return orphan != ""
		}
		p.opaque = orphan + " is a new orphan, and the system does not show who started it"
		return true
	}
	seen, busy, err := inspect.Listeners(p.Port)
	if err != nil {
		accepts, _ := reach.AcceptsOnLoopback(p.Port)
		return accepts
	}
	return busy && len(seen) == 0 // One that can be seen is not the hidden one.
}

// ownListenerSeen also sets opaque.
func (p *probe) ownListenerSeen() bool {
	sample := diagnose.Sample{Snapshot: p.launch.Sockets()}
	p.opaque = ""
	if slices.Contains(diagnose.Ports(sample.Snapshot), p.Port) {
		return true
	}
	p.opaque = sample.Opaque()
	return false
}

// commandSucceeds makes one try, under a supervisor so that it cannot outlive this call, and under a
// limit so that a try that hangs does not use up the wait.
func (p *probe) commandSucceeds(ctx context.Context) bool {
	signals := make(chan sys.Signal, 1)
	stop := context.AfterFunc(ctx, func() { signals <- sys.Terminate })
	defer stop()
	result, process := supervisor.Run(supervisor.Request{
		Began: time.Now(), Relay: true, Keep: supervisor.KeepNothing, Beats: console.Schedule{Off: true},
		Spec: engine.Spec{
			Command: proc.ShellCommand(p.Command), IsShellText: true, Dir: p.spec.Dir, Env: p.spec.Env,
			Timeout: 10 * time.Second, KillAfter: 100 * time.Millisecond,
			KillLeftovers: true, NonInteractive: true, StatusOnly: true,
			Stacks: engine.StacksOff, Budget: render.SmallestBound,
		},
	}, supervisor.Front{Signals: signals})
	process.Close()
	r := result.Report
	if result.Cancel.Reason == 0 {
		p.lastTry = strings.TrimSpace("status " + strconv.Itoa(r.Envelope.Meta.ExitCode) +
			" " + text.Clip(lastComplaint(r), 120))
	}
	return r.Envelope.Error == nil
}

func lastComplaint(r report.Report) string {
	if r.Stderr == nil {
		return r.Envelope.Error.Message // It did not start, or its supervisor died.
	}
	stderr := strings.TrimSpace(string(r.Stderr.Ending()))
	return stderr[strings.LastIndex(stderr, "\n")+1:]
}

func (p *probe) warn(r *report.Report) {
	if p.opaque != "" {
		r.Warn(envelope.WarnDetectionUnavailable,
			p.caller.Say("--ready-port could not tell whose listener it is: ")+p.opaque, nil)
	}
}

func (p *probe) notListening() string { return "it did not listen on port " + strconv.Itoa(p.Port) }

func (p *probe) unmet(pattern bool) string {
	var unmet []string
	if pattern {
		unmet = append(unmet, p.caller.Say("no line matched --ready-pattern"))
	}
	if p.Port != 0 && !p.listening {
		unmet = append(unmet, p.notListening())
	} else if p.URL != nil && !p.answered {
		unmet = append(unmet, p.URL.String()+" was not up ("+p.URL.Refusal()+")")
	} else if p.Command != "" && !p.succeeded {
		unmet = append(unmet, p.caller.Sayf("--ready-cmd did not succeed (%s)", cmp.Or(p.lastTry, "it did not return")))
	}
	return strings.Join(unmet, " and ")
}
