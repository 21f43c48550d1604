package ops

import (
	"cmp"
	"path/filepath"
	"strings"
	"time"

	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/jobclient"
	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/option"
	"github.com/timebox/timebox/internal/project"
	"github.com/timebox/timebox/internal/reach"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/supervisor"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/proc"
	"github.com/timebox/timebox/internal/units"
)

const (
	defaultLifetime     = 8 * time.Hour
	defaultReadyTimeout = 30 * time.Second
)

// plan is a run whose options have been checked.
type plan struct {
	checker
	supervisor.Request
	onlyNew bool
	// limit is how long the call may take. For a job, the spec's timeout is its lifetime instead.
	limit time.Duration
	// limitGiven means that the limit comes from the command line rather than from a default.
	limitGiven bool
	// waitIsCut means that a mere wait, which has no work to go on with, ends at the call's limit and not its own.
	waitIsCut bool
	// scriptName is that of the script in its own file, once it is found.
	scriptName string
	ready      jobclient.Readiness
	// cutShort is the reply if a signal or the limit came while the plan was being made.
	cutShort *Reply
}

func makePlan(call *Call, o *option.Run, operands []string) *plan {
	p := &plan{checker: call.checker(), onlyNew: o.New}
	p.Began, p.Delivery, p.Relay = call.Began, call.Delivery, call.Console == nil
	p.Spec = engine.Spec{
		Dir: p.text("--dir", o.Dir), ResumeToken: p.text("--resume", o.Resume), Caller: p.caller,
		Env: o.Env, PTY: o.PTY, NonInteractive: o.NonInteractive, HoldStdin: o.HoldStdin, Mode: p.modeAskedFor(o),
	}
	p.Delivery.MayPassThrough = !p.Relay && !p.Spec.Mode.IsJob() && !p.resumesJob()
	p.checkCombinations(o)
	p.planEnding(o)
	p.planOutput(o)
	if p.err == nil {
		p.planCommand(call, o, operands)
	}
	p.planLimits(o)
	p.planAttempts(o)
	p.planJob(o)
	p.waitIsCut = !p.Spec.Mode.IsJob() && len(p.Spec.Command) == 0 &&
		call.Limit > 0 && (p.limit == 0 || p.limit > call.timeout())
	if p.waitIsCut {
		p.Spec.Timeout = call.timeout()
	}
	if p.Spec.Mode == engine.Foreground && len(p.Spec.Command) > 0 && p.mayOutlast(call.Limit) {
		p.Spec.Mode = engine.Provisional
	}
	return p
}

func (p *plan) modeAskedFor(o *option.Run) engine.Mode {
	detach := p.choice("--on-timeout", o.OnTimeout) == "detach"
	p.conflict(o.Background, "cannot be used with --background, which returns at once",
		usage{"--on-timeout detach", detach})
	switch {
	case o.Background:
		return engine.Background
	case detach:
		return engine.Detached
	}
	return engine.Foreground
}

// mayOutlast reports whether a foreground run could take longer than its call may.
func (p *plan) mayOutlast(callLimit time.Duration) bool {
	const slowestStackRead = 2 * time.Second
	return callLimit > 0 &&
		(p.limit == 0 || p.Spec.KillAfter == engine.Never || p.limit+p.Spec.Grace(p.limit)+slowestStackRead > callLimit)
}

func (p *plan) resumesJob() bool {
	_, _, ok := jobstore.ParseToken(p.Spec.ResumeToken)
	return ok
}

