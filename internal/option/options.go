// Package option defines every option once, and names options as each kind of caller knows them.
//
// A field of these structs is a flag, an MCP argument, a line of the help and the manual page, and a
// completion. Values stay text until package ops checks them, so that every way in gives the same errors.
//
// The tags, beside kong's own:
//
//	group     sorts flags in the help, and common puts one on the first screen
//	values    lists what it can be, and unset describes the default
//	variable  is the environment variable that gives a default
//	mcp       is its name over MCP, if not the flag's with underscores; "-" leaves it out
//	mcpsays   is what messages call an option that MCP offers in another form
//	mcphelp   replaces the help there, in a few words
//	go        is its field in run.Spec, if it has one
package option

// Envelope is taken by every verb that ends with an envelope.
type Envelope struct {
	MaxOutput    *string `group:"Envelope" placeholder:"SIZE" unset:"8000, or 24000 on success" variable:"TIMEBOX_MAX_OUTPUT" common:"" go:"MaxOutput" help:"Bound on the whole envelope, 1k to 64M." mcphelp:"Reply size, such as 64k."`
	Format       *string `group:"Envelope" placeholder:"FORM" unset:"json" values:"json,text" variable:"TIMEBOX_FORMAT" common:"" mcp:"-" help:"json, or text to read; both cut long output."`
	EnvelopeFile *string `group:"Envelope" placeholder:"PATH" mcp:"-" help:"Also write the envelope to this file, atomically."`
	Stable       bool    `group:"Envelope" mcp:"-" help:"For golden files: no times, pids, diagnosis of a hang, heartbeats or saved output."`
}

// EnvelopeOptions lets every struct that embeds an Envelope hand it over.
func (e Envelope) EnvelopeOptions() Envelope { return e }

// Filter picks lines of output.
type Filter struct {
	Grep        *string `group:"Output" placeholder:"RE" common:"" help:"Keep only the lines that match." mcphelp:"Keep lines that match (RE2)."`
	InvertMatch bool    `group:"Output" mcp:"grep_v" help:"Make --grep keep the lines that do not match." mcphelp:"Invert grep."`
	Context     *int    `group:"Output" placeholder:"N" help:"Also keep N lines around each that --grep keeps." mcphelp:"Lines around each match."`
	Head        *int    `group:"Output" placeholder:"N" help:"Keep the first N lines, after --grep." mcphelp:"First N lines."`
	Tail        *int    `group:"Output" placeholder:"N" help:"Keep the last N lines." mcphelp:"Last N lines."`
}

// Waiting shapes a call that takes time.
type Waiting struct {
	Timeout           *string `group:"Limits" short:"t" placeholder:"D" unset:"110s" variable:"TIMEBOX_TIMEOUT" common:"" go:"Timeout" help:"The overall limit; 0 is none." mcphelp:"Such as 5m; default 110s, and a dead test run ends early."`
	HeartbeatInterval *string `group:"Progress" placeholder:"D" unset:"10s, 30s, 70s, then each minute" variable:"TIMEBOX_HEARTBEAT_INTERVAL" go:"HeartbeatInterval" help:"Send heartbeats at a fixed rate of 50ms or more; 0 is off." mcphelp:"Time between progress notes."`
	Quiet             bool    `group:"Progress" short:"q" mcp:"-" help:"No heartbeats."`
	Live              bool    `group:"Progress" common:"" mcp:"-" help:"Also copy the output to stderr as it comes."`
	Select            *string `group:"Output" placeholder:"PATH" mcp:"-" help:"Read stdout as JSON and put this gjson path's value in data.json."`
}

