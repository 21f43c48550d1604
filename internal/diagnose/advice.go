package diagnose

import (
	"strconv"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/option"
	"github.com/timebox/timebox/internal/stack/node"
	"github.com/timebox/timebox/internal/sys"
)

// Situation is what advice needs to know beside the finding.
type Situation struct {
	// Limit is the code of the limit that fired, if one did.
	Limit envelope.Code
	// Mute means that the command has printed nothing.
	Mute bool
	// These say which remedies are in use already.
	PTY, NonInteractive, Job bool
	// MayInspect means that Node's inspector has not been allowed.
	MayInspect bool
	// Standstill means that nothing in the tree could wake before the limit.
	Standstill bool
	Caller     option.Dialect
}

// Suggestion says what to do next: one sentence for the kind, and at most one more.
func (f Finding) Suggestion(s Situation) string {
	if s.Standstill && f.Kind == envelope.KindThreads {
		f.Waker = ""
	}
	advice := f.row().advice(f, s)
	if f.Advancing && s.Limit == envelope.Timeout {
		return "It was still getting on, so it needs more time unless it has no end; raise the limit" +
			s.Caller.Offer(", or use --on-timeout detach and resume") + "."
	}
	working := f.Kind == envelope.KindBusy && f.Variant == Plain || f.Kind == envelope.KindTransferring
	switch {
	case f.Swallower != "":
		return advice + " `| " + f.Swallower + "` has swallowed the output so far; drop it."
	case s.MayInspect && f.WantsInspector:
		return advice + inspectorAdvice(f, s)
	case working && s.Mute && !s.PTY && !sys.OnWindows:
		return advice + s.Caller.Say(" It printed nothing; if it buffers its output, --pty makes it flush.")
	case f.Kind == envelope.KindThreads && f.Variant == Plain && len(f.Stack) == 0:
		return advice + s.Caller.Offer(" With -s QUIT or -s ABRT, many runtimes print their stacks.")
	}
	return advice
}

func sleepAdvice(f Finding, _ Situation) string {
	switch {
	case f.Variant == Refused:
		return "Start the service that refuses, or correct its address; more time helps only if it is still starting."
	case f.Variant == Plain && node.IsProgram(f.Program):
		return "It is sleeping or polling, or a timer that was never cleared keeps it alive."
	}
	return "It is sleeping or polling, so raise the limit only if what it waits for will come."
}

func finishedAdvice(f Finding, _ Situation) string {
	const closeIt = "The results are in the output; close the server, timer or thread that keeps the runner alive"
	switch {
	case f.Variant == MainReturned:
		return "Its work is done; shut down the pool, timer or thread that remains, or make it a daemon thread."
	case f.Variant == IdleHelpers:
		return "Its helpers are idle too; unless a callback still waits for an answer, end them when the work is done."
	case f.Variant == Lingering:
		return "The results are in the output; have whatever started the server end it when the tests are over."
	case f.Variant == LeftOpen:
		return "Every request was answered; unless it waits for messages there, close the client or its pool when the work is done."
	case f.ExitFlag != "":
		return closeIt + ", or hide that with the runner's " + f.ExitFlag + "."
	}
	return closeIt + "."
}

func replyAdvice(f Finding, _ Situation) string {
	const check = "the request may have taken effect, so check before you retry."
	if f.OwnServer && f.Variant != Quiet {
		return "The server is in the same process; unless it is still at work or the request has a longer timeout, " +
			"look for why its handler never ends the response."
	}
	return f.pick("The peer may still be at work or, if a database, be waiting for a lock; "+check, variants{
		NotTaking: "The peer has stopped reading; " + check,
		Proxied:   "The host may be unreachable or only slow, which the proxy hides; if it was reached, " + check,
		Quiet:     "The peer had the last word, so either the connection was left open and should be closed, or an answer stopped midway.",
	})
}

const lostWorkerAdvice = "The result of a worker that died never comes; find out what ended it, such as a crash or the OOM killer."

func inspectorAdvice(f Finding, s Situation) string {
	switch f.Kind {
	case envelope.KindBusy:
		return s.Caller.Offer(" --stacks all asks Node for the line.")
	case envelope.KindThreads, envelope.KindSleeping, envelope.KindFinished, envelope.KindUnknown:
		return s.Caller.Offer(" --stacks all asks Node what keeps it alive.")
	}
	return ""
}

