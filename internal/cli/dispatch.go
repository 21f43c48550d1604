package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/exitcodes"
	"github.com/timebox/timebox/internal/mcp"
	"github.com/timebox/timebox/internal/ops"
	"github.com/timebox/timebox/internal/option"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys/proc"
	"github.com/timebox/timebox/internal/version"
)

func dispatch(call *ops.Call, args []string) int {
	v, rest, err := findVerb(args)
	if err != nil && (slices.Contains(args, "--help") || slices.Contains(args, "-h")) {
		return printText(verbsHelp("proc"))
	} else if err != nil {
		_ = call.Prepare(option.Envelope{}) // The variables still say how to refuse.
		return refuse(call, err)
	}
	c := v.newCommand()
	line, err := parse(c, rest)
	switch {
	case line.help && v.name == "run":
		return printText(shortHelp())
	case line.help:
		return printText(verbsHelp(v.name))
	case line.version:
		return printText("timebox " + version.String() + "\n")
	}
	if c.flags != nil {
		err = cmp.Or(err, call.Prepare(c.flags.EnvelopeOptions()))
	}
	if run, ok := c.flags.(*option.Run); ok && run.Passthrough {
		call.Delivery.Passthrough, call.Delivery.Indent = true, false
	}
	err = cmp.Or(err, v.checkOperands(line.operands))
	if err != nil {
		return refuse(call, err)
	}
	return c.execute(call, line)
}

func refuse(call *ops.Call, err error) int { return deliver(call, call.Failed(err)) }

func runCommand() command {
	o := &option.Run{}
	return command{o, func(call *ops.Call, line commandLine) int {
		if len(line.operands) > 0 && !line.afterDashes && o.Script == nil && isMisplacedVerb(line.operands[0]) {
			word := line.operands[0]
			return refuse(call, report.Problemf(envelope.CommandNotFound, "command %q was not found", word).
				Suggest(fmt.Sprintf("%s is a verb only as the very first argument: write `timebox %s ...` with the flags after it.",
					word, word)))
		}
		return deliver(call, ops.Run(call, o, line.operands))
	}}
}

func isMisplacedVerb(word string) bool {
	return slices.Contains(firstWords(), word) && proc.Command{Env: os.Environ()}.Find(word) == ""
}

func mcpCommand() command {
	o := &option.Serve{}
	return command{o, func(call *ops.Call, _ commandLine) int { return serveMCP(call, o) }}
}

func serveMCP(call *ops.Call, o *option.Serve) int {
	limit, err := ops.CallLimit(call, o)
	if err != nil {
		return refuse(call, err)
	}
	sig, err := mcp.Serve(call.Signals, limit)
	if err != nil {
		fmt.Fprintln(os.Stderr, "timebox mcp:", err)
		return exitcodes.Failure
	}
	if sig != 0 {
		proc.Die(sig)
	}
	return exitcodes.OK
}
