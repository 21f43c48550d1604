package engine

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/exitcodes"
	"github.com/timebox/timebox/internal/diagnose"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/ipc"
	"github.com/timebox/timebox/internal/text"
	"github.com/timebox/timebox/internal/units"
)

// conclude turns the finished run into its result.
func (r *Run) conclude(output collected) Result {
	if output.finding != nil {
		r.finding = *output.finding
	}
	if r.readersSpared {
		r.finding.Swallower = ""
	}
	rep := r.describeEnd()
	rep.Envelope.Meta.TimeoutMS = units.Milliseconds(r.spec.Timeout)
	rep.Envelope.Meta.DurationMS = time.Since(r.host.Began).Milliseconds()
	output.addTo(&rep)
	nameTest(&rep, r.finding.Test)
	r.warnOfRemains(&rep)
	r.warnOfEscapees(&rep)
	r.warnOfBlindness(&rep)
	if output.unexamined {
		rep.Warn(envelope.WarnOutputLost, report.Unexamined, nil)
	}
	result := Result{
		Cancel: r.cancel, Leftovers: r.remains != nil, StillDying: r.remains != nil && r.remains.fate == dying,
	}
	result.Escapees = r.escapees != nil
	if r.fired != nil && r.finding.InConnectPhase() {
		result.WasConnecting = true
		result.Connected = rep.Envelope.Error.Phase != envelope.PhaseConnect || r.connections.ever.Load()
	}
	for _, p := range r.pumps {
		result.HoldsOutput = result.HoldsOutput || p.heldOpen
		r.accountFor(p, &rep)
	}
	result.Report = rep
	if !r.spec.Mode.IsJob() && !r.due.IsZero() {
		result.Report = rep.Within(time.Until(r.due), r.spec.Budget)
	}
	return result
}

// nameTest makes the test that a stack shows the current step, unless the output has named it too.
func nameTest(rep *report.Report, test string) {
	data := rep.Envelope.Data
	if test != "" && !strings.Contains(data.CurrentStep, test[strings.LastIndexAny(test, ":.")+1:]) {
		data.CurrentStep = test
	}
}

func (r *Run) describeEnd() report.Report {
	exit, ended := r.tree.Exit()
	shown, ownCode := &envelope.Exit{}, exit.Code
	if exit.Signal != 0 {
		shown.Signal, ownCode = exit.Signal.String(), exitcodes.ForSignal(int(exit.Signal))
	} else if ended {
		shown.ExitCode = new(exit.Code)
	}
	rep := report.Success(&envelope.Data{Process: envelope.Process{Exit: shown}})
	switch {
	case r.cancel.Reason != 0:
		r.describeCancel(&rep)
	case r.fired != nil:
		r.describeLimit(&rep)
		if r.spec.PreserveStatus && ended {
			rep.Envelope.Meta.ExitCode = ownCode
		}
	case exit.Signal != 0:
		r.describeKill(&rep, exit.Signal)
		rep.Envelope.Meta.ExitCode = ownCode
	case ownCode != 0:
		r.describeFailure(&rep, ownCode)
		rep.Envelope.Meta.ExitCode = ownCode
	}
	rep.Envelope.Partial = rep.Envelope.Error != nil && (!r.endedAlone || exit.Signal != 0)
	return rep
}

func processName(program string, pid int) string {
	return text.Process(text.ClipName(text.OneLine(program), 80), pid)
}

func (r *Run) commandName() string { return processName(filepath.Base(r.spec.Command[0]), r.PID()) }

func (r *Run) describeCancel(rep *report.Report) {
	consequence := r.commandName() + " was ended"
	if r.endedAlone && r.cancel.Reason != ByTerminal {
		consequence = r.commandName() + " had already ended"
	}
	r.cancel.Describe(rep, consequence)
	if r.cancel.Reason == StopRequested {
		rep.Envelope.Error.Message = r.commandName() + " was stopped on request"
	}
	if r.finding.PID == 0 {
		return
	}
	failure := rep.Envelope.Error
	failure.Message += ": " + r.finding.Clause("was")
	failure.Suggestion = strings.TrimSpace(failure.Suggestion + " " +
		r.finding.Suggestion(r.situation(envelope.Cancelled)))
	failure.Diagnosis = &r.finding.Diagnosis
}