// Run is the options of a run.
type Run struct {
	Waiting
	Preset          *string `group:"Limits" placeholder:"KIND" values:"auto,typecheck,migrate,test,build,e2e" help:"A limit by kind of work: typecheck or migrate 1m, test 2m, build 3m, e2e 5m, or auto." mcphelp:"A timeout by kind of work."`
	ConnectTimeout  *string `group:"Limits" placeholder:"D" unset:"off" variable:"TIMEBOX_CONNECT_TIMEOUT" common:"" go:"ConnectTimeout" help:"End a command that is stuck connecting." mcphelp:"Limit on connecting."`
	IdleTimeout     *string `group:"Limits" placeholder:"D" unset:"off" go:"IdleTimeout" help:"End a command that prints nothing for this long." mcphelp:"Limit on silence."`
	StallTimeout    *string `group:"Limits" placeholder:"D" unset:"off" common:"" go:"StallTimeout" help:"End a command that shows no sign of work." mcphelp:"Limit on doing no work."`
	MaxMemory       *string `group:"Limits" placeholder:"SIZE" unset:"off" go:"MaxMemory" help:"End a command whose processes together hold more memory than this, such as 2G." mcphelp:"Such as 2G."`
	Signal          *string `group:"Ending" short:"s" placeholder:"SIG" unset:"TERM, but INT for pytest and hook runners" values:"TERM,INT,HUP,QUIT,ABRT,KILL,USR1,USR2" go:"Signal" help:"The first signal." mcphelp:"First signal."`
	KillAfter       *string `group:"Ending" short:"k" placeholder:"D" unset:"a quarter of the limit, 0.5s to 5s" go:"KillAfter" help:"The grace before KILL; 0 never sends it." mcphelp:"Grace before KILL."`
	Leftovers       *string `group:"Ending" placeholder:"WHAT" unset:"keep" values:"keep,kill" mcp:"-" go:"KillLeftovers" help:"keep or kill the processes that outlive a command that ends by itself."`
	Stacks          *string `group:"Ending" placeholder:"HOW" unset:"safe" values:"off,safe,all" go:"Stacks" help:"Read stacks to name the line of a hang: off, safe, or all, which opens the inspector of a Node that cannot be read." mcphelp:"all may open Node's inspector."`
	TimeoutExitCode *int    `group:"Ending" placeholder:"N" unset:"124" mcp:"-" help:"The exit code when a limit fires, 1 to 255."`
	PreserveStatus  bool    `group:"Ending" short:"p" mcp:"-" help:"When a limit fires, exit with the command's status."`
	Foreground      bool    `group:"Ending" short:"f" mcp:"-" help:"Accepted as in timeout(1); changes nothing."`
	Verbose         bool    `group:"Progress" short:"v" mcp:"-" help:"Report each signal that is sent."`
	StepPattern     *string `group:"Progress" placeholder:"RE" mcp:"-" go:"StepPattern" help:"Each matching line is a completed step, named by the first group."`

	Shell          *string `group:"Command" short:"c" placeholder:"TEXT" common:"" help:"Run shell text, with bash or else sh (or cmd)." mcphelp:"Shell text, for bash."`
	Script         *string `group:"Command" placeholder:"NAME" mcp:"script_name" help:"Run a script of the project; see detect." mcphelp:"A script from detect."`
	Dir            *string `group:"Command" short:"C" placeholder:"DIR" mcp:"path" go:"Dir" help:"Run in this folder." mcphelp:"Working directory."`
	NonInteractive bool    `group:"Command" common:"" go:"NonInteractive" help:"No stdin, terminal, prompts, pagers or editors." mcphelp:"No prompts or pagers."`
	PTY            bool    `group:"Command" name:"pty" go:"PTY" help:"Give the command a terminal for stdout, so that it flushes each line." mcphelp:"Make stdout a terminal."`

	WaitFor        []string `group:"Waits and retries" placeholder:"TARGET" sep:"none" go:"WaitFor" help:"Start once this HOST:PORT accepts, or this URL answers with 2xx or 3xx. May be repeated, and needs no command." mcphelp:"HOST:PORTs or URLs to await first."`
	Lock           *string  `group:"Waits and retries" placeholder:"NAME" common:"" go:"Lock" help:"Take turns with your other calls that give this name." mcphelp:"One call at a time per name."`
	Retries        *int     `group:"Waits and retries" placeholder:"N" go:"Retries" help:"Run a command that fails up to N more times, within the overall limit." mcphelp:"More attempts after a failure."`
	RetryDelay     *string  `group:"Waits and retries" placeholder:"D" unset:"1s" go:"RetryDelay" help:"The first pause between attempts; it doubles up to 30s." mcphelp:"First pause; default 1s."`
	AttemptTimeout *string  `group:"Waits and retries" placeholder:"D" unset:"off" go:"AttemptTimeout" help:"The limit on each attempt." mcphelp:"Limit on each attempt."`
	RetryOn        *string  `group:"Waits and retries" placeholder:"LIST" unset:"failure,timeout" go:"RetryOn" help:"What to retry, with commas between: failure, timeout, connect (a limit before any connection) or an exit status." mcphelp:"List of failure, timeout, connect or statuses."`

	Filter
	Merge       bool `group:"Output" mcp:"-" go:"Merge" help:"Put both streams, in exact order, in data.stdout."`
	Passthrough bool `group:"Output" common:"" mcp:"-" help:"For data: every byte to stdout, envelope to stderr."`
	NoSave      bool `group:"Output" mcp:"-" help:"Write no output to disk."`

	Background   bool    `group:"Jobs" mcp:"-" mcpsays:"mode=background" help:"Start the command as a job and return."`
	ID           *string `group:"Jobs" placeholder:"ID" help:"The job's id." mcphelp:"The job's id."`
	Lifetime     *string `group:"Jobs" placeholder:"D" unset:"8h" help:"End the job after this long; 0 is never." mcphelp:"Of a job; default 8h."`
	ReadyPattern *string `group:"Jobs" placeholder:"RE" help:"Wait until a line of the job's output matches." mcphelp:"Await a matching line."`
	ReadyPort    *int    `group:"Jobs" placeholder:"N" help:"Wait until the job itself listens on this TCP port." mcphelp:"Await the job's listener."`
	ReadyURL     *string `group:"Jobs" name:"ready-url" placeholder:"URL" help:"Wait until this URL answers with 2xx or 3xx. It must not before the start." mcphelp:"Await 2xx or 3xx."`
	ReadyCmd     *string `group:"Jobs" placeholder:"TEXT" help:"Wait until this shell text succeeds." mcphelp:"Await this shell text's success."`
	ReadyTimeout *string `group:"Jobs" placeholder:"D" unset:"30s" help:"Stop a job that is not ready by then." mcphelp:"Default 30s."`
	HoldStdin    bool    `group:"Jobs" help:"Keep the job's stdin open, for a program that quits when that ends." mcphelp:"Keep the job's stdin open."`
	OnTimeout    *string `group:"Jobs" placeholder:"WHAT" unset:"kill" values:"kill,detach" help:"At the overall limit, kill the command or detach and return a resume token." mcphelp:"detach goes on as a job."`
	Resume       *string `group:"Jobs" placeholder:"TOKEN" mcp:"-" help:"Wait again for a detached run, or hand a command its own token."`
	New          bool    `group:"Jobs" mcp:"-" help:"With --resume: leave out the output that an earlier call returned."`

	Envelope

	// WithholdOutput saves the output and leaves it out of the envelope.
	WithholdOutput bool `kong:"-"`
	// Env has NAME=VALUE entries for the command.
	Env []string `kong:"-"`
}

