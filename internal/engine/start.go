package engine

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/fds"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/spawn"
	"github.com/timebox/timebox/internal/text"
	"github.com/timebox/timebox/internal/tree"
	"github.com/timebox/timebox/internal/units"
)

// Start starts the command and its supervision. If it fails, nothing was started.
func Start(spec Spec, host Host) (*Run, error) {
	if err := spec.check(); err != nil {
		return nil, err
	}
	r := &Run{spec: spec, host: host, requests: make(chan func()), done: make(chan struct{})}
	var err error
	if r.output, err = newOutput(&r.spec); err != nil {
		return nil, err
	}
	if err := r.launch(); err != nil {
		return nil, err
	}
	r.awaitingReady.Store(spec.ReadyTimeout > 0)
	r.watcher = newWatcher(r)
	for _, p := range r.pumps {
		go p.run()
	}
	go r.loop()
	return r, nil
}

func (s *Spec) check() error {
	if len(s.Command) == 0 {
		return report.Invalid("no command was given")
	}
	if strings.Contains(strings.Join(s.Command, "")+s.ResumeToken, "\x00") {
		return report.Invalid("the command contains a NUL byte")
	}
	return CheckDir(s.Dir)
}

// Preflight returns the error that Start would, if the command is plainly missing.
func Preflight(spec Spec, env []string) error {
	if err := spec.check(); err != nil {
		return err
	}
	if command := (spawn.Command{Args: spec.Command, Dir: spec.Dir, Env: env}); command.Missing() {
		return startProblem(command, syscall.ENOENT)
	}
	return nil
}

// CheckDir returns a Problem unless dir is "" or a folder that can be entered.
func CheckDir(dir string) error {
	if dir == "" {
		return nil
	}
	if _, err := os.Stat(dir + "/."); err != nil {
		return report.Invalid("cannot use the folder %q: %v", dir, errors.Unwrap(err))
	}
	return nil
}

func (r *Run) launch() error {
	command := spawn.Command{
		Args: r.spec.Command, Dir: r.spec.Dir, Placement: spawn.NewGroup,
		Env: commandEnvironment(&r.spec, r.host.Env, r.host.Began),
	}
	if r.spec.NonInteractive {
		command.Placement = spawn.NewSession
	}
	if r.host.Adopt {
		command.DeathSignal = syscall.SIGKILL
	}
	var childEnds []int
	defer func() {
		for _, fd := range childEnds {
			_ = unix.Close(fd)
		}
	}()
	err := r.openStdio(&command.Stdio, &childEnds)
	if err == nil {
		r.terminal = tree.OpenTerminal(r.host.CallerGroup)
		r.terminal.Prepare(&command)
		r.tree, err = tree.Start(command, r.host.Adopt)
		r.terminal.Started()
		r.started, err = time.Now(), startProblem(command, err)
	}
	if err != nil {
		r.terminal.Release(false)
		r.terminal.Close()
		for _, p := range r.pumps {
			_ = p.source.Close()
		}
	}
	return err
}

// openStdio makes the command's three descriptors, and a pump for each that is read.
func (r *Run) openStdio(stdio *[3]int, childEnds *[]int) error {
	if stdio[0] = r.host.Stdin; stdio[0] == NoStdin || r.spec.NonInteractive {
		null, err := fds.OpenNull()
		if err != nil {
			return fmt.Errorf("cannot open /dev/null: %w", err)
		}
		stdio[0], *childEnds = null, append(*childEnds, null)
	}
	for _, stream := range []int{Stdout, Stderr} {
		open := fds.Pipe
		if stream == Stderr && r.spec.Merge {
			stdio[2] = stdio[1]
			break
		} else if stream == Stdout && r.spec.PTY {
			open = openPTY
		}
		reader, writer, err := open()
		if err != nil {
			return fmt.Errorf("cannot make a channel for the command's output: %w", err)
		}
		stdio[stream+1], *childEnds = writer, append(*childEnds, writer)
		r.pumps = append(r.pumps, newPump(reader, stream, r.output, &r.host))
	}
	return nil
}

func startProblem(command spawn.Command, err error) error {
	if err == nil {
		return nil
	}
	// Text with spaces is a command line in the wrong place, and its arguments may be secret.
	name, _, isLine := strings.Cut(command.Args[0], " ")
	if name = text.Clip(name, 200); isLine {
		name += " ..."
	}
	switch {
	case errors.Is(err, syscall.EAGAIN), errors.Is(err, syscall.ENOMEM), errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
		return fmt.Errorf("cannot start %q: %w", name, err)
	case errors.Is(err, syscall.EACCES):
		return report.Problemf(envelope.CommandNotExecutable, "cannot run %q: %v", name, err).
			Suggest("Check that it is a file with execute permission (chmod +x).")
	case !errors.Is(err, syscall.ENOENT):
		return report.Problemf(envelope.CommandNotExecutable, "cannot run %q: %v", name, err)
	case command.Find(command.Args[0]) != "":
		return report.Problemf(envelope.CommandNotFound, "cannot run %q: its interpreter was not found", name).
			Suggest("Check its #! line, and that the file does not have CRLF line ends.")
	}
	variable, _, assigns := strings.Cut(name, "=")
	if assigns {
		return report.Problemf(envelope.CommandNotFound, "command %q was not found", variable+"=...").
			Suggest("Put variables before timebox, or use env NAME=VALUE COMMAND.")
	}
	problem := report.Problemf(envelope.CommandNotFound, "command %q was not found", name)
	if isLine || name == "cd" {
		return problem.Suggest("Give the command and its arguments as separate words, or use -c TEXT (sh -c TEXT) for shell text.")
	}
	if name != "" && (units.MeantAsDuration("1"+name) || name[0] >= '0' && name[0] <= '9') {
		return problem.Suggest("If this was meant as the limit, write that as one word, such as 30s, 500ms or 1m30s.")
	}
	return problem.Suggest("Check the spelling, and that it is installed and on PATH.")
}
