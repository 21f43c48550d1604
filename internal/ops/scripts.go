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
		found, err := project.Read(dir)
		scripts := make([]envelope.Script, len(found.Scripts))
		for i, script := range found.Scripts {
			scripts[i] = envelope.Script{
				Name: script.Name, Command: text.ShellJoin(script.Command(nil)), Source: script.Source,
				TimeoutMS: cmp.Or(project.LimitForScript(script.OwnName()), engine.DefaultTimeout).Milliseconds(),
			}
		}
		r := report.Success(&envelope.Data{Scripts: scripts})
		if len(found.Unread) > 0 {
			r.Warn(envelope.WarnTasksNotRead, describeUnread(found.Unread), nil)
		}
		return r, err
	})
}

func describeUnread(places []string) string {
	short := make([]string, len(places))
	for i, place := range places {
		short[i] = text.ClipName(place, 120)
	}
	return "more tasks may be in what timebox does not read: " + text.List(short, 10)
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
		p.scriptName = l.script.OwnName()
		p.Spec.Command, p.err = l.script.Command(args), l.err
		p.Naming = jobstore.Naming{Name: l.script.Name, Bare: p.Spec.Mode.IsJob()}
	case sig := <-call.Signals:
		p.cutShort = new(cancelled(sig, "nothing was started"))
	case <-expired:
		p.cutShort = new(call.Failed(report.Problemf(envelope.Timeout,
			"timed out after %s while reading the project's files; nothing was started",
			units.Format(provisional.limit))))
		meta := &p.cutShort.Report.Envelope.Meta
		meta.TimeoutMS = units.Milliseconds(provisional.limit)
		meta.ExitCode = cmp.Or(p.Spec.TimeoutExitCode, meta.ExitCode)
	}
}

func findScript(dir, name string) (project.Script, error) {
	found, err := project.Read(dir)
	// A broken file matters only if no earlier one has the script.
	script, ok := project.Find(found.Scripts, name)
	if ok {
		return script, nil
	} else if err != nil {
		return script, err
	}
	return script, scriptNotFound(name, found)
}

func scriptNotFound(name string, found project.Project) *report.Problem {
	problem := report.Problemf(envelope.ScriptNotFound, "there is no script %q", name)
	names := make([]string, len(found.Scripts))
	for i, script := range found.Scripts {
		names[i] = script.Name
	}
	if len(names) > 0 {
		problem.Message += "; the known ones are " + text.List(names, 60)
	}
	if len(found.Unread) > 0 {
		problem.Message += "; " + describeUnread(found.Unread)
		return problem.Suggest("If the task is there, give its whole command in place of a script's name.")
	} else if len(names) == 0 {
		problem.Message += ": no project file in this folder defines any"
		return problem.Suggest("Use -C to name the project's folder.")
	}
	return problem
}
