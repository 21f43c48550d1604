package engine

import (
	"context"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/heartbeat"
	"github.com/timebox/timebox/internal/diagnose"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys/proc"
)

// Beat returns the state of the run for a heartbeat, gap after the previous one.
func (r *Run) Beat(gap time.Duration) heartbeat.Beat {
	latest := r.output.latest()
	beat := heartbeat.Beat{Elapsed: time.Since(r.host.Began), LastLine: latest.line, Progress: latest.progress}
	quiet := min(gap*3/4, 3*time.Second)
	if silent := time.Since(r.output.silentSince()); silent >= quiet {
		beat.Silent = silent
	}
	if time.Since(latest.lineAt) < quiet {
		return beat
	}
	timeout := 50 * time.Millisecond
	if r.spec.Mode.IsJob() {
		timeout = time.Second // A job has no routine samples to build on.
	}
	// A meter that is redrawn is no news, unless it runs beside a dead connect.
	seen := r.watcher.observe(gap/2, timeout)
	if seen != nil && (beat.Silent > 0 || seen.finding.InConnectPhase()) {
		beat.Waiting = seen.finding.Brief()
	}
	return beat
}

// SilentSince returns when the command last printed anything.
func (r *Run) SilentSince() time.Time { return r.output.silentSince() }

// Terminal says whether a status line may be drawn and, while the command is using the terminal,
// the unfinished line with which it may be asking for input.
func (r *Run) Terminal() (free bool, prompt string) {
	if !r.terminal.HeldByCommand() {
		return r.terminal.CallerInForeground(), ""
	}
	seen := r.watcher.observe(0, 50*time.Millisecond)
	reading := seen != nil && (seen.finding.Kind == envelope.KindStdin || seen.finding.Kind == envelope.KindTerminal)
	if !reading && r.terminal.InLineMode() {
		return true, ""
	}
	if latest := r.output.latest(); latest.unfinished {
		prompt = latest.line
	}
	return false, prompt
}

// CallerHasTerminal is the first result of [Run.Terminal] while there is no run.
func CallerHasTerminal(callerGroup int) bool {
	terminal := proc.OpenTerminal(callerGroup)
	defer terminal.Close()
	return terminal.CallerInForeground()
}

// View examines the tree. A patient view may take a few hundred milliseconds, and is surer.
func (r *Run) View(patient bool) report.View {
	began, timeout := time.Now(), 100*time.Millisecond
	if patient {
		timeout = 1500 * time.Millisecond
	}
	seen := r.watcher.observe(0, timeout)
	if seen == nil {
		seen = &observation{
			finding: diagnose.Unknown("the processes are being ended, or could not be looked at in time"),
			ports:   []int{},
		}
	}
	finding := seen.finding
	if r.readsStacks(seen) {
		finding = r.diagnoseWithStacks(context.Background(), seen,
			effort{until: earlier(began.Add(timeout), time.Now().Add(safeRead+heapTime(seen)))}).finding
	}
	view := report.View{
		Diagnosis: finding.Diagnosis, Ports: seen.ports,
		Doing:  finding.Clause("is"),
		Report: report.Unfinished(&report.Problem{Code: envelope.StillRunning, Message: "still running"}),
	}
	if finding.InConnectPhase() {
		view.Report.Envelope.Error.Phase = envelope.PhaseConnect
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout/2)
	defer cancel()
	r.output.collect(ctx.Done()).addTo(&view.Report)
	nameTest(&view.Report, finding.Test)
	return view
}
