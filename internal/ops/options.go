package ops

// The tags: group sorts flags in the help, common puts one on the first screen, values lists what to
// complete, and unset describes the default.

// EnvelopeOptions are taken by every verb that ends with an envelope.
type EnvelopeOptions struct {
	MaxOutput    *string `group:"Envelope" placeholder:"SIZE" unset:"8000, or 24000 on success" variable:"TIMEBOX_MAX_OUTPUT" common:"" help:"Bound on the whole envelope, 1k to 64M."`
	EnvelopeFile *string `group:"Envelope" placeholder:"PATH" help:"Also write the envelope to this file, atomically."`
	Stable       bool    `group:"Envelope" help:"For golden files: no times, pids, diagnosis, heartbeats or saved output."`
}

// FilterOptions pick lines of output.
type FilterOptions struct {
	Grep        *string `group:"Output" placeholder:"RE" common:"" help:"Keep only the lines that match."`
	InvertMatch bool    `group:"Output" help:"Make --grep keep the lines that do not match."`
	Head        *int    `group:"Output" placeholder:"N" help:"Keep the first N lines, after --grep."`
	Tail        *int    `group:"Output" placeholder:"N" common:"" help:"Keep the last N lines."`
}

// WaitingOptions shape a call that takes time.
type WaitingOptions struct {
	Timeout           *string `group:"Limits" short:"t" placeholder:"D" unset:"110s" variable:"TIMEBOX_TIMEOUT" common:"" help:"The overall limit; 0 is none."`
	HeartbeatInterval *string `group:"Progress" placeholder:"D" unset:"10s, 30s, 70s, then each minute" variable:"TIMEBOX_HEARTBEAT_INTERVAL" help:"Send heartbeats at a fixed rate of 50ms or more; 0 is off."`
	Quiet             bool    `group:"Progress" short:"q" help:"No heartbeats."`
	Live              bool    `group:"Progress" common:"" help:"Also copy the output to stderr as it comes."`
	Select            *string `group:"Output" placeholder:"PATH" help:"Read stdout as JSON and put this gjson path's value in data.json."`
}

// RunOptions are the flags of a run.
type RunOptions struct {
	WaitingOptions
	Preset          *string `group:"Limits" placeholder:"KIND" values:"auto,typecheck,migrate,test,build,e2e" help:"A limit by kind of work: typecheck or migrate 1m, test 2m, build 3m, e2e 5m, or auto."`
	ConnectTimeout  *string `group:"Limits" placeholder:"D" unset:"off" variable:"TIMEBOX_CONNECT_TIMEOUT" common:"" help:"End a command that is stuck connecting."`
	IdleTimeout     *string `group:"Limits" placeholder:"D" unset:"off" help:"End a command that prints nothing for this long."`
	StallTimeout    *string `group:"Limits" placeholder:"D" unset:"off" common:"" help:"End a command that shows no sign of work."`
	Signal          *string `group:"Ending" short:"s" placeholder:"SIG" unset:"TERM" values:"TERM,INT,HUP,QUIT,ABRT,KILL,USR1,USR2" help:"The first signal."`
	KillAfter       *string `group:"Ending" short:"k" placeholder:"D" unset:"a quarter of the limit, 0.5s to 5s" help:"The grace before KILL; 0 never sends it."`
	Leftovers       *string `group:"Ending" placeholder:"WHAT" unset:"keep" values:"keep,kill" help:"keep or kill the processes that outlive a command that ends by itself."`
	TimeoutExitCode *int    `group:"Ending" placeholder:"N" unset:"124" help:"The exit code when a limit fires, 1 to 255."`
	PreserveStatus  bool    `group:"Ending" short:"p" help:"When a limit fires, exit with the command's status."`
	Foreground      bool    `group:"Ending" short:"f" help:"Accepted as in timeout(1); changes nothing."`
	Verbose         bool    `group:"Progress" short:"v" help:"Report each signal that is sent."`
	StepPattern     *string `group:"Progress" placeholder:"RE" help:"Each matching line is a completed step, named by the first group."`

	Shell          *string `group:"Command" short:"c" placeholder:"TEXT" common:"" help:"Run shell text, with bash or else sh."`
	Script         *string `group:"Command" placeholder:"NAME" help:"Run a script of the project; see detect."`
	Dir            *string `group:"Command" short:"C" placeholder:"DIR" help:"Run in this folder."`
	NonInteractive bool    `group:"Command" common:"" help:"No stdin, terminal, prompts, pagers or editors."`
	PTY            bool    `group:"Command" name:"pty" help:"Give the command a terminal for stdout, so that it flushes each line."`

	FilterOptions
	Merge       bool `group:"Output" help:"Put both streams, in exact order, in data.stdout."`
	Passthrough bool `group:"Output" common:"" help:"Pass the output through; the envelope goes to stderr."`
	NoSave      bool `group:"Output" help:"Write no output to disk."`

	Background   bool    `group:"Jobs" common:"" help:"Start the command as a job and return."`
	ID           *string `group:"Jobs" placeholder:"ID" help:"The job's id."`
	Lifetime     *string `group:"Jobs" placeholder:"D" unset:"8h" help:"End the job after this long; 0 is never."`
	ReadyPattern *string `group:"Jobs" placeholder:"RE" help:"Wait until a line of the job's output matches."`
	ReadyPort    *int    `group:"Jobs" placeholder:"N" help:"Wait until the job itself listens on this TCP port."`
	ReadyCmd     *string `group:"Jobs" placeholder:"TEXT" help:"Wait until this shell text succeeds."`
	ReadyTimeout *string `group:"Jobs" placeholder:"D" unset:"30s" help:"Stop a job that is not ready by then."`
	OnTimeout    *string `group:"Jobs" placeholder:"WHAT" unset:"kill" values:"kill,detach" help:"At the overall limit, kill the command or detach and return a resume token."`
	Resume       *string `group:"Jobs" placeholder:"TOKEN" help:"Wait again for a detached run, or hand a command its own token."`

	EnvelopeOptions

	// WithholdOutput saves the output and leaves it out of the envelope.
	WithholdOutput bool `kong:"-"`
}

// ListOptions are the flags of "proc list".
type ListOptions struct {
	All bool `short:"a" help:"Include the saved output of foreground runs."`
	EnvelopeOptions
}

// OutputOptions are the flags of "proc output".
type OutputOptions struct {
	Stream   *string `placeholder:"WHICH" unset:"combined" values:"combined,stdout,stderr" help:"combined, stdout or stderr."`
	New      bool    `help:"Only what came since the last --new."`
	MaxPolls *int    `placeholder:"N" unset:"5" help:"Allow this many empty --new reads in a row; 0 is any number."`
	FilterOptions
	EnvelopeOptions
}

// WaitOptions are the flags of "proc wait".
type WaitOptions struct {
	Pattern *string `placeholder:"RE" help:"Return as soon as a line has matched, earlier ones included."`
	WaitingOptions
	FilterOptions
	EnvelopeOptions
}

// StopOptions are the flags of "proc stop".
type StopOptions struct {
	Force bool `help:"Send KILL at once."`
	EnvelopeOptions
}

// CleanupOptions are the flags of "proc cleanup-port".
type CleanupOptions struct {
	DryRun bool `help:"Only list the listeners."`
	EnvelopeOptions
}
