package golang

import (
	"strings"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/remote"
)

func (p *program) waitOf(memory *remote.Memory, g goroutine, frames []stack.Frame) stack.Wait {
	parked := len(frames) > 0 && frames[0].Function == "runtime.gopark"
	switch {
	case g.status == statusRunning:
		return stack.Running
	case len(frames) == 0:
		return stack.Unclear
	case !parked && g.status != statusSyscall:
		return stack.Running
	}
	wait := waitAmong(frames)
	if wait == stack.Blocked && p.waitsForTimer(memory, g) {
		return stack.Timed
	}
	return wait
}

// waitAmong goes by the outermost known call between the user's code and the scheduler. An HTTP client, for one,
// is parked on a channel, but what it waits for is the network.
func waitAmong(frames []stack.Frame) stack.Wait {
	wait := stack.Unclear
	for _, frame := range frames {
		if frame.Own {
			break
		}
		known := waitIn(frame.Function)
		if known != stack.Unclear {
			wait = known
		}
	}
	return wait
}

func waitIn(function string) stack.Wait {
	switch function {
	case "runtime.chanrecv", "runtime.chansend", "runtime.selectgo", "runtime.block",
		"sync.runtime_notifyListWait", "sync.(*Mutex).Lock", "sync.(*RWMutex).Lock", "sync.(*RWMutex).RLock",
		"sync.(*WaitGroup).Wait":
		return stack.Blocked
	case "time.Sleep":
		return stack.Timed
	case "internal/poll.(*FD).Accept":
		return stack.ForClient
	case "internal/poll.runtime_pollWait", "net/http.(*persistConn).roundTrip", "net/http.(*Transport).getConn",
		"net/http.(*http2Transport).RoundTripOpt", "net/http.http2transportResponseBody.Read",
		"net/http/internal/http2.(*ClientConn).roundTrip", "net/http/internal/http2.(*Transport).RoundTripOpt",
		"net/http/internal/http2.transportResponseBody.Read",
		"net.(*Resolver).lookupIPAddr", "net.(*sysDialer).dialParallel", "os/exec.(*Cmd).awaitGoroutines":
		return stack.ForIO
	case "os.(*Process).Wait", "syscall.Wait4":
		return stack.ForChild
	}
	return stack.Unclear
}

// waitsForTimer looks through the channels of a receive or a select.
func (p *program) waitsForTimer(memory *remote.Memory, g goroutine) bool {
	const maxCases = 64
	l := p.layout
	if !l.hasChannels {
		return false
	}
	wait := memory.Word(g.address + l.waiting)
	for i := 0; i < maxCases && wait != 0; i++ {
		channel := memory.Word(wait + l.channel)
		if channel != 0 && p.willTick(memory, channel) {
			return true
		}
		wait = memory.Word(wait + l.nextWait)
	}
	return false
}

func (p *program) willTick(memory *remote.Memory, channel uint64) bool {
	l := p.layout
	if l.hasTimers && memory.Word(channel+l.timer) != 0 {
		return memory.Word(memory.Word(channel+l.timer)+l.timerWhen) != 0
	}
	// In a module for Go 1.22 or older a channel does not know its timer, and only its type tells.
	element := goType{p.module, memory.Word(channel + l.element)}
	return memory.Word(channel+l.buffers) == 1 && element.spelling() == "time.Time"
}

// waitsForTests reports whether the testing package keeps a goroutine waiting: for a subtest, or for
// its turn to run in parallel.
func waitsForTests(frames []stack.Frame) bool {
	for _, frame := range frames {
		if !inPackage(frame, "runtime") && !strings.HasPrefix(frame.Function, "testing/synctest.") {
			return inPackage(frame, "testing") && frames[0].Function == "runtime.gopark"
		}
	}
	return false
}
