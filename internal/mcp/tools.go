package mcp

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/timebox/timebox/internal/ops"
	"github.com/timebox/timebox/internal/report"
)

const instructions = `Every tool returns a JSON envelope: look at ok, then error, then data. ` +
	`After a limit, read error.diagnosis and error.suggestion before you retry. Wait for jobs with proc wait; do not poll.`

var (
	modes   = []string{"background", "foreground", "foreground-raw"}
	actions = []string{"list", "status", "output", "wait", "stop", "rm", "cleanup_port"}
)

func addTools(server *sdk.Server) error {
	return errors.Join(
		addTool[runInput](server, &sdk.Tool{
			Name: "run",
			Description: "Run a command, or a project script, under a limit. For work that ends (tests, builds, installs) use mode " +
				"foreground-raw with a timeout: a hang comes back with its cause and leaves nothing running. For a server use the default " +
				"mode, background, with ready_port or ready_pattern. No shell is involved: for pipes, run sh with args [\"-c\", TEXT].",
			Annotations: &sdk.ToolAnnotations{Title: "Run a command", DestructiveHint: new(true), OpenWorldHint: new(true)},
		}, enumeration{"mode", modes}),
		addTool[procInput](server, &sdk.Tool{
			Name: "proc",
			Description: "Manage jobs. wait blocks until a job ends or prints a line that matches pattern; use it instead of polling output. " +
				"status says what a quiet job is doing. output also reads the saved output of a foreground run. stop ends a job's whole " +
				"tree. cleanup_port ends whatever listens on a port, even a process that timebox did not start.",
			Annotations: &sdk.ToolAnnotations{Title: "Manage jobs", DestructiveHint: new(true), OpenWorldHint: new(false)},
		}, enumeration{"action", actions}, enumeration{"stream", []string{"combined", "stdout", "stderr"}}),
		addTool[detectInput](server, &sdk.Tool{
			Name: "detect",
			Description: "List a project's scripts, from package.json, go.mod, Cargo.toml, pyproject.toml, a Makefile or a justfile. " +
				"It only reads files. Pass a name to run as script_name.",
			Annotations: &sdk.ToolAnnotations{Title: "List project scripts", ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: new(false)},
		}),
	)
}

func invalid(format string, args ...any) ops.Reply {
	return ops.Reply{Report: report.Failure(report.Invalid(format, args...))}
}

// shaping holds the arguments that run and proc share.
type shaping struct {
	Grep              *string `json:"grep,omitempty" jsonschema:"Keep only the lines that match this RE2 pattern."`
	GrepV             bool    `json:"grep_v,omitempty" jsonschema:"Invert grep."`
	Head              *int    `json:"head,omitempty" jsonschema:"Keep the first N lines."`
	Tail              *int    `json:"tail,omitempty" jsonschema:"Keep the last N lines."`
	MaxOutput         *string `json:"max_output,omitempty" jsonschema:"Bound on the result, such as 16k."`
	HeartbeatInterval *string `json:"heartbeat_interval,omitempty" jsonschema:"Time between progress notifications."`
}

func (s shaping) envelopeOptions() ops.EnvelopeOptions {
	return ops.EnvelopeOptions{MaxOutput: s.MaxOutput}
}

func (s shaping) filter() ops.FilterOptions {
	return ops.FilterOptions{Grep: s.Grep, InvertMatch: s.GrepV, Head: s.Head, Tail: s.Tail}
}

type runInput struct {
	ScriptName     *string  `json:"script_name,omitempty" jsonschema:"A script that detect lists, in place of command."`
	Command        *string  `json:"command,omitempty" jsonschema:"The program, without its arguments."`
	Args           []string `json:"args,omitempty" jsonschema:"The arguments of the program or script."`
	Raw            bool     `json:"raw,omitempty" jsonschema:"Accepted and ignored: command is always run as it is."`
	Mode           string   `json:"mode,omitempty" jsonschema:"background (the default) starts a job. foreground waits and leaves the output to proc output. foreground-raw waits and returns it."`
	ID             *string  `json:"id,omitempty" jsonschema:"The id for proc."`
	Path           *string  `json:"path,omitempty" jsonschema:"The folder to run in."`
	Timeout        *string  `json:"timeout,omitempty" jsonschema:"The overall limit, such as 30s or 5m; 110s in the foreground. Keep it below your own limit for a call."`
	Preset         *string  `json:"preset,omitempty" jsonschema:"A limit by kind of work: auto, typecheck, migrate, test, build or e2e."`
	ConnectTimeout *string  `json:"connect_timeout,omitempty" jsonschema:"End a command that is stuck connecting for this long."`
	IdleTimeout    *string  `json:"idle_timeout,omitempty" jsonschema:"End a command that prints nothing for this long."`
	StallTimeout   *string  `json:"stall_timeout,omitempty" jsonschema:"End a command that shows no sign of work for this long."`
	KillAfter      *string  `json:"kill_after,omitempty" jsonschema:"The grace between TERM and KILL."`
	OnTimeout      *string  `json:"on_timeout,omitempty" jsonschema:"In the foreground: kill (the default), or detach to go on as a job that proc can wait for."`
	Lifetime       *string  `json:"lifetime,omitempty" jsonschema:"End a job after this long; 8h."`
	ReadyPattern   *string  `json:"ready_pattern,omitempty" jsonschema:"Return once a line of the job's output matches."`
	ReadyPort      *int     `json:"ready_port,omitempty" jsonschema:"Return once the job listens on this TCP port."`
	ReadyCmd       *string  `json:"ready_cmd,omitempty" jsonschema:"Return once this shell text succeeds."`
	ReadyTimeout   *string  `json:"ready_timeout,omitempty" jsonschema:"Stop a job that is not ready by then; 30s."`
	NonInteractive bool     `json:"non_interactive,omitempty" jsonschema:"Set the variables that turn off prompts, pagers, editors and watch modes."`
	PTY            bool     `json:"pty,omitempty" jsonschema:"Give the command a terminal for stdout, so that it flushes each line."`
	shaping
}

