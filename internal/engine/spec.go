// Package engine supervises one command: it keeps the clock, collects the output, ends the tree
// and reports. The supervisor process and the public run package are thin layers over it.
package engine

import (
	"io"
	"time"

	"github.com/timebox/timebox/internal/capture"
	"github.com/timebox/timebox/internal/option"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/ipc"
)

// Spec says what to run and under which rules. A limit of 0 is off.
type Spec struct {
	Command []string
	// IsShellText means that the last word of Command is the caller's text for a shell.
	IsShellText bool
	Dir         string
	// Env has NAME=VALUE entries that outrank the host's and our own.
	Env []string

	Timeout        time.Duration
	ConnectTimeout time.Duration
	IdleTimeout    time.Duration
	StallTimeout   time.Duration
	// EndsAtStandstill ends a test run as soon as it is proved that nothing in it can wake before Timeout.
	EndsAtStandstill bool
	// ReadyTimeout runs until [Run.Ready] is called.
	ReadyTimeout time.Duration
	// AttemptTimeout counts from the command's start, where Timeout counts from the call's.
	AttemptTimeout time.Duration
	MaxMemory      int64
	// WatchConnections looks very often for a first connection; see [Result].
	WatchConnections bool
	// Attempt is the number that the command is told, or 0.
	Attempt int

	// Signal is the first signal. 0 is TERM, but INT for the tools that clean up only on Ctrl-C.
	Signal sys.Signal
	// KillAfter is the grace before KILL. 0 picks it by the limit, and [Never] sends no KILL.
	KillAfter     time.Duration
	KillLeftovers bool
	// MayLaunch means that a command which exits 0 may have left its work to other processes. The run
	// then lasts as long as they do, where that can be seen.
	MayLaunch       bool
	TimeoutExitCode int
	PreserveStatus  bool

	Merge          bool
	PTY            bool
	NonInteractive bool
	// HoldStdin gives the command an input that is empty and does not end.
	HoldStdin   bool
	ResumeToken string

	Filter      capture.Filter
	Select      string
	StepPattern string
	// Budget is how much of each stream's head and tail to keep.
	Budget int
	// StatusOnly means that the caller reads no diagnosis, so a cancel or a failure need not wait for one.
	StatusOnly bool
	Mode       Mode
	Stacks     Stacks
	// Caller is how messages name options.
	Caller option.Dialect
}

// Stacks says how far a run goes to read the stacks of a tree that hangs.
type Stacks string

// The choices. The empty one is StacksSafe.
const (
	StacksOff Stacks = "off"
	// StacksSafe opens no port and adds nothing to the output.
	StacksSafe Stacks = "safe"
	// StacksAll also opens Node's inspector for a moment.
	StacksAll Stacks = "all"
)

// DefaultTimeout ends, with its grace, inside the 120 s that common agent harnesses give a call.
const DefaultTimeout = 110 * time.Second

// Never is the KillAfter that sends no KILL.
const Never time.Duration = -1

// The indexes of the two streams.
const (
	Stdout = 0
	Stderr = 1
)

// Margin is how long after a limit and its grace the caller must have its answer. Reading the stacks of
// Node adds to it.
const Margin = 250 * time.Millisecond

// StopGrace is the time that a job gets between the first signal and KILL when it is asked to stop,
// given its KillAfter.
func StopGrace(killAfter time.Duration) time.Duration {
	if killAfter > 0 {
		return killAfter
	}
	return 5 * time.Second
}

// Host connects a run to the process that it runs in.
type Host struct {
	// Began is when the call began. The overall limit counts from there.
	Began time.Time
	Env   []string
	// Stdin is ipc.NoFile for an empty one.
	Stdin ipc.File
	// Detached means that this process has a session of its own, without a terminal.
	Detached bool
	// Adopt lets the run reap every child of this process and take over orphans.
	Adopt bool
	// OwnsSignals lets the run change what this process does on a signal.
	OwnsSignals bool
	// CallerGroup, if not 0, is the process group with which the command shares the terminal.
	CallerGroup int
	// QuotaReserved means that the host holds [ipc.ReserveQuota] until the command has started.
	QuotaReserved bool

	// Copy gets each stream's raw bytes. As with a pipe, a slow writer slows the command and an
	// error fails the command's next write. So does the closing of ReaderGone.
	Copy       [2]io.Writer
	ReaderGone [2]<-chan struct{}
	// CopyAll lets Copy take any time after a normal exit, even beyond the limit.
	CopyAll bool
	// Tap gets all raw bytes. It may be called for both streams at once.
	Tap func(stream int, raw []byte)
	// OnEnding reports that the tree is going to be ended, and when KILL is due. It comes before stacks are
	// read, and again with KILL. OnSignal reports each signal with its target. Neither may block.
	OnEnding func(killAt time.Time)
	OnSignal func(sig sys.Signal, program string, pid int)
	// WillRetry, if not nil, says whether another attempt follows such an exit. Leftovers are ended then.
	WillRetry func(sys.Exit) bool
	// OnAlarm reports when the run must next act, or the zero time. It must not block.
	OnAlarm func(at time.Time)
}

// Columns is the width of the command's stdout, or 0 if that is no terminal.
func (s *Spec) Columns() int {
	if s.PTY {
		return ipc.TerminalColumns
	}
	return 0
}

func (s *Spec) firstSignal() sys.Signal {
	if s.Signal == 0 {
		return sys.Terminate
	}
	return s.Signal
}

// cancelGrace is the default grace where no limit fired.
const cancelGrace = 2 * time.Second

// Grace returns the wait between the first signal and KILL, given the limit that fired, or 0.
func (s *Spec) Grace(limit time.Duration) time.Duration {
	switch {
	case s.KillAfter > 0:
		return s.KillAfter
	case limit == 0:
		return cancelGrace
	}
	return min(max(limit/4, 500*time.Millisecond), 5*time.Second)
}