func advise(advice string) func(Finding, Situation) string {
	return func(Finding, Situation) string { return advice }
}

func failsSooner(advice string) func(Finding, Situation) string {
	return func(_ Finding, s Situation) string {
		if s.Limit == envelope.Timeout {
			return advice + s.Caller.Say("; --connect-timeout fails sooner.")
		}
		return advice + "."
	}
}

func lockAdvice(f Finding, _ Situation) string {
	switch {
	case f.HolderPID == 0:
		return "Find the lock's holder and let it finish; a retry will only wait again."
	case f.HolderPID == f.PID:
		return "The process blocks itself: another of its connections to that file has the lock, so commit or close that one first."
	case f.Variant == OwnLock:
		return "The command blocks itself: " + f.holder() + ", one of its own processes, has the lock."
	}
	return "Wait for " + f.holder() + " to release the lock, or end it; a retry will only wait again."
}

func inputAdvice(_ Finding, s Situation) string {
	if s.NonInteractive || s.Job {
		return "It wants input that nobody can give; look for a flag that answers for you, such as --yes or --no-pager."
	}
	return s.Caller.Say("Give the answer by a flag or on stdin, or rerun with --non-interactive to turn off prompts, pagers and editors.")
}

func serverAdvice(f Finding, s Situation) string {
	const server = "This is a server, which will not exit by itself"
	switch {
	case f.Test != "":
		return "The test waits for a server to exit; have it start that without waiting, and end it afterwards."
	case s.Limit == envelope.NotReady:
		return "The server was up."
	case s.Job && s.Limit == envelope.Timeout:
		return "The server ran for the job's whole lifetime" +
			s.Caller.Offer("; --ready-timeout bounds only the wait for readiness") + "."
	case s.Job:
		return server + "."
	case len(f.Ports) == 0:
		return server + s.Caller.Offer("; start it with --background") + "."
	}
	return server + s.Caller.Offer("; start it with --background --ready-port "+strconv.Itoa(f.Ports[0])) + "."
}

func workAdvice(_ Finding, s Situation) string {
	switch s.Limit {
	case envelope.IdleTimeout:
		if sys.OnWindows {
			return "It was still working, only silently; raise the limit."
		}
		return s.Caller.Say("It was still working, only silently; raise the limit, or use --stall-timeout, which spares silent work.")
	case envelope.NotReady:
		return "It was still working."
	}
	return "It was still working; unless it is in an endless loop, raise the limit" +
		s.Caller.Offer(", or use --on-timeout detach and resume") + "."
}

func busyAdvice(f Finding, s Situation) string {
	switch f.Variant {
	case Growing:
		return "Its memory grows by about " + strconv.FormatInt(f.Growth>>20, 10) +
			" MiB a second; look for a loop or a recursion that keeps allocating."
	case Looping:
		return "It was silent, and in the same calls at every look, which suggests an endless loop or a long computation; raise the limit only for the latter."
	}
	return workAdvice(f, s)
}

func watchAdvice(f Finding, s Situation) string {
	const watchMode = "It is in watch mode and will not exit; use its run-once flag or --non-interactive"
	switch {
	case f.Variant == Crashed:
		return "The program has crashed, and only its watcher is left; fix the error that the output shows."
	case s.Job:
		return s.Caller.Say(watchMode) + "."
	}
	return s.Caller.Say(watchMode) + s.Caller.Offer(", or start it with --background") + "."
}

func deadlockAdvice(f Finding, _ Situation) string {
	switch {
	case f.Variant == Unvisited:
		return "Nothing connects to the test's listener; check the client that should."
	case f.Variant == Unsettled && f.Waker != "":
		return "Either it awaits an event that does not come, or " + f.Waker +
			" will end the wait; raise the limit only for the latter."
	case f.Variant == Unsettled:
		return "It awaits an event that does not come; look for the path on which that promise is never settled."
	case f.Variant == IdleLoop:
		return "It awaits an event that does not come; look for a promise or future that nothing settles, or a handle left open."
	case f.Variant == WorkerLost:
		return lostWorkerAdvice
	case f.Waker != "" && f.OtherSide == "":
		return "This is either a deadlock or a wait for " + f.Waker + "; raise the limit only for the latter."
	case f.Waker != "":
		return "This looks like a deadlock, unless it waits for " + f.Waker + "."
	}
	return "This looks like a deadlock, which more time will not cure."
}