// Serve is the options of "mcp".
type Serve struct {
	CallLimit *string `placeholder:"D" unset:"50s" mcp:"-" help:"Answer every call within this time, or 0 for any; work that goes on gives STILL_RUNNING and its id."`
}

// EnvelopeOptions is for the refusal of a server that cannot start.
func (Serve) EnvelopeOptions() Envelope { return Envelope{} }

// List is the options of "proc list".
type List struct {
	All bool `short:"a" help:"Include the saved output of foreground runs." mcphelp:"also saved runs."`
	Envelope
}

// Output is the options of "proc output".
type Output struct {
	Stream   *string `placeholder:"WHICH" unset:"combined" values:"combined,stdout,stderr" help:"combined, stdout or stderr." mcphelp:"default combined."`
	Lines    *string `placeholder:"A-B" help:"Only these lines, as a gap's marker numbers them; of stdout unless --stream says stderr." mcphelp:"A-B, from a gap's marker."`
	New      bool    `help:"Only what came since the last --new." mcphelp:"Only what is new since the last call."`
	MaxPolls *int    `placeholder:"N" unset:"5" mcp:"-" help:"Allow this many empty --new reads in a row; 0 is any number."`
	Filter
	Envelope
}

// Wait is the options of "proc wait".
type Wait struct {
	Pattern *string `placeholder:"RE" help:"Return as soon as a line has matched, earlier ones included." mcphelp:"until a line matches."`
	New     bool    `help:"Leave out what an earlier call returned, also from the search for --pattern." mcphelp:"Only what is new since the last call."`
	Waiting
	Filter
	Envelope
}

// Stop is the options of "proc stop".
type Stop struct {
	Force bool `help:"Send KILL at once." mcphelp:"KILL at once."`
	Envelope
}

// Cleanup is the options of "proc cleanup-port".
type Cleanup struct {
	DryRun bool `help:"Only list the listeners." mcphelp:"only list."`
	Envelope
}

// all has a field for each verb's options. Where two have the same flag, the first speaks for it.
type all struct {
	List    List
	Output  Output
	Wait    Wait
	Stop    Stop
	Cleanup Cleanup
	Serve   Serve
	Run     Run
}
