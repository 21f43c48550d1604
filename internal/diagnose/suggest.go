package diagnose

import (
	"strconv"

	"github.com/timebox/timebox/envelope"
)

// Situation is what a suggestion needs to know beside the finding.
type Situation struct {
	// Limit is the code of the limit that fired, if one did.
	Limit envelope.Code
	// Mute means that the command has printed nothing.
	Mute bool
	// The rest say which remedies are in use already.
	PTY, NonInteractive, Job bool
}

// Suggestion says what to do next.
func (f Finding) Suggestion(s Situation) string {
	advice := f.advice(s)
	working := f.Kind == envelope.KindBusy || f.Kind == envelope.KindTransferring
	switch {
	case f.Swallower != "":
		advice += " `| " + f.Swallower + "` has swallowed the output so far; drop it and use --tail or --grep."
	case working && s.Mute && !s.PTY:
		advice += " It printed nothing, perhaps because it buffers its output; --pty makes most programs flush each line."
	}
	return advice
}

func (f Finding) advice(s Situation) string {
	switch f.Kind {
	case envelope.KindConnect, envelope.KindDNS:
		advice := "Check the address and that the host is reachable from here."
		if f.Kind == envelope.KindDNS {
			advice = "Check the name server, and whether this machine has network access."
		}
		if s.Limit == envelope.Timeout {
			advice += " --connect-timeout fails sooner."
		}
		return advice
	case envelope.KindReply:
		return "The peer accepted the connection and then fell silent. The request may have taken effect: check before you retry."
	case envelope.KindLock:
		if f.HolderPID == 0 {
			return "Find the lock's holder and let it finish; a retry will only wait again."
		}
		if f.Variant == OwnLock {
			return "The command blocks itself: " + f.holder() + ", one of its own processes, has the lock. A retry will only wait again."
		}
		return "Wait for " + f.holder() + " to release the lock, or end it; a retry will only wait again."
	case envelope.KindStdin, envelope.KindTerminal:
		if s.NonInteractive || s.Job {
			return "It wants input that nobody can give; look for a flag that answers for you, such as --yes or --no-pager."
		}
		return "Give the answer by a flag or on stdin, or rerun with --non-interactive to turn off prompts, pagers and editors."
	case envelope.KindPipe:
		return f.pick("Make the pipe's reader read; a parent that waits for its child before reading causes this.",
			Unopened, "Start the process that should open the FIFO's other end.",
			Unwritten, "Make the pipe's writer send its data or close its end.")
	case envelope.KindStopped:
		return "Find out what sent it STOP or TSTP; it does nothing until it gets CONT."
	case envelope.KindListening:
		return f.serverAdvice(s)
	case envelope.KindWatching:
		return "It is in watch mode and will not exit. Use its run-once flag or --non-interactive, or start it with --background."
	case envelope.KindFinished:
		return "The results are in the output. An open server, timer or thread keeps the runner alive: close it, or use --forceExit (jest) or --exit (mocha)."
	case envelope.KindSleeping:
		return "It is sleeping or polling. Check what it waits for; raise the limit only if that will come."
	case envelope.KindThreads:
		return "This looks like a deadlock, which more time will not cure. Get a stack dump; -s QUIT or -s ABRT makes many runtimes print one."
	case envelope.KindDisk:
		return "Check for a slow or failing disk, or an unreachable network mount."
	case envelope.KindBusy, envelope.KindTransferring:
		return workAdvice(s)
	case envelope.KindPortInUse:
		if len(f.Ports) == 0 {
			return "Use another port, or free this one with `timebox proc cleanup-port PORT`."
		}
		return "The server may be up already; see `timebox proc list`. Otherwise use another port, or free this one with `timebox proc cleanup-port " +
			strconv.Itoa(f.Ports[0]) + "`."
	case envelope.KindMissingDependency:
		return "Install what the output names, or fix its path, before you retry."
	case envelope.KindSyntaxError:
		return "Fix the place that the output names; a retry will fail in the same way."
	}
	return "Read the output so far before you retry; --on-timeout detach keeps the command alive for a closer look."
}

func (f Finding) serverAdvice(s Situation) string {
	switch {
	case s.Limit == envelope.NotReady:
		return "The server was up."
	case s.Job:
		return "This is a server, which will not exit by itself. Use it, and end it with `timebox proc stop`."
	case len(f.Ports) == 0:
		return "This is a server, which will not exit by itself. Start it with --background."
	}
	return "This is a server, which will not exit by itself. Start it with --background --ready-port " + strconv.Itoa(f.Ports[0]) + "."
}

func workAdvice(s Situation) string {
	switch s.Limit {
	case envelope.IdleTimeout:
		return "It was still working, only silently. Raise the limit, or use --stall-timeout, which spares silent work."
	case envelope.NotReady:
		return "It was still working."
	}
	return "It was still working. Unless it is in an endless loop, raise the limit, or use --on-timeout detach and resume."
}
