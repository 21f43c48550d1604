package mcp

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/timebox/timebox/internal/ops"
	"github.com/timebox/timebox/internal/option"
	"github.com/timebox/timebox/internal/report"
)

const instructions = `Every tool returns a JSON envelope: look at ok, then error, then data. ` +
	`After a limit, read error.diagnosis and error.suggestion before you retry. Wait for jobs with proc wait; do not poll.`

// tool is one of the server's tools. Its arguments are the verbs' options, and those below, which stand
// for the command line's verbs and operands.
type tool struct {
	sdk.Tool
	parameters []parameter
	required   []string
	execute    func(call *ops.Call, given arguments) ops.Reply
}

var modes = []string{"background", "foreground", "foreground-raw"}

type runOperands struct {
	Command *string           `help:"The program alone."`
	Args    []string          `help:"Its arguments."`
	Env     map[string]string `help:"Added variables."`
	Mode    string            `help:"Default background. foreground saves the output; foreground-raw returns it."`
	Raw     bool              `help:"Ignored."`
}

type procOperands struct {
	Action    string `help:"What to do."`
	ProcessID string `help:"The id from run."`
	Port      *int   `help:"For cleanup_port."`
}

type detectOperands struct {
	Path string `help:"The project's folder."`
	option.Envelope
}

func tools() []tool {
	return []tool{
		{
			Tool: sdk.Tool{
				Name: "run",
				Description: "Run one of command, shell and script_name under a limit. For tests, builds and installs use mode foreground-raw: " +
					"a hang comes back with its cause. For a server use the default mode, with ready_port or ready_pattern.",
				Annotations: &sdk.ToolAnnotations{
					Title: "Run a command", DestructiveHint: new(true), OpenWorldHint: new(true),
				},
			},
			parameters: slices.Concat(withValues(parametersOf(reflect.TypeFor[runOperands]()), "mode", modes),
				parametersOf(reflect.TypeFor[option.Run]())),
			execute: executeRun,
		},
		{
			Tool: sdk.Tool{
				Name: "proc",
				Description: "Manage jobs. Use wait, and do not poll. status says what a quiet job is doing. output also reads a gap in a run's " +
					"output. cleanup_port ends any listener on a port.",
				Annotations: &sdk.ToolAnnotations{
					Title: "Manage jobs", DestructiveHint: new(true), OpenWorldHint: new(false),
				},
			},
			parameters: procParameters(), required: []string{"action"}, execute: executeProc,
		},
		{
			Tool: sdk.Tool{
				Name:        "detect",
				Description: "List a project's scripts for run's script_name. It only reads files.",
				Annotations: &sdk.ToolAnnotations{
					Title: "List project scripts", ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: new(false),
				},
			},
			parameters: parametersOf(reflect.TypeFor[detectOperands]()),
			execute: func(call *ops.Call, given arguments) ops.Reply {
				return ops.Detect(call, nil, bind[detectOperands](given).Path)
			},
		},
	}
}

func executeRun(call *ops.Call, given arguments) ops.Reply {
	in, o := bind[runOperands](given), bind[option.Run](given)
	mode, operands := cmp.Or(in.Mode, "background"), in.Args
	ways := len(slices.DeleteFunc([]*string{in.Command, o.Shell, o.Script}, func(way *string) bool {
		return way == nil
	}))
	onlyWaits := ways == 0 && len(o.WaitFor) > 0
	switch {
	case !slices.Contains(modes, mode):
		return call.Failed(report.Invalid("mode: %q is not one of %s", mode, strings.Join(modes, ", ")))
	case ways > 1 || ways == 0 && !onlyWaits:
		return call.Failed(report.Invalid("give one of command, shell and script_name"))
	case o.Script == nil && in.Command == nil && len(in.Args) > 0:
		return call.Failed(report.Invalid("args needs command or script_name"))
	case in.Command != nil:
		operands = append([]string{*in.Command}, in.Args...)
	}
	for _, name := range slices.Sorted(maps.Keys(in.Env)) {
		if name == "" || strings.Contains(name, "=") || strings.Contains(name+in.Env[name], "\x00") {
			return call.Failed(report.Invalid("env: %q cannot be set: a name is not empty and has no =, and neither it nor its value has a NUL", name))
		}
		o.Env = append(o.Env, name+"="+in.Env[name])
	}
	o.Background, o.WithholdOutput = mode == "background" && !onlyWaits, mode == "foreground"
	return ops.Run(call, o, operands)
}

// action is one of the proc tool's.
type action struct {
	name       string
	parameters []parameter
	execute    func(call *ops.Call, given arguments, operand string) ops.Reply
}

func newAction[Options any](name string, verb func(*ops.Call, *Options, string) ops.Reply) action {
	perform := func(call *ops.Call, given arguments, operand string) ops.Reply {
		return verb(call, bind[Options](given), operand)
	}
	return action{name, parametersOf(reflect.TypeFor[Options]()), perform}
}

var actions = sync.OnceValue(func() []action {
	return []action{
		newAction("list", ops.List), newAction("status", ops.Status),
		newAction("output", ops.Output), newAction("wait", ops.Wait),
		newAction("stop", ops.Stop), newAction("rm", ops.Remove), newAction("cleanup_port", ops.CleanupPort),
	}
})

func actionNames() (names []string) {
	for _, a := range actions() {
		names = append(names, a.name)
	}
	return names
}

// procParameters has those of every action, each once.
func procParameters() []parameter {
	all := withValues(parametersOf(reflect.TypeFor[procOperands]()), "action", actionNames())
	for _, a := range actions() {
		for _, p := range a.parameters {
			i := slices.IndexFunc(all, func(other parameter) bool { return other.Argument == p.Argument })
			if i < 0 {
				i, all = len(all), append(all, p)
			}
			all[i].actions = append(all[i].actions, a.name)
			if len(all[i].actions) == len(actions()) {
				all[i].actions = nil
			}
		}
	}
	return all
}

func executeProc(call *ops.Call, given arguments) ops.Reply {
	in := bind[procOperands](given)
	i, operand := slices.Index(actionNames(), in.Action), in.ProcessID
	switch {
	case i < 0:
		return call.Failed(report.Invalid("action: %q is not one of %s", in.Action, strings.Join(actionNames(), ", ")))
	case in.Action == "cleanup_port" && in.Port == nil:
		return call.Failed(report.Invalid("cleanup_port needs port"))
	case in.Action == "cleanup_port":
		operand = strconv.Itoa(*in.Port)
	case in.Action != "list" && operand == "":
		return call.Failed(report.Invalid("%s needs process_id", in.Action))
	}
	return actions()[i].execute(call, given, operand)
}
