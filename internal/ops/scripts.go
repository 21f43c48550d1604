package ops

import (
	"cmp"
	"context"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/option"
	"github.com/timebox/timebox/internal/project"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/text"
	"github.com/timebox/timebox/internal/units"
)

// Detect lists the scripts of the project in dir.
func Detect(call *Call, _ *option.Envelope, dir string) Reply {
	return call.interruptible(func(context.Context) (report.Report, error) {
		found, err := project.Detect(dir)
		scripts := make([]envelope.Script, len(found))
		for i, script := range found {
			scripts[i] = envelope.Script{
				Name: script.Name, Command: text.ShellJoin(script.Command(nil)), Source: script.Source,
				TimeoutMS: cmp.Or(project.LimitForScript(script.Name), engine.DefaultTimeout).Milliseconds(),
			}
		}
		return report.Success(&envelope.Data{Scripts: scripts}), err
	})
}

// planScript reads the project's files under the call's limit, since they may be large or on a slow disk.
func (p *plan) planScript(call *Call, o *option.Run, args []string) {
	type lookup struct {
		script project.Script
		err    error
	}
	found, dir := make(chan lookup, 1), p.Spec.Dir
	go func() {
		script, err := findScript(dir, *o.Script)
		found <- lookup{script, err}
	}()
	// Only the script's command could still change the limit.
	provisional := *p
	provisional.planLimits(o)
	var expired <-chan time.Time
	if provisional.limit > 0 {
		expired = time.After(time.Until(p.Began.Add(provisional.limit)))
	}
	select {
	case l := <-found:
		p.Spec.Command, p.Naming, p.err = l.script.Command(args), jobstore.Naming{Name: l.script.Name, Bare: p.Spec.Job}, l.err
	case sig := <-call.Signals:
		p.cutShort = new(cancelled(sig, "nothing was started"))
	case <-expired:
		p.cutShort = new(call.Failed(report.Problemf(envelope.Timeout,
			"timed out after %s while reading the project's files; nothing was started", units.Format(provisional.limit))))
		meta := &p.cutShort.Report.Envelope.Meta
		meta.TimeoutMS, meta.ExitCode = units.Milliseconds(provisional.limit), cmp.Or(p.Spec.TimeoutExitCode, meta.ExitCode)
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
