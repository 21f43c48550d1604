package diagnose

import (
	"strconv"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/text"
	"github.com/timebox/timebox/internal/units"
)

// InConnectPhase reports whether the finding puts a timeout in the connect phase.
func (f Finding) InConnectPhase() bool {
	return f.Kind == envelope.KindConnect || f.Kind == envelope.KindDNS
}

// Brief is the finding in a few words, for a heartbeat. It is "" if nothing is known.
func (f Finding) Brief() string {
	if f.Kind == envelope.KindUnknown || f.Kind == "" {
		return ""
	}
	return text.Process(f.Program, f.PID) + " " + f.doing()
}

// Clause is the finding as the end of a message, with the given verb: "is" or "was".
func (f Finding) Clause(verb string) string {
	switch {
	case f.Kind == envelope.KindUnknown && f.Program == "":
		return "the cause is unknown: " + f.Reason
	case f.Kind == envelope.KindUnknown:
		return "what " + text.Process(f.Program, f.PID) + " " + verb + " waiting for is unknown: " + f.Reason
	}
	clause := text.Process(f.Program, f.PID) + " " + verb + " " + f.doing()
	if f.Lasted >= time.Second {
		clause += " (for " + units.Rough(f.Lasted) + ")"
	}
	return clause
}

func (f Finding) holder() string { return text.Process(f.HolderProgram, f.HolderPID) }

func (f Finding) portList() string {
	ports := make([]string, len(f.Ports))
	for i, port := range f.Ports {
		ports[i] = strconv.Itoa(port)
	}
	if len(ports) == 1 {
		return "port " + ports[0]
	}
	return "ports " + text.List(ports, 4)
}

func (f Finding) doing() string {
	switch f.Kind {
	case envelope.KindConnect:
		return "connecting to " + f.Address
	case envelope.KindDNS:
		return "waiting for a DNS answer from " + f.Address
	case envelope.KindReply:
		return f.pick("waiting for a reply from ", Midway, "waiting for more from ", NotTaking, "blocked sending to ") + f.Address
	case envelope.KindLock:
		if f.HolderPID == 0 {
			return "waiting for a lock on " + f.Path
		}
		return "waiting for a lock on " + f.Path + ", held by " + f.holder()
	case envelope.KindStdin:
		return "waiting for input on stdin"
	case envelope.KindTerminal:
		return f.pick("waiting for input on the terminal", Background, "stopped for touching the terminal", Interactive, "waiting for a person")
	case envelope.KindPipe:
		return f.pick("blocked on a full pipe", Unopened, "blocked opening a FIFO", Unwritten, "reading a pipe to which nothing writes")
	case envelope.KindStopped:
		return "stopped by a signal"
	case envelope.KindListening:
		if len(f.Ports) == 0 {
			return "idle, listening on a Unix socket"
		}
		return "idle, listening on " + f.portList()
	case envelope.KindWatching:
		return "watching for file changes"
	case envelope.KindFinished:
		return "idle after its tests had finished"
	case envelope.KindSleeping:
		return "waiting on a timer"
	case envelope.KindThreads:
		return "blocked with every thread waiting on another"
	case envelope.KindDisk:
		return "in uninterruptible I/O"
	case envelope.KindTransferring:
		return "transferring data with " + f.Address
	}
	return "busy"
}

func (f Finding) pick(plain string, first Variant, firstText string, second Variant, secondText string) string {
	switch f.Variant {
	case first:
		return firstText
	case second:
		return secondText
	}
	return plain
}

// Cause is a failure's finding as the end of a message.
func (f Finding) Cause() string {
	switch {
	case f.Kind == envelope.KindMissingDependency:
		return "a dependency is missing"
	case f.Kind == envelope.KindSyntaxError:
		return "it reported a syntax error"
	case len(f.Ports) == 0:
		return "its address is already in use"
	case f.HolderPID == 0:
		return f.portList() + " is already in use"
	}
	return f.portList() + " is held by " + f.holder()
}
