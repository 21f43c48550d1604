package ops

import (
	"cmp"
	"context"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/project"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/text"
)

// Detect lists the scripts of the project in dir.
func Detect(call *Call, dir string) Reply {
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
