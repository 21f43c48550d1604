package engine

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/timebox/timebox/internal/pipeline"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/sys/ipc"
	"github.com/timebox/timebox/internal/sys/proc"
)

// Start starts the command and its supervision. If it fails, nothing was started.
func Start(spec Spec, host Host) (*Run, error) {
	if err := spec.Check(); err != nil {
		return nil, err
	}
	r, err := newRun(spec, host)
	if err != nil {
		return nil, err
	}
	err = r.launch()
	if err != nil {
		return nil, err
	}
	r.supervise()
	return r, nil
}

func newRun(spec Spec, host Host) (*Run, error) {
	r := &Run{spec: spec, host: host, requests: make(chan func()), done: make(chan struct{})}
	r.stacks, r.heldStdin, r.mayKill = newStackReader(), ipc.NoFile, spec.KillAfter != Never
	r.awaitingReady.Store(spec.ReadyTimeout > 0)
	var err error
	r.output, err = newOutput(&r.spec)
	return r, err
}

// supervise takes over once the run has its tree and its pumps.
func (r *Run) supervise() {
	r.started = time.Now()
	r.watcher = newWatcher(r)
	for _, p := range r.pumps {
		go p.run()
	}
	if r.spec.MaxMemory > 0 {
		go r.watchMemory()
	}
	if r.spec.WatchConnections {
		go r.watchForAnyConnection()
	}
	go r.loop()
}

// Check returns a Problem for a spec that could never be started.
func (s *Spec) Check() error {
	if len(s.Command) == 0 {
		return report.Invalid("no command was given")
	}
	if strings.Contains(strings.Join(s.Command, "")+s.ResumeToken, "\x00") {
		return report.Invalid("the command contains a NUL byte")
	}
	return cmp.Or(s.checkForSystem(), CheckDir(s.Dir))
}

// checkForSystem refuses the options that this system cannot carry out.
func (s *Spec) checkForSystem() error {
	switch {
	case s.PTY && sys.OnWindows:
		return report.Invalid("%s cannot work on Windows, whose pseudo console redraws the output",
			s.Caller.Say("--pty"))
	case s.StallTimeout > 0 && !inspect.SeesFileTraffic:
		return report.Invalid("%s cannot work on Windows, where timebox sees no file or network traffic",
			s.Caller.Say("--stall-timeout")).
			Suggest(s.Caller.Say("Use --idle-timeout, which goes by the output alone."))
	case s.Stacks == StacksAll && sys.OnWindows:
		return report.Invalid("%s cannot be all on Windows, where timebox reads no stacks", s.Caller.Say("--stacks"))
	}
	return nil
}

// Program is enough of the command to look for its files, as a host with that environment would.
func (s *Spec) Program(env []string) proc.Command {
	return proc.Command{Args: s.Command, Dir: s.Dir, Env: commandEnvironment(s, env, time.Now())}
}

// Preflight returns the error that Start would, if the command is plainly missing.
func Preflight(spec Spec, env []string) error {
	if err := spec.Check(); err != nil {
		return err
	}
	command := spec.Program(env)
	if command.Missing() {
		return startProblem(command, fs.ErrNotExist, spec.Caller)
	}
	return nil
}

// CheckDir returns a Problem unless dir is "" or a folder that can be entered.
func CheckDir(dir string) error {
	if dir == "" {
		return nil
	}
	info, err := os.Stat(dir + "/.")
	if err != nil {
		return report.Invalid("cannot use the folder %q: %v", dir, errors.Unwrap(err))
	} else if !info.IsDir() {
		return report.Invalid("cannot use the folder %q: not a directory", dir)
	}
	return nil
}

func (r *Run) launch() error {
	command := proc.Command{
		Args: r.spec.Command, Dir: r.spec.Dir, Placement: proc.NewGroup,
		Env: commandEnvironment(&r.spec, r.host.Env, r.host.Began),
	}
	if r.spec.IsShellText && strings.HasPrefix(filepath.Base(command.Args[0]), "bash") {
		last := len(command.Args) - 1
		r.pipeline = pipeline.New(command.Args[last])
		if r.pipeline != nil {
			command.Args = append(slices.Clone(command.Args[:last]), r.pipeline.Text)
		}
	}
	// A detached host has no terminal to hide, and its session marks the tree if it dies.
	if r.spec.NonInteractive && !r.host.Detached {
		command.Placement = proc.NewSession
	}
	if r.host.Adopt {
		command.DeathSignal = sys.Kill
	}
	childEnds, err := r.openStdio(&command.Stdio)
	if err == nil {
		err = r.startTree(command)
	}
	for _, end := range childEnds {
		end.Close()
	}
	if err != nil {
		for _, p := range r.pumps {
			p.source.Close()
		}
		r.heldStdin.Close()
	}
	return err
}

func (r *Run) startTree(command proc.Command) error {
	r.terminal = proc.OpenTerminal(r.host.CallerGroup)
	if r.host.OwnsSignals {
		r.terminal.ResetINT(&command)
	}
	r.terminal.Prepare(&command)
	tree, err := proc.StartTree(command, r.host.Adopt)
	r.terminal.Started(tree)
	if err != nil {
		r.terminal.Release(false)
		r.terminal.Close()
		return startProblem(command, err, r.spec.Caller)
	}
	r.tree = tree
	return nil
}

// openStdio makes the command's three files, and a pump for each that is read. It returns those that
// only the command needs, even with an error.
func (r *Run) openStdio(stdio *[3]ipc.File) (childEnds []ipc.File, err error) {
	stdio[ipc.Stdin] = r.host.Stdin
	if r.spec.HoldStdin {
		stdio[ipc.Stdin], r.heldStdin, err = ipc.OpenIdle()
		if err != nil {
			r.heldStdin = ipc.NoFile
			return nil, fmt.Errorf("cannot make the command's input: %w", err)
		}
		childEnds = append(childEnds, stdio[ipc.Stdin])
	} else if !r.sharesStdin() {
		null, err := ipc.OpenNull()
		if err != nil {
			return nil, fmt.Errorf("cannot open %s: %w", os.DevNull, err)
		}
		stdio[ipc.Stdin], childEnds = null, append(childEnds, null)
	}
	var pipes []ipc.File
	for stream, file := range []ipc.File{Stdout: ipc.Stdout, Stderr: ipc.Stderr} {
		open, isTerminal := ipc.OutputPipe, stream == Stdout && r.spec.PTY
		if stream == Stderr && r.spec.Merge {
			stdio[file] = stdio[ipc.Stdout]
			break
		} else if isTerminal {
			open = ipc.OutputTerminal
		}
		source, end, err := open()
		if err != nil {
			return childEnds, fmt.Errorf("cannot make a channel for the command's output: %w", err)
		}
		stdio[file], childEnds = end, append(childEnds, end)
		if !isTerminal {
			pipes = append(pipes, end)
		}
		p := newPump(source, stream, r.output, &r.host)
		p.file = inspect.Identify(int(end))
		r.pumps = append(r.pumps, p)
	}
	r.enlarge(pipes)
	return childEnds, nil
}

// enlarge is for Node, which at its exit drops the output that its pipe has had no room for.
func (r *Run) enlarge(pipes []ipc.File) {
	if len(pipes) > 0 && !r.host.QuotaReserved {
		release, ok := ipc.ReserveQuota()
		defer release()
		if !ok {
			return
		}
	}
	ipc.Enlarge(pipes...)
}

func (r *Run) sharesStdin() bool { return r.host.Stdin != ipc.NoFile && !r.spec.NonInteractive }
