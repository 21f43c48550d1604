package engine

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/exitcodes"
	"github.com/timebox/timebox/internal/diagnose"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/signals"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/text"
	"github.com/timebox/timebox/internal/units"
)

// conclude turns the finished run into its result.
func (r *Run) conclude() Result {
	status, ended := r.tree.Status()
	exit, ownCode := &envelope.Exit{}, 0
	if ended && status.Signaled() {
		exit.Signal, ownCode = signals.FullName(status.Signal()), exitcodes.ForSignal(int(status.Signal()))
	} else if ended {
		exit.ExitCode, ownCode = new(status.ExitStatus()), status.ExitStatus()
	}
	result := Result{Report: report.Success(&envelope.Data{Process: envelope.Process{Exit: exit}}), Leftovers: r.treeRemains}
	rep := &result.Report
	switch {
	case r.cancel != nil:
		result.Signal, result.ByTerminal = r.cancel.signal, r.cancel.byTerminal
		r.describeCancel(rep)
	case r.fired != nil:
		r.describeLimit(rep)
		if r.spec.PreserveStatus && ended {
			rep.Envelope.Meta.ExitCode = ownCode
		}
	case status.Signaled():
		r.describeKill(rep, status.Signal())
		rep.Envelope.Meta.ExitCode = ownCode
	case ownCode != 0:
		r.describeFailure(rep, ownCode)
		rep.Envelope.Meta.ExitCode = ownCode
	}
	rep.Envelope.Partial = rep.Envelope.Error != nil && (!r.endedAlone || status.Signaled())
	rep.Envelope.Meta.TimeoutMS = units.Milliseconds(r.spec.Timeout)
	rep.Envelope.Meta.DurationMS = time.Since(r.host.Began).Milliseconds()
	r.output.fill(rep)
	r.warnAboutProcesses(rep)
	r.warnAboutBlindness(rep)
	for _, p := range r.pumps {
		result.Lingering = result.Lingering || p.heldOpen
		r.accountFor(p, rep)
	}
	return result
}

func processName(program string, pid int) string {
	return text.Process(text.Clip(text.OneLine(program), 80), pid)
}

func (r *Run) commandName() string { return processName(filepath.Base(r.spec.Command[0]), r.PID()) }

func (r *Run) describeCancel(rep *report.Report) {
	consequence := r.commandName() + " was ended"
	if r.endedAlone && !r.cancel.byTerminal {
		consequence = r.commandName() + " had already ended"
	}
	rep.Cancel(r.cancel.signal, consequence)
	switch failure := rep.Envelope.Error; {
	case r.cancel.stop:
		failure.Message = r.commandName() + " was stopped on request"
	case r.cancel.signal == syscall.SIGKILL:
		failure.Message = "timebox itself was killed; " + consequence
		failure.Suggestion = "If a harness's own limit did this, keep that limit above timebox's."
	}
}

func (r *Run) situation(code envelope.Code) diagnose.Situation {
	return diagnose.Situation{Limit: code, Mute: r.output.mute(), PTY: r.spec.PTY, NonInteractive: r.spec.NonInteractive, Job: r.spec.Job}
}

func (r *Run) describeLimit(rep *report.Report) {
	message := "timed out after "
	switch r.fired.code {
	case envelope.ConnectTimeout:
		message = "no connection after "
	case envelope.IdleTimeout:
		message = "no output for "
	case envelope.Stalled:
		message = "no sign of work for "
	case envelope.NotReady:
		message = "not ready after "
	}
	message += units.Format(r.fired.length) + ": " + r.finding.Clause("was")
	rep.Fail(&report.Problem{Code: r.fired.code, Message: message, Suggestion: r.finding.Suggestion(r.situation(r.fired.code))})
	rep.Envelope.Error.Diagnosis = &r.finding.Diagnosis
	if r.finding.Kind == envelope.KindPipe && r.heldUp {
		rep.Envelope.Error.Suggestion = "The reader of timebox's own output is slow or has stopped reading."
	}
	if r.finding.InConnectPhase() {
		rep.Envelope.Error.Phase = envelope.PhaseConnect
	}
	rep.Envelope.Meta.ExitCode = cmp.Or(r.spec.TimeoutExitCode, exitcodes.Timeout)
}

