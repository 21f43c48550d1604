package diagnose

import (
	"strconv"

	"github.com/timebox/timebox/envelope"
)

// kind is all that is known of one kind of diagnosis.
type kind struct {
	name  envelope.Kind
	rules []rule
	// wording completes "PROGRAM was ..." or, for a failure, "PROGRAM exited with status 1: ...".
	wording func(Finding) string
	advice  func(Finding, Situation) string
}

// rule finds a kind. Of the rules that fit, the one with the lowest rank wins. It has one of three forms.
type rule struct {
	rank int
	// overTime looks at how the tree has changed.
	overTime func(*History) *Finding
	// atRest looks at what the tree waits for in one sample. Such rules have ranks from firstAtRest to lastAtRest.
	atRest func(*view) *Finding
	// inLine looks at one of a failed command's last lines, which come latest first.
	inLine func(lines []string, at int) *Finding
}

const firstAtRest, lastAtRest = 100, 899

// kinds is the table of kinds. docs/reference/diagnosis.md describes each.
func kinds() []kind {
	return []kind{
		{envelope.KindMemory, []rule{{rank: 1, overTime: (*History).findHog}}, memoryWording, memoryAdvice},
		{
			envelope.KindConnect,
			[]rule{{rank: 10, overTime: (*History).findHandshake}},
			connectWording, failsSooner("Check the address and that the host is reachable from here"),
		},
		{
			envelope.KindDNS,
			[]rule{{rank: 20, overTime: (*History).findLookup}},
			withAddress("waiting for a DNS answer from "),
			failsSooner("Check the name server, and whether this machine has network access"),
		},
		{
			envelope.KindTransferring,
			[]rule{{rank: 30, overTime: (*History).findTransfer}},
			withAddress("transferring data with "), workAdvice,
		},
		{
			envelope.KindBusy,
			[]rule{{rank: 40, overTime: (*History).findBusy}, {rank: 900, overTime: (*History).findLightWork}},
			words("busy"), busyAdvice,
		},
		{
			envelope.KindStopped,
			[]rule{{rank: 100, atRest: (*view).stopped}},
			words("stopped by a signal"),
			advise("Find out what sent it STOP or TSTP; it does nothing until it gets CONT."),
		},
		{
			envelope.KindLock,
			[]rule{{rank: 120, atRest: (*view).lock}},
			lockWording, lockAdvice,
		},
		{
			envelope.KindTerminal,
			[]rule{{rank: 140, atRest: (*view).terminal}, {rank: 325, atRest: (*view).unseenDialogue}},
			func(f Finding) string {
				return f.pick("waiting for input on the terminal",
					variants{Background: "stopped for touching the terminal", Interactive: "waiting for a person"})
			},
			inputAdvice,
		},
		{
			envelope.KindStdin,
			[]rule{
				{rank: 160, atRest: (*view).prompted},
				{rank: 320, atRest: (*view).readingStdin},
				{rank: 330, atRest: (*view).unseenQuestion},
			},
			words("waiting for input on stdin"), inputAdvice,
		},
		{
			envelope.KindFinished,
			[]rule{
				{rank: 180, atRest: (*view).finished},
				{rank: 182, atRest: (*view).testsOver},
				{rank: 244, atRest: (*view).mainReturned},
				{rank: 245, atRest: (*view).idleHelpers},
			},
			finishedWording,
			finishedAdvice,
		},
		{
			envelope.KindPipe,
			[]rule{
				{rank: 5, overTime: (*History).findHeldPipe},
				{rank: 200, atRest: (*view).blockedPipe},
				{rank: 246, atRest: (*view).parkedOnPipe},
				{rank: 345, atRest: (*view).helpersFIFO},
				{rank: 440, atRest: (*view).emptyPipe},
			},
			func(f Finding) string {
				return f.pick("blocked on a full pipe", variants{
					Unopened: "blocked opening a FIFO", Unwritten: "reading a pipe to which nothing writes",
					HeldOpen:   "reading a pipe that only the leftover " + f.holder() + " holds open",
					WorkerLost: f.lostWorker(),
				})
			},
			func(f Finding, _ Situation) string {
				return f.pick("Make the pipe's reader read; a parent that waits for its child before reading causes this.", variants{
					Unopened:   "Start the process that should open the FIFO's other end.",
					WorkerLost: lostWorkerAdvice,
					Unwritten:  "Make the pipe's writer send its data or close its end.",
					HeldOpen: "Redirect the output of " + f.holder() +
						" where it is started, as with >log 2>&1; until then the pipe cannot end.",
				})
			},
		},
		{
			envelope.KindDisk,
			[]rule{{rank: 220, atRest: (*view).disk}},
			words("in uninterruptible I/O"),
			advise("Check for a slow or failing disk, or an unreachable network mount."),
		},
		{
			envelope.KindReply,
			[]rule{
				{rank: 240, atRest: (*view).awaitedReply},
				{rank: 300, atRest: (*view).silentPeerOfLeaf},
				{rank: 390, atRest: (*view).silentPeerOfWrapper},
			},
			func(f Finding) string {
				return f.pick("waiting for a reply from ", variants{
					Midway: "waiting for more from ", Quiet: "idle, with a silent connection to ",
					NotTaking: "blocked sending to ",
					Proxied:   "waiting for a host behind the proxy at ",
				}) + f.Address
			},
			replyAdvice,
		},
		{
			envelope.KindListening,
			[]rule{{rank: 260, atRest: (*view).listening}, {rank: 340, atRest: (*view).localServer}},
			listeningWording, serverAdvice,
		},
		{
			envelope.KindWatching,
			[]rule{{rank: 242, atRest: (*view).crashedUnderWatcher}, {rank: 280, atRest: (*view).watching}},
			func(f Finding) string {
				return f.pick("watching for file changes",
					variants{Crashed: "watching for file changes after its program had crashed"})
			},
			watchAdvice,
		},
		{
			// A deadlock outranks a sleep: the sleep will end, and is often a loop that waits for the other.
			envelope.KindThreads,
			[]rule{
				{rank: 250, atRest: (*view).blockedNonServer},
				{rank: 256, atRest: (*view).idleNodeTest},
				{rank: 350, atRest: (*view).blockedThread},
				{rank: 360, atRest: (*view).deadlockedLeaf},
				{rank: 400, atRest: (*view).deadlockedWrapper},
			},
			func(f Finding) string {
				if f.Advancing && f.Variant == Stuck {
					return "waiting for other work"
				}
				return f.pick("blocked with every thread waiting on another", variants{
					Stuck: "blocked", IdleLoop: "waiting in its event loop, with no timer set",
					Unvisited:  "waiting for a client to connect",
					WorkerLost: f.lostWorker(), Unsettled: "awaiting an event",
				})
			},
			deadlockAdvice,
		},
		{
			envelope.KindSleeping,
			[]rule{
				{rank: 252, atRest: (*view).sleepingNonServer},
				{rank: 258, atRest: (*view).pollingScript},
				{rank: 370, atRest: (*view).sleepingThread},
				{rank: 380, atRest: (*view).sleepingLeaf},
				{rank: 420, atRest: (*view).sleepingWrapper},
			},
			sleepWording, sleepAdvice,
		},
		{
			envelope.KindUnknown,
			[]rule{{rank: 999, overTime: (*History).findNothing}},
			func(f Finding) string { return "unknown: " + f.Reason },
			func(_ Finding, s Situation) string {
				return "Read the output so far before you retry" +
					s.Caller.Offer("; --on-timeout detach keeps the command alive for a closer look") + "."
			},
		},
		{
			envelope.KindPortInUse,
			[]rule{{rank: 1000, inLine: portInUse}},
			portWording,
			func(f Finding, s Situation) string {
				if len(f.Ports) == 0 {
					return s.Caller.Say("Use another port, or free this one with `timebox proc cleanup-port PORT`.")
				}
				return s.Caller.Say("The server may be up already; see `timebox proc list`. Otherwise use another port, " +
					"or free this one with `timebox proc cleanup-port " + strconv.Itoa(f.Ports[0]) + "`.")
			},
		},
		{
			envelope.KindMissingDependency,
			[]rule{{rank: 1010, inLine: missingDependency}},
			words("a dependency is missing"),
			advise("Install what the output names, or fix its path, before you retry."),
		},
		{
			envelope.KindSyntaxError,
			[]rule{{rank: 1020, inLine: syntaxError}},
			words("it reported a syntax error"),
			advise("Fix the place that the output names; a retry will fail in the same way."),
		},
	}
}