func (p *plan) checkCombinations(o *option.Run) {
	isJob := p.Spec.Mode.IsJob()
	p.conflict(isJob || p.resumesJob(), "cannot be used with a job, whose output goes to its record",
		usage{"--passthrough", o.Passthrough}, usage{"--no-save", o.NoSave && isJob})
	p.conflict(o.Passthrough, "cannot be used with --passthrough, which leaves the output as it is",
		usage{"--grep", o.Grep != nil}, usage{"--head", o.Head != nil},
		usage{"--tail", o.Tail != nil}, usage{"--select", o.Select != nil})
	p.conflict(o.Background, "cannot be used with --background, which returns at once",
		usage{"a job's --resume token", p.resumesJob()})
	p.conflict(!o.Background, "needs --background",
		usage{"--ready-pattern", o.ReadyPattern != nil}, usage{"--ready-port", o.ReadyPort != nil},
		usage{"--ready-url", o.ReadyURL != nil}, usage{"--ready-cmd", o.ReadyCmd != nil},
		usage{"--ready-timeout", o.ReadyTimeout != nil})
	p.conflict(!isJob && !p.resumesJob(), "needs --background or --on-timeout detach",
		usage{"--id", o.ID != nil && !p.Relay},
		usage{"--lifetime", o.Lifetime != nil}, usage{"--hold-stdin", o.HoldStdin})
	p.conflict(!p.resumesJob(), "needs --resume with a job's token", usage{"--new", o.New})
	p.conflict(o.Shell != nil, "cannot be used with -c", usage{"--script", o.Script != nil})
}

func (p *plan) planEnding(o *option.Run) {
	if o.Signal != nil {
		var ok bool
		p.Spec.Signal, ok = sys.ParseSignal(*o.Signal)
		if !ok && sys.OnWindows {
			p.reject("--signal: %q cannot be sent on Windows; use TERM or INT, which send CTRL_BREAK, or KILL", *o.Signal)
		} else if !ok || p.Spec.Signal == 0 {
			p.reject("--signal: %q is not a signal; use a name such as TERM or a number such as 15", *o.Signal)
		}
	}
	p.Spec.KillAfter = p.duration(setting{"--kill-after", o.KillAfter}, 0)
	if o.KillAfter != nil && p.Spec.KillAfter == 0 {
		p.Spec.KillAfter = engine.Never
	}
	p.Spec.KillLeftovers = p.choice("--leftovers", o.Leftovers) == "kill"
	p.Spec.Stacks = engine.Stacks(p.choice("--stacks", o.Stacks))
	if o.Stable {
		p.Spec.Stacks = engine.StacksOff // A stack may name the current step, and is not always read in time.
	}
	p.Spec.TimeoutExitCode = p.number("--timeout-exit-code", o.TimeoutExitCode, 1, 255, 0)
	p.Spec.PreserveStatus, p.Verbose = o.PreserveStatus, o.Verbose
}

func (p *plan) planOutput(o *option.Run) {
	p.Spec.Filter, p.Spec.Select = p.filter(o.Filter), p.text("--select", o.Select)
	p.Spec.Merge, p.Spec.Budget = o.Merge, p.Delivery.Budget()
	p.pattern("--step-pattern", o.StepPattern)
	p.Spec.StepPattern = p.text("--step-pattern", o.StepPattern)
	p.Beats, p.Live = p.beats(o.Waiting, o.Stable), o.Live && !o.Passthrough
	p.Beats.AfterSilence = p.Beats.AfterSilence || o.Passthrough
	switch {
	case o.NoSave || o.Stable || o.Passthrough:
		p.Keep = supervisor.KeepNothing
	case o.WithholdOutput:
		p.Keep = supervisor.KeepInstead
	}
}

func (p *plan) planCommand(call *Call, o *option.Run, operands []string) {
	if dir := p.Spec.Dir; dir != "" {
		p.err = sys.Promptly(func() error { return engine.CheckDir(dir) }, nil) // The start checks it again.
	}
	if p.err != nil || p.resumesJob() {
		return
	}
	switch {
	case o.Shell != nil && len(operands) > 0:
		p.reject("-c takes the whole command as one argument, but more follow; put it in quotes")
	case o.Shell != nil:
		p.Spec.Command, p.Spec.IsShellText = proc.ShellCommand(p.text("-c", o.Shell)), true
		if words := strings.Fields(*o.Shell); len(words) > 0 && jobstore.CheckID(words[0]) == nil {
			p.Naming.Name = words[0]
		}
	case o.Script != nil:
		p.planScript(call, o, operands)
	case len(operands) > 0:
		p.Spec.Command = operands
	case len(o.WaitFor) > 0 && p.Spec.ResumeToken == "":
		p.conflict(true, "needs a command", usage{"--lock", o.Lock != nil}, usage{"--background", o.Background},
			usage{"--on-timeout detach", p.Spec.Mode == engine.Detached})
		return
	case p.Spec.ResumeToken != "":
		p.reject("--resume: no command was given. Only a whole job token (job:ID:RUN) needs none; a command's own resume_token goes before that command")
	default:
		p.err = report.Invalid("no command was given").
			Suggest("Try `timebox 30s COMMAND ARG...`, or see `timebox --help`.")
	}
	if p.err == nil && p.cutShort == nil && p.Naming.Name == "" {
		p.Naming.Name = filepath.Base(p.Spec.Command[0])
	}
}

