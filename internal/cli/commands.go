package cli

import (
	"fmt"
	"os"
	"slices"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/exitcodes"
	"github.com/timebox/timebox/internal/console"
	"github.com/timebox/timebox/internal/fds"
	"github.com/timebox/timebox/internal/mcp"
	"github.com/timebox/timebox/internal/ops"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/role"
	"github.com/timebox/timebox/internal/spawn"
	"github.com/timebox/timebox/internal/supervisor"
	"github.com/timebox/timebox/internal/version"
)

// deliverer is a command that takes the envelope flags.
type deliverer interface {
	Delivery() (console.Delivery, error)
}

func dispatch(call *ops.Call, args []string) ops.Reply {
	v, rest, err := findVerb(args)
	if err != nil && (slices.Contains(args, "--help") || slices.Contains(args, "-h")) {
		return printed(verbsHelp("proc"))
	} else if err != nil {
		return ops.Reply{Report: report.Failure(err)}
	}
	c := v.newCommand()
	line, err := parse(v, c, rest)
	switch {
	case line.help && v.name == "run":
		return printed(shortHelp())
	case line.help:
		return printed(verbsHelp(v.name))
	case line.version:
		return printed("timebox " + version.String() + "\n")
	}
	if d, ok := c.(deliverer); ok {
		delivery, deliveryErr := d.Delivery()
		if delivery.Indent = call.Delivery.Indent; err == nil {
			err = deliveryErr
		}
		call.Delivery = delivery
	}
	if run, ok := c.(*runCommand); ok {
		run.afterDashes = line.afterDashes
		call.Delivery.Passthrough = run.Passthrough
		call.Delivery.Indent = call.Delivery.Indent && !run.Passthrough
	}
	if err == nil {
		err = v.checkOperands(line.operands)
	}
	if err != nil {
		return ops.Reply{Report: report.Failure(err)}
	}
	return c.execute(call, line.operands)
}

// printed is the reply of a verb that prints text instead of an envelope.
func printed(text string) ops.Reply {
	if _, err := fds.Writer(1).Write([]byte(text)); err != nil {
		return exited(exitcodes.Failure)
	}
	return exited(exitcodes.OK)
}

func exited(code int) ops.Reply {
	return ops.Reply{Delivered: true, Outcome: supervisor.Outcome{ExitCode: code}}
}

type runCommand struct {
	ops.RunOptions
	afterDashes bool `kong:"-"`
}

func (c *runCommand) execute(call *ops.Call, operands []string) ops.Reply {
	if len(operands) > 0 && !c.afterDashes && c.Script == nil && slices.Contains(role.Verbs(), operands[0]) {
		lookup := spawn.Command{Env: os.Environ()}
		if word := operands[0]; lookup.Find(word) == "" {
			problem := report.Problemf(envelope.CommandNotFound, "command %q was not found", word).
				Suggest(fmt.Sprintf("%s is a verb only as the very first argument: write `timebox %s ...` with the flags after it.", word, word))
			return ops.Reply{Report: report.Failure(problem)}
		}
	}
	return ops.Run(call, &c.RunOptions, operands)
}

type listCommand struct{ ops.ListOptions }

func (c *listCommand) execute(call *ops.Call, _ []string) ops.Reply {
	return ops.List(call, &c.ListOptions)
}

type statusCommand struct{ ops.EnvelopeOptions }

func (*statusCommand) execute(call *ops.Call, operands []string) ops.Reply {
	return ops.Status(call, operands[0])
}

type outputCommand struct{ ops.OutputOptions }

func (c *outputCommand) execute(call *ops.Call, operands []string) ops.Reply {
	return ops.Output(call, &c.OutputOptions, operands[0])
}

type waitCommand struct{ ops.WaitOptions }

func (c *waitCommand) execute(call *ops.Call, operands []string) ops.Reply {
	return ops.Wait(call, &c.WaitOptions, operands[0])
}

type stopCommand struct{ ops.StopOptions }

func (c *stopCommand) execute(call *ops.Call, operands []string) ops.Reply {
	return ops.Stop(call, &c.StopOptions, operands[0])
}

type removeCommand struct{ ops.EnvelopeOptions }

func (*removeCommand) execute(call *ops.Call, operands []string) ops.Reply {
	return ops.Remove(call, operands[0])
}

type cleanupCommand struct{ ops.CleanupOptions }

func (c *cleanupCommand) execute(call *ops.Call, operands []string) ops.Reply {
	return ops.CleanupPort(call, &c.CleanupOptions, operands[0])
}

type detectCommand struct{ ops.EnvelopeOptions }

func (*detectCommand) execute(call *ops.Call, operands []string) ops.Reply {
	return ops.Detect(call, append(operands, "")[0])
}

type mcpCommand struct{}

func (*mcpCommand) execute(call *ops.Call, _ []string) ops.Reply {
	sig, err := mcp.Serve(call.Signals)
	if err != nil {
		fmt.Fprintln(os.Stderr, "timebox mcp:", err)
		return exited(exitcodes.Failure)
	}
	reply := exited(exitcodes.OK)
	reply.Signal = sig
	return reply
}
