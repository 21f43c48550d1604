package ops

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/capture"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/project"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/signals"
	"github.com/timebox/timebox/internal/spawn"
	"github.com/timebox/timebox/internal/supervisor"
	"github.com/timebox/timebox/internal/text"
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
	background, detach bool
	// limit is how long the call may take. For a job, the spec's timeout is its lifetime instead.
	limit time.Duration
	// limitGiven means that the limit comes from the command line rather than from a default.
	limitGiven bool
	ready      readiness
}

// readiness is what must hold before a job counts as started.
type readiness struct {
	pattern *capture.Matcher
	port    int
	command string
}

func (r readiness) wanted() bool { return r != readiness{} }

func makePlan(call *Call, o *RunOptions, operands []string) *plan {
	p := &plan{background: o.Background}
	p.Began, p.Delivery, p.Relay = call.Began, call.Delivery, call.Console == nil
	p.detach = p.choice("--on-timeout", o.OnTimeout, "kill", "detach") == "detach"
	p.Spec = engine.Spec{
		Dir: p.text("--dir", o.Dir), ResumeToken: p.text("--resume", o.Resume), Stable: o.Stable,
		PTY: o.PTY, NonInteractive: o.NonInteractive, Job: p.background || p.detach,
	}
	p.checkCombinations(o)
	p.planEnding(o)
	p.planOutput(o)
	if p.err == nil {
		p.planCommand(o, operands)
	}
	p.planLimits(o)
	p.planJob(o)
	p.Warnings = p.warnings
	return p
}

func (p *plan) resumesJob() bool {
	_, _, ok := jobstore.ParseToken(p.Spec.ResumeToken)
	return ok
}

func (p *plan) checkCombinations(o *RunOptions) {
	isJob := p.background || p.detach
	p.conflict(isJob || p.resumesJob(), "cannot be used with a job, whose output goes to its record",
		usage{"--passthrough", o.Passthrough}, usage{"--no-save", o.NoSave && isJob})
	p.conflict(o.Passthrough, "cannot be used with --passthrough, which leaves the output as it is",
		usage{"--grep", o.Grep != nil}, usage{"--head", o.Head != nil}, usage{"--tail", o.Tail != nil}, usage{"--select", o.Select != nil})
	p.conflict(p.background, "cannot be used with --background, which returns at once",
		usage{"--on-timeout detach", p.detach}, usage{"a job's --resume token", p.resumesJob()})
	p.conflict(!p.background, "needs --background",
		usage{"--ready-pattern", o.ReadyPattern != nil}, usage{"--ready-port", o.ReadyPort != nil},
		usage{"--ready-cmd", o.ReadyCmd != nil}, usage{"--ready-timeout", o.ReadyTimeout != nil})
	p.conflict(!isJob && !p.resumesJob(), "needs --background or --on-timeout detach",
		usage{"--id", o.ID != nil && !p.Relay}, usage{"--lifetime", o.Lifetime != nil})
	p.conflict(o.Shell != nil, "cannot be used with -c", usage{"--script", o.Script != nil})
}

func (p *plan) planEnding(o *RunOptions) {
	if o.Signal != nil {
		var ok bool
		if p.Spec.Signal, ok = signals.Parse(*o.Signal); !ok || p.Spec.Signal == 0 {
			p.reject("--signal: %q is not a signal; use a name such as TERM or a number such as 15", *o.Signal)
		}
	}
	if p.Spec.KillAfter = p.duration(setting{"--kill-after", o.KillAfter}, 0); o.KillAfter != nil && p.Spec.KillAfter == 0 {
		p.Spec.KillAfter = engine.Never
	}
	p.Spec.KillLeftovers = p.choice("--leftovers", o.Leftovers, "keep", "kill") == "kill"
	p.Spec.TimeoutExitCode = p.number("--timeout-exit-code", o.TimeoutExitCode, 1, 255, 0)
	p.Spec.PreserveStatus, p.Verbose = o.PreserveStatus, o.Verbose
}

func (p *plan) planOutput(o *RunOptions) {
	p.Spec.Filter, p.Spec.Select = p.filter(o.FilterOptions), p.text("--select", o.Select)
	p.Spec.Merge, p.Spec.Room = o.Merge, p.Delivery.Room()
	if p.pattern("--step-pattern", o.StepPattern) != nil {
		p.Spec.StepPattern = p.text("--step-pattern", o.StepPattern)
	}
	p.Pulse, p.Live = p.pulse(o.WaitingOptions, o.Stable), o.Live && !o.Passthrough
	p.Pulse.AfterSilence = p.Pulse.AfterSilence || o.Passthrough
	switch {
	case o.NoSave || o.Stable || o.Passthrough:
		p.Keep = supervisor.KeepNothing
	case o.WithholdOutput:
		p.Keep = supervisor.KeepInstead
	}
}

