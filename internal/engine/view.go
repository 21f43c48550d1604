package engine

import (
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/heartbeat"
	"github.com/timebox/timebox/internal/diagnose"
	"github.com/timebox/timebox/internal/report"
)

// Beat returns the state of the run for a heartbeat, gap after the previous one.
func (r *Run) Beat(gap time.Duration) heartbeat.Beat {
	g := r.output.glimpse()
	beat := heartbeat.Beat{Elapsed: time.Since(r.host.Began), LastLine: g.line, Progress: g.progress}
	quiet := min(gap*3/4, 3*time.Second)
	if silent := time.Since(r.output.silentSince()); silent >= quiet {
		beat.Silent = silent
	}
	if time.Since(g.lineAt) < quiet {
		return beat
	}
	patience := 50 * time.Millisecond
	if r.spec.Job {
		patience = time.Second // A job has no routine samples to build on.
	}
	// A meter that is redrawn is no news, unless it runs beside a dead connect.
	if seen := r.watcher.look(gap/2, patience); seen != nil && (beat.Silent > 0 || seen.finding.InConnectPhase()) {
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
	seen := r.watcher.look(0, 50*time.Millisecond)
	reading := seen != nil && (seen.finding.Kind == envelope.KindStdin || seen.finding.Kind == envelope.KindTerminal)
	if !reading && r.terminal.InLineMode() {
		return true, ""
	}
	if g := r.output.glimpse(); g.unfinished {
		prompt = g.line
	}
	return false, prompt
}

// View is a look at a run that goes on.
type View struct {
	Diagnosis envelope.Diagnosis
	// Doing is the diagnosis as a clause.
	Doing string
	Ports []int
	// Report is a partial STILL_RUNNING report with the output so far.
	Report report.Report
}

// Look examines the tree. A patient look may take a few hundred milliseconds, and is surer.
func (r *Run) Look(patient bool) View {
	patience := 100 * time.Millisecond
	if patient {
		patience = 1500 * time.Millisecond
	}
	seen := r.watcher.look(0, patience)
	if seen == nil {
		seen = &observation{finding: diagnose.Unknown("the processes are being ended, or could not be looked at in time"), ports: []int{}}
	}
	view := View{
		Diagnosis: seen.finding.Diagnosis, Ports: seen.ports,
		Doing:  seen.finding.Clause("is"),
		Report: report.Unfinished(&report.Problem{Code: envelope.StillRunning, Message: "still running"}),
	}
	if seen.finding.InConnectPhase() {
		view.Report.Envelope.Error.Phase = envelope.PhaseConnect
	}
	r.output.fill(&view.Report)
	return view
}
