package diagnose

import (
	"cmp"
	"strconv"
	"strings"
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
	return f.process() + " " + f.Wording()
}

// Clause is the finding as the end of a message, with the given verb: "is" or "was". It ends with the
// place, if that is known.
func (f Finding) Clause(verb string) string {
	subject := f.process()
	if f.Test != "" && !f.InCaller {
		subject, verb = f.test(), "is"
	}
	clause := subject + " " + verb + " " + f.Wording()
	switch {
	case f.Kind == envelope.KindUnknown && f.Program == "":
		clause = "the cause is " + f.Wording()
	case f.Kind == envelope.KindUnknown:
		clause = "what " + subject + " " + verb + " waiting for is " + f.Wording()
	case f.Lasted >= time.Second:
		clause += " (for " + units.Rough(f.Lasted) + ")"
	}
	if len(f.KeepsAlive) > 0 {
		clause += ", kept alive by " + text.List(f.KeepsAlive, 5)
	}
	return clause + f.place()
}

// test sets off a name that could be read as a part of the sentence.
func (f Finding) test() string {
	if strings.Contains(f.Test, " ") || f.Test != "" && !text.ContainsAny(f.Test, "Test", "test", "::", "_") {
		return "the test '" + f.Test + "'"
	}
	return f.Test
}

func (f Finding) place() string {
	switch {
	case f.LibraryThread != "":
		return "; a library's thread remains in " + f.LibraryThread
	case f.Location == "":
		return ""
	case f.AtCallback:
		return ", with a callback at " + f.Location
	case f.InCaller:
		return ", with " + cmp.Or(f.test(), "its caller") + " at " + f.Location
	case f.OtherSide != "":
		return ", with one thread waiting for a lock at " + f.OtherSide + " and another at " + f.Location
	case f.Kind == envelope.KindUnknown || f.Kind == envelope.KindFinished:
		return "; a thread stands at " + f.Location
	}
	return " at " + f.Location
}

// Wording is the finding without its process. For a failure's cause it is a whole clause.
func (f Finding) Wording() string { return f.row().wording(f) }

func (f Finding) process() string { return text.Process(cmp.Or(f.Title, f.Program), f.PID) }
func (f Finding) holder() string  { return text.Process(f.HolderProgram, f.HolderPID) }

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

// variants has a text for each variant that needs its own.
type variants map[Variant]string

func (f Finding) pick(plain string, special variants) string {
	return cmp.Or(special[f.Variant], plain)
}

func words(wording string) func(Finding) string {
	return func(Finding) string { return wording }
}

func withAddress(wording string) func(Finding) string {
	return func(f Finding) string { return wording + f.Address }
}

func connectWording(f Finding) string {
	return "connecting to " + cmp.Or(f.Address, "an address that the system does not show")
}

func lockWording(f Finding) string {
	if f.HolderPID == 0 {
		return "waiting for a lock on " + f.Path
	}
	return "waiting for a lock on " + f.Path + ", held by " + f.holder()
}

func finishedWording(f Finding) string {
	return f.pick("idle after its tests had finished", variants{
		MainReturned: "kept alive by idle threads after its main function had returned",
		IdleHelpers:  "idle, with no await pending",
		Lingering:    "still listening after the tests had finished",
		LeftOpen:     "idle, with its connection to " + f.Address + " left open",
	})
}

func sleepWording(f Finding) string {
	return f.pick("waiting on a timer", variants{
		Polling: "polling " + f.Address,
		Refused: "waiting to try again after " + cmp.Or(f.Address, "a service") + " had refused its connection",
	})
}

func (f Finding) lostWorker() string {
	if f.Worker == 0 {
		return "waiting for a pool that has lost a worker"
	}
	return "waiting for a pool whose worker (pid " + strconv.Itoa(f.Worker) + ") had ended"
}

func listeningWording(f Finding) string {
	if len(f.Ports) == 0 {
		return "idle, listening on a Unix socket"
	}
	return "idle, listening on " + f.portList()
}

func portWording(f Finding) string {
	switch {
	case len(f.Ports) == 0:
		return "its address is already in use"
	case f.HolderPID == 0:
		return f.portList() + " is already in use"
	}
	return f.portList() + " is held by " + f.holder()
}