func shellCommand(text string) []string {
	if (spawn.Command{Env: os.Environ()}).Find("bash") != "" {
		return []string{"bash", "-c", text}
	}
	return []string{"/bin/sh", "-c", text}
}

func (p *plan) planCommand(o *RunOptions, operands []string) {
	if p.err = engine.CheckDir(p.Spec.Dir); p.err != nil || p.resumesJob() {
		return
	}
	switch {
	case o.Shell != nil && len(operands) > 0:
		p.reject("-c takes the whole command as one argument, but more follow; put it in quotes")
	case o.Shell != nil:
		p.Spec.Command = shellCommand(p.text("-c", o.Shell))
		if words := strings.Fields(*o.Shell); len(words) > 0 && jobstore.CheckID(words[0]) == nil {
			p.Naming.Name = words[0]
		}
	case o.Script != nil:
		var script project.Script
		script, p.err = findScript(p.Spec.Dir, *o.Script)
		p.Spec.Command, p.Naming = script.Command(operands), jobstore.Naming{Name: script.Name, Bare: p.Spec.Job}
	case len(operands) > 0:
		p.Spec.Command = operands
	case p.Spec.ResumeToken != "":
		p.reject("--resume: no command was given. Only a whole job token (job:ID:RUN) needs none; a command's own resume_token goes before that command")
	default:
		p.err = report.Invalid("no command was given").Suggest("Try `timebox 30s COMMAND ARG...`, or see `timebox --help`.")
	}
	if p.err == nil && p.Naming.Name == "" {
		p.Naming.Name = filepath.Base(p.Spec.Command[0])
	}
}

func findScript(dir, name string) (project.Script, error) {
	scripts, err := project.Detect(dir)
	// A broken file matters only if no earlier one has the script.
	if script, ok := project.Find(scripts, name); ok {
		return script, nil
	} else if err != nil {
		return script, err
	}
	if len(scripts) == 0 {
		return project.Script{}, report.Problemf(envelope.ScriptNotFound, "there is no script %q: no project file in this folder defines any", name).
			Suggest("Use -C to name the project's folder.")
	}
	names := make([]string, len(scripts))
	for i, script := range scripts {
		names[i] = script.Name
	}
	return project.Script{}, report.Problemf(envelope.ScriptNotFound, "there is no script %q; the known ones are %s", name, text.List(names, 60))
}

func (p *plan) planLimits(o *RunOptions) {
	p.Spec.ConnectTimeout = p.duration(setting{"--connect-timeout", o.ConnectTimeout}.orVariable("TIMEBOX_CONNECT_TIMEOUT"), 0)
	p.Spec.IdleTimeout = p.duration(setting{"--idle-timeout", o.IdleTimeout}, 0)
	p.Spec.StallTimeout = p.duration(setting{"--stall-timeout", o.StallTimeout}, 0)

	var byScript, byPreset time.Duration
	if o.Script != nil {
		byScript = project.LimitForScript(*o.Script)
	}
	if kind := p.choice("--preset", o.Preset, "auto", "typecheck", "migrate", "test", "build", "e2e"); kind != "auto" {
		byPreset = project.PresetNamed(kind)
	} else if o.Preset != nil && len(p.Spec.Command) > 0 {
		byPreset = cmp.Or(byScript, project.LimitForCommand(p.Spec.Command))
	}
	given := setting{"--timeout", o.Timeout}
	if p.limitGiven = o.Timeout != nil || byPreset > 0; !p.limitGiven {
		given = given.orVariable("TIMEBOX_TIMEOUT")
	}
	p.limit = p.duration(given, cmp.Or(byPreset, byScript, engine.DefaultTimeout))
	p.Spec.Timeout = p.limit
}

func (p *plan) planJob(o *RunOptions) {
	if o.ID != nil {
		p.err = cmp.Or(p.err, jobstore.CheckID(*o.ID))
		p.Naming.ID = *o.ID
	}
	if !p.Spec.Job {
		return
	}
	p.Spec.Timeout = p.duration(setting{"--lifetime", o.Lifetime}, defaultLifetime)
	if p.background && p.limitGiven && (o.Lifetime == nil || p.Spec.Timeout == 0 || p.limit > 0 && p.limit < p.Spec.Timeout) {
		p.Spec.Timeout = p.limit
	}
	p.ready = readiness{
		pattern: p.pattern("--ready-pattern", o.ReadyPattern),
		port:    p.number("--ready-port", o.ReadyPort, 1, 65535, 0),
		command: p.text("--ready-cmd", o.ReadyCmd),
	}
	if limit := p.duration(setting{"--ready-timeout", o.ReadyTimeout}, defaultReadyTimeout); p.ready.wanted() {
		p.Spec.ReadyTimeout = cmp.Or(limit, units.Longest)
	}
}
