//go:build unix

package gnu

import (
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/timebox/timebox/exitcodes"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/ipc"
	"github.com/timebox/timebox/internal/sys/proc"
)

// monitor runs the command and waits for it.
type monitor struct {
	options
	program
	child    *proc.Child
	clock    <-chan time.Time
	received chan os.Signal
	timedOut bool
	// muted signals are ignored: they were inherited so, or we have sent them to our own group.
	muted []syscall.Signal
}

const lastSignal = syscall.Signal(sys.LastSignal)

// urgent are caught before the command starts, because they would end us and orphan it. Go's runtime
// discards most others until they are caught, so those can wait.
var urgent = []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGALRM}

// harmless do not end a process by default, or cannot be caught.
var harmless = []syscall.Signal{
	syscall.SIGKILL, syscall.SIGSTOP, syscall.SIGCHLD, syscall.SIGCONT, syscall.SIGURG, syscall.SIGWINCH,
	syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU,
}

func (m *monitor) run() int {
	if !m.foreground {
		_ = syscall.Setpgid(0, 0) // It fails for a session leader, which leads its group already.
	}
	m.received = make(chan os.Signal, 16)
	m.prepareSignals()
	command := proc.Command{
		Args: m.command, Env: os.Environ(),
		Stdio: [3]ipc.File{ipc.Stdin, ipc.Stdout, ipc.Stderr}, DeathSignal: sys.Signal(m.signal),
	}
	exit, endedEarly := m.awaitFiles(command.Touch())
	if endedEarly {
		return m.exitStatus(exit)
	}
	var err error
	m.child, err = command.Start()
	proc.IgnoreTerminalStops(true)
	if err != nil {
		m.say("failed to run command " + quote(m.command[0]) + ": " + strerror(err))
		if errors.Is(err, syscall.ENOENT) {
			return exitcodes.NotFound
		}
		return exitcodes.NotExecutable
	}
	if m.limit > 0 && m.clock == nil {
		m.clock = time.After(m.limit)
	}
	return m.exitStatus(m.wait())
}

// awaitFiles keeps the clock while the command's files do not answer. GNU's child would wait for them in
// its exec, so the first signal counts as having ended the command there.
func (m *monitor) awaitFiles(touch *proc.Touch) (exit sys.Exit, ended bool) {
	if _, stuck := touch.Stuck(); !stuck {
		return exit, false
	}
	if m.limit > 0 {
		m.clock = time.After(m.limit - sys.FileTimeout)
	}
	sig := syscall.SIGALRM
	select {
	case <-touch.Done():
		return exit, false
	case <-m.clock:
	case received := <-m.received:
		sig = received.(syscall.Signal)
	}
	return sys.Exit{Signal: sys.Signal(m.announce(sig))}, true
}

// wanted reports whether a signal is ours to pass on. One that was inherited as ignored stays so,
// unless we need it ourselves.
func (m *monitor) wanted(sig syscall.Signal) bool {
	return sig == syscall.SIGALRM || sig == m.signal && sig != syscall.SIGURG && sig != syscall.SIGCHLD ||
		!inheritedIgnored(sys.Signal(sig)) && !slices.Contains(harmless, sig)
}

func (m *monitor) prepareSignals() {
	for sig := syscall.Signal(1); sig <= lastSignal; sig++ {
		switch {
		case m.wanted(sig) && (slices.Contains(urgent, sig) || sig == m.signal):
			signal.Notify(m.received, sig)
		case !m.wanted(sig) && inheritedIgnored(sys.Signal(sig)) && sig != syscall.SIGCHLD && sig != syscall.SIGURG:
			m.mute(sig)
		}
	}
	// The command gets the default action for TTIN and TTOU even if we inherited them as ignored.
	proc.IgnoreTerminalStops(false)
	if hasTerminal() {
		// Touching it from the background stops the command's whole group, and may do so before we could
		// ignore that. Caught, these signals leave us running.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGTTIN, syscall.SIGTTOU)
	}
}

func hasTerminal() bool {
	fd, err := syscall.Open("/dev/tty", syscall.O_RDONLY|syscall.O_CLOEXEC|syscall.O_NONBLOCK, 0)
	if err == nil {
		_ = syscall.Close(fd)
	}
	return err == nil || ipc.Stdin.IsTerminal()
}

func (m *monitor) catch(sig syscall.Signal) {
	if m.wanted(sig) && !slices.Contains(m.muted, sig) {
		signal.Notify(m.received, sig)
	}
}

func (m *monitor) mute(sig syscall.Signal) {
	proc.Ignore(sys.Signal(sig))
	m.muted = append(m.muted, sig)
}

func (m *monitor) wait() sys.Exit {
	for _, sig := range []syscall.Signal{syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGABRT} {
		m.catch(sig)
	}
	// Catching some fifty more signals takes longer than a short command does.
	catchRest := time.After(5 * time.Millisecond)
	for {
		select {
		case <-m.child.Done():
			exit, _ := m.child.Exit()
			return exit
		case <-catchRest:
			for sig := syscall.Signal(1); sig <= lastSignal; sig++ {
				m.catch(sig)
			}
		case <-m.clock:
			m.got(syscall.SIGALRM)
		case sig := <-m.received:
			m.got(sig.(syscall.Signal))
		}
	}
}

// announce returns the signal to send for one that was received. ALRM stands for the clock, whoever sent it.
func (m *monitor) announce(sig syscall.Signal) syscall.Signal {
	if sig == syscall.SIGALRM {
		m.timedOut, sig = true, m.signal
	}
	if m.verbose {
		m.say("sending signal " + sys.Signal(sig).Name() + " to command " + quote(m.command[0]))
	}
	return sig
}

func (m *monitor) got(sig syscall.Signal) {
	if slices.Contains(m.muted, sig) {
		return
	}
	sig = m.announce(sig)
	if m.killAfter > 0 {
		m.clock, m.signal, m.killAfter = time.After(m.killAfter), syscall.SIGKILL, 0
	}
	m.send(sig)
	if !m.foreground && sig != syscall.SIGKILL && sig != syscall.SIGCONT {
		m.send(syscall.SIGCONT)
	}
}

// send signals the command, which may have left our group, and then the group.
func (m *monitor) send(sig syscall.Signal) {
	_ = m.child.Handle().Signal(sys.Signal(sig))
	if m.foreground {
		return
	}
	if sig != 0 && sig != syscall.SIGCHLD && sig != syscall.SIGURG {
		m.mute(sig)
	}
	if syscall.Getpgrp() == syscall.Getpid() { // Only a group that we lead.
		_ = syscall.Kill(0, sig) // It needs no number, so this works for pid 1 too.
	}
}

func (m *monitor) exitStatus(exit sys.Exit) int {
	code := exit.Code
	if exit.Signal != 0 {
		code = exitcodes.ForSignal(int(exit.Signal))
		if exit.DumpedCore {
			m.say("the monitored command dumped core")
		}
		if !m.timedOut {
			proc.Die(exit.Signal)
		}
	}
	if m.timedOut && !m.preserve && exit.Signal != sys.Kill {
		return exitcodes.Timeout
	}
	return code
}