func (r *Run) describeKill(rep *report.Report, sig syscall.Signal) {
	problem := report.Problemf(envelope.CommandKilled, "%s was killed by %s, which timebox did not send", r.commandName(), signals.FullName(sig))
	switch sig {
	case syscall.SIGKILL:
		problem.Suggestion = "The usual sender is the kernel, when memory runs out."
	case syscall.SIGPIPE:
		problem.Suggestion = "The reader of its output had left."
	}
	rep.Fail(problem)
}

func (r *Run) describeFailure(rep *report.Report, code int) {
	rep.Fail(report.Problemf(envelope.CommandFailed, "%s exited with status %d", r.commandName(), code))
	if r.spec.Stable {
		return
	}
	cause := diagnose.Failure(r.output.recent())
	if cause == nil {
		return
	}
	if cause.Kind == envelope.KindPortInUse {
		findPortHolder(cause, r.spec.Command[1:])
	}
	failure := rep.Envelope.Error
	failure.Message += ": " + cause.Cause()
	failure.Suggestion, failure.Diagnosis = cause.Suggestion(r.situation("")), &cause.Diagnosis
}

// livingMembers lists the processes that are left, and says whether any may be.
func (r *Run) livingMembers() (living []envelope.Process, remain bool) {
	for _, p := range r.tree.Members() {
		if !p.Exiting {
			living = append(living, envelope.Process{PID: new(p.PID), Program: text.OneLine(p.Name)})
		}
	}
	slices.SortStableFunc(living, func(a, b envelope.Process) int { return strings.Compare(a.Program, b.Program) })
	return living, len(living) > 0 || !inspect.Available()
}

func (r *Run) warnAboutProcesses(rep *report.Report) {
	if !r.treeRemains {
		return
	}
	code, processes, message := envelope.WarnSurvivors, r.survivors, "could not be ended: %s"
	if r.sent == 0 {
		code, processes, message = envelope.WarnLeftoverProcesses, r.leftovers, "still running, with any further output dropped: %s; --leftovers kill would end them"
	} else if r.spec.KillAfter == Never {
		message = "still running, since -k 0 sends no KILL: %s"
	}
	names := make([]string, len(processes))
	for i, p := range processes {
		names[i] = processName(p.Program, *p.PID)
	}
	list := cmp.Or(text.List(names, 5), "processes that cannot be listed")
	rep.Warn(code, fmt.Sprintf(message, list), &envelope.WarningContext{Processes: processes[:min(len(processes), 50)]})
}

func (r *Run) warnAboutBlindness(rep *report.Report) {
	why := ""
	if seen := r.watcher.opaque.Load(); seen != nil {
		why = *seen
	} else if r.spec.ConnectTimeout+r.spec.StallTimeout > 0 && !inspect.Available() {
		why = "processes cannot be seen"
	}
	if why != "" && r.spec.ConnectTimeout > 0 {
		rep.Warn(envelope.WarnDetectionUnavailable, "--connect-timeout could not see everything: "+why, nil)
	}
	if !inspect.SeesFileTraffic {
		why = "this system does not show file or network traffic"
	}
	if why != "" && r.spec.StallTimeout > 0 {
		rep.Warn(envelope.WarnDetectionUnavailable, "--stall-timeout could not see everything: "+why, nil)
	}
}

// accountFor reports the output that did not get where it should.
func (r *Run) accountFor(p *pump, rep *report.Report) {
	stream := []string{"stdout", "stderr"}[p.stream]
	lose := func(size int64, why string) {
		if r.spec.Stable {
			rep.Warn(envelope.WarnOutputLost, "some of "+stream+" "+why, nil)
		} else {
			rep.Warn(envelope.WarnOutputLost, fmt.Sprintf("up to %d bytes of %s %s", size, stream, why), &envelope.WarningContext{OmittedBytes: size})
		}
	}
	if p.unexamined > 0 {
		lose(p.unexamined, "could not be matched against the pattern in time")
	}
	if p.lost > 0 {
		lose(p.lost, "did not find a reader in time")
	}
	if p.copyError == nil || errors.Is(p.copyError, syscall.EPIPE) {
		return
	}
	message := fmt.Sprintf("cannot write %s: %v", stream, p.copyError)
	// The command would have failed had it met this error itself.
	if rep.Warn(envelope.WarnOutputLost, message, nil); rep.Envelope.Error == nil && p.stream == Stdout {
		rep.Fail(&report.Problem{Code: envelope.Internal, Message: message})
	}
}