// Describe marks a report as cancelled. The consequence completes the message.
func (c Cancel) Describe(rep *report.Report, consequence string) {
	rep.Cancel(c.Signal, consequence)
	if c.Reason == CallerDied {
		rep.Envelope.Error.Message = "timebox itself was killed; " + consequence
		rep.Envelope.Error.Suggestion = "If a harness's own limit did this, keep that limit above timebox's."
	}
}

func (r *Run) situation(code envelope.Code) diagnose.Situation {
	return diagnose.Situation{
		Limit: code, Mute: r.output.mute(), PTY: r.spec.PTY,
		NonInteractive: r.spec.NonInteractive, Job: r.spec.Mode.IsJob(), Caller: r.spec.Caller,
		Standstill: code == envelope.Stalled && r.spec.EndsAtStandstill, MayInspect: r.spec.Stacks != StacksAll,
	}
}

func (r *Run) describeLimit(rep *report.Report) {
	message, bound := "timed out after ", units.Format(r.fired.length)
	switch r.fired.code {
	case envelope.MemoryLimit:
		message, bound = "memory use passed ", units.RoughSize(r.spec.MaxMemory)
	case envelope.ConnectTimeout:
		message = "no connection after "
	case envelope.IdleTimeout:
		message = "no output for "
	case envelope.Stalled:
		message = "no sign of work for "
		if r.spec.EndsAtStandstill {
			message, bound = r.describeStandstill(), ""
		}
	case envelope.NotReady:
		message = "not ready after "
	}
	message += bound + ": " + r.finding.Clause("was")
	rep.Fail(&report.Problem{
		Code: r.fired.code, Message: message, Suggestion: r.finding.Suggestion(r.situation(r.fired.code)),
	})
	rep.Envelope.Error.Diagnosis = &r.finding.Diagnosis
	if r.finding.Kind == envelope.KindPipe && r.heldUp {
		rep.Envelope.Error.Suggestion = "The reader of timebox's own output is slow or has stopped reading."
	}
	if r.finding.InConnectPhase() && !r.mayHaveConnected() {
		rep.Envelope.Error.Phase = envelope.PhaseConnect
	}
	rep.Envelope.Meta.ExitCode = cmp.Or(r.spec.TimeoutExitCode, exitcodes.Timeout)
}

func (r *Run) describeKill(rep *report.Report, sig sys.Signal) {
	problem := report.Problemf(envelope.CommandKilled,
		"%s was killed by %s, which timebox did not send", r.commandName(), sig)
	rep.Fail(problem.Suggest(r.explainSignal(sig)))
}

func (r *Run) describeFailure(rep *report.Report, code int) {
	rep.Fail(report.Problemf(envelope.CommandFailed,
		"%s exited with status %d", cmp.Or(r.failedStage, r.commandName()), code))
	if r.spec.StatusOnly {
		return
	}
	rep.Envelope.Error.Suggestion = r.explainStatus(code)
	if code == exitcodes.NotFound {
		rep.Envelope.Error.Suggestion = adviseNearby(r.spec.Dir, missingProgram(r.output.recent()))
	}
	cause := diagnose.Failure(code, r.output.recent(), r.output.end(Stdout), r.output.end(Stderr))
	if cause == nil || rep.Envelope.Error.Suggestion != "" {
		return
	}
	if cause.Kind == envelope.KindPortInUse {
		findPortHolder(cause, r.spec.Command[1:])
	}
	failure := rep.Envelope.Error
	failure.Message += ": " + cause.Wording()
	failure.Suggestion, failure.Diagnosis = cause.Suggestion(r.situation("")), &cause.Diagnosis
}

// accountFor reports the output that did not get where it should.
func (r *Run) accountFor(p *pump, rep *report.Report) {
	stream := []string{"stdout", "stderr"}[p.stream]
	if p.lost > 0 {
		rep.Warn(envelope.WarnOutputLost, "some of "+stream+" did not find a reader in time",
			&envelope.WarningContext{OmittedBytes: p.lost})
	}
	if p.copyError == nil || ipc.IsReaderGone(p.copyError) {
		return
	}
	message := fmt.Sprintf("cannot write %s: %v", stream, p.copyError)
	rep.Warn(envelope.WarnOutputLost, message, nil)
	// The command would have failed had it met this error itself.
	if rep.Envelope.Error == nil && p.stream == Stdout {
		rep.Fail(&report.Problem{Code: envelope.Internal, Message: message})
	}
}