func (p *plan) planLimits(o *option.Run) {
	connect := setting{"--connect-timeout", o.ConnectTimeout}.orVariable("TIMEBOX_CONNECT_TIMEOUT")
	p.Spec.ConnectTimeout = p.duration(connect, 0)
	p.Spec.IdleTimeout = p.duration(setting{"--idle-timeout", o.IdleTimeout}, 0)
	p.Spec.StallTimeout = p.duration(setting{"--stall-timeout", o.StallTimeout}, 0)
	p.Spec.MaxMemory = p.memory(o.MaxMemory)

	var byScript, byPreset time.Duration
	if o.Script != nil {
		byScript = project.LimitForScript(cmp.Or(p.scriptName, *o.Script))
	}
	kind := p.choice("--preset", o.Preset)
	if o.Preset != nil && kind != "auto" {
		byPreset = project.PresetNamed(kind)
	} else if o.Preset != nil && len(p.Spec.Command) > 0 {
		byPreset = cmp.Or(byScript, project.LimitForCommand(p.Spec.Command))
	}
	given := setting{"--timeout", o.Timeout}
	p.limitGiven = o.Timeout != nil || byPreset > 0
	if !p.limitGiven {
		given = given.orVariable("TIMEBOX_TIMEOUT")
	}
	p.limit = p.duration(given, cmp.Or(byPreset, byScript, engine.DefaultTimeout))
	p.Spec.Timeout = p.limit
	anyGiven := p.limitGiven || o.StallTimeout != nil || o.IdleTimeout != nil || o.AttemptTimeout != nil
	p.Spec.EndsAtStandstill = !anyGiven && !p.Spec.Mode.IsJob() && p.Spec.Stacks != engine.StacksOff
}

func (p *plan) planJob(o *option.Run) {
	if o.ID != nil {
		p.err = cmp.Or(p.err, jobstore.CheckID(*o.ID))
		p.Naming.ID = *o.ID
	}
	if !p.Spec.Mode.IsJob() {
		return
	}
	p.Spec.Timeout = p.duration(setting{"--lifetime", o.Lifetime}, defaultLifetime)
	if o.Background && p.limitGiven &&
		(o.Lifetime == nil || p.Spec.Timeout == 0 || p.limit > 0 && p.limit < p.Spec.Timeout) {
		p.Spec.Timeout = p.limit
	}
	p.ready = jobclient.Readiness{
		Pattern: p.pattern("--ready-pattern", o.ReadyPattern),
		Port:    p.number("--ready-port", o.ReadyPort, 1, 65535, 0),
		Command: p.text("--ready-cmd", o.ReadyCmd),
	}
	if o.ReadyURL != nil {
		var err error
		p.Policy.ReadyURL = *o.ReadyURL
		p.ready.URL, err = reach.ParseURL(*o.ReadyURL)
		if err != nil {
			p.reject("--ready-url: %v", err)
		}
	}
	p.Spec.MayLaunch = p.ready.Wanted()
	p.ready.Start = o.Background && p.Policy.Waits()
	limit := p.duration(setting{"--ready-timeout", o.ReadyTimeout}, defaultReadyTimeout)
	if p.ready.Wanted() {
		p.Spec.ReadyTimeout = cmp.Or(limit, units.Longest)
	} else if o.Background {
		p.Policy.StartTimeout = limit
	}
}