func (in runInput) execute(call *ops.Call) ops.Reply {
	mode, operands := cmp.Or(in.Mode, modes[0]), in.Args
	switch {
	case !slices.Contains(modes, mode):
		return invalid("mode: %q is not one of %s", mode, strings.Join(modes, ", "))
	case (in.Command == nil) == (in.ScriptName == nil):
		return invalid("give either command or script_name")
	case in.Command != nil:
		operands = append([]string{*in.Command}, in.Args...)
	}
	reply := ops.Run(call, &ops.RunOptions{
		WaitingOptions: ops.WaitingOptions{Timeout: in.Timeout, HeartbeatInterval: in.HeartbeatInterval}, FilterOptions: in.filter(),
		Script: in.ScriptName, Dir: in.Path, ID: in.ID, Background: mode == "background", WithholdOutput: mode == "foreground",
		Preset: in.Preset, ConnectTimeout: in.ConnectTimeout, IdleTimeout: in.IdleTimeout, StallTimeout: in.StallTimeout,
		KillAfter: in.KillAfter, OnTimeout: in.OnTimeout, Lifetime: in.Lifetime, NonInteractive: in.NonInteractive, PTY: in.PTY,
		ReadyPattern: in.ReadyPattern, ReadyPort: in.ReadyPort, ReadyCmd: in.ReadyCmd, ReadyTimeout: in.ReadyTimeout,
	}, operands)
	if mode == "foreground" {
		reply.Report.Stdout, reply.Report.Stderr = nil, nil // For a detached run, whose report is made here.
	}
	return reply
}

type procInput struct {
	Action    string  `json:"action" jsonschema:"What to do."`
	ProcessID string  `json:"process_id,omitempty" jsonschema:"The id that run returned; for all actions but list and cleanup_port."`
	Stream    *string `json:"stream,omitempty" jsonschema:"For output."`
	New       bool    `json:"new,omitempty" jsonschema:"For output: only what came since the last read with new."`
	Pattern   *string `json:"pattern,omitempty" jsonschema:"For wait: return as soon as a line has matched."`
	Timeout   *string `json:"timeout,omitempty" jsonschema:"For wait: how long, such as 60s. The job lives on afterwards."`
	Force     bool    `json:"force,omitempty" jsonschema:"For stop: send KILL at once."`
	Port      *int    `json:"port,omitempty" jsonschema:"For cleanup_port."`
	DryRun    bool    `json:"dry_run,omitempty" jsonschema:"For cleanup_port: only list the listeners."`
	All       bool    `json:"all,omitempty" jsonschema:"For list: include saved foreground runs."`
	shaping
}

func (in procInput) execute(call *ops.Call) ops.Reply {
	switch {
	case !slices.Contains(actions, in.Action):
		return invalid("action: %q is not one of %s", in.Action, strings.Join(actions, ", "))
	case in.Action == "list":
		return ops.List(call, &ops.ListOptions{All: in.All})
	case in.Action == "cleanup_port" && in.Port == nil:
		return invalid("cleanup_port needs port")
	case in.Action == "cleanup_port":
		return ops.CleanupPort(call, &ops.CleanupOptions{DryRun: in.DryRun}, strconv.Itoa(*in.Port))
	case in.ProcessID == "":
		return invalid("%s needs process_id", in.Action)
	case in.Action == "status":
		return ops.Status(call, in.ProcessID)
	case in.Action == "output":
		return ops.Output(call, &ops.OutputOptions{Stream: in.Stream, New: in.New, FilterOptions: in.filter()}, in.ProcessID)
	case in.Action == "wait":
		waiting := ops.WaitingOptions{Timeout: in.Timeout, HeartbeatInterval: in.HeartbeatInterval}
		return ops.Wait(call, &ops.WaitOptions{Pattern: in.Pattern, WaitingOptions: waiting, FilterOptions: in.filter()}, in.ProcessID)
	case in.Action == "stop":
		return ops.Stop(call, &ops.StopOptions{Force: in.Force}, in.ProcessID)
	}
	return ops.Remove(call, in.ProcessID)
}

type detectInput struct {
	Path string `json:"path,omitempty" jsonschema:"The project's folder."`
}

func (detectInput) envelopeOptions() ops.EnvelopeOptions { return ops.EnvelopeOptions{} }

func (in detectInput) execute(call *ops.Call) ops.Reply { return ops.Detect(call, in.Path) }
