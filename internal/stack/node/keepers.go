package node

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/timebox/timebox/internal/stack"
	v8 "github.com/timebox/timebox/internal/stack/v8"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/units"
)

// keeper is something that keeps an event loop alive.
type keeper struct {
	name string
	// secondary means that it mostly comes with another, as a pipe does with a child.
	secondary bool
	// isHelper means that it is a worker, a child, or a way to talk to one.
	isHelper bool
	wait     stack.Wait
	// mayAnswer means that an await may well be for it, though no promise shows that.
	mayAnswer bool
	// callback is the user's function that it would call, if there is one.
	callback v8.Value
}

const serverOnPort = "a server on port "

func (p *process) keepersOf(t *thread) (keepers []keeper) {
	handles, _ := t.loop.handles()
	for _, h := range handles {
		if !h.referenced || h.address == t.loop.clock {
			continue
		}
		owner := h.wrap.Get("Symbol(owner_symbol)")
		// The channel to the parent has no object of its own.
		if h.kind == pipeHandle && h.wrap == t.loop.process().Get("Symbol(kChannelHandle)") {
			owner = t.loop.process()
		}
		k := p.describeHandle(h, owner)
		for _, event := range []string{"request", "connection", "data", "message", "change", "close"} {
			for _, listener := range each(owner.Get("_events", event)) {
				k.callback = cmp.Or(k.callback, p.unwrap(listener))
			}
		}
		k.callback = cmp.Or(k.callback, p.unwrap(owner.Get("_httpMessage", "_events", "response")))
		if k.name != "" {
			keepers = append(keepers, k)
		}
	}
	if t.loop.hasRequests() {
		keepers = append(keepers,
			keeper{name: "an operation that has not returned", wait: stack.ForIO, mayAnswer: true})
	}
	for _, timer := range t.timers {
		if timer.referenced() {
			keepers = append(keepers, p.describeTimer(timer))
		}
	}
	return keepers
}

func (p *process) describeTimer(t timer) keeper {
	delay := units.Format(t.delay())
	k := keeper{name: "a timer of " + delay, wait: stack.Timed}
	if t.object.Get("_repeat").Exists() {
		k.name = "an interval of " + delay
	}
	// The await that it resumes is the better place.
	if !t.callback.Resumes().Exists() && !t.isRunners() {
		k.callback = p.unwrap(t.callback)
	}
	return k
}

// describeHandle gives no name to one that is only a part of another.
func (p *process) describeHandle(h handle, owner v8.Value) keeper {
	switch h.kind {
	case tcpHandle, pipeHandle, terminalHandle:
		return p.describeStream(h, owner)
	case udpHandle:
		return keeper{name: "a UDP socket", wait: stack.ForIO}
	case pollHandle:
		return keeper{name: "a socket", wait: stack.ForIO, mayAnswer: true}
	case watcherHandle, pollingWatcherHandle:
		return keeper{name: "a file watcher", wait: stack.ForIO}
	case childHandle:
		isAwaited := hasListener(owner, "exit", "close", "message")
		return keeper{
			name:     "a child (pid " + strconv.Itoa(p.heap.Int(h.address+childPIDAt)) + ")",
			isHelper: true, wait: stack.ForChild, mayAnswer: isAwaited,
		}
	case timerHandle:
		return keeper{name: "a timer", wait: stack.Timed}
	case asyncHandle:
		if h.wrap.Exists() {
			listener := h.wrap.Get("Symbol(kEvents)").Entry("message").Get("next", "listener")
			return keeper{
				name: "a message port", secondary: true, isHelper: true,
				wait: stack.Blocked, callback: p.unwrap(listener),
			}
		} else if len(p.threads) > 1 {
			return keeper{name: "a worker thread", isHelper: true, wait: stack.Blocked}
		}
		return keeper{name: "a native addon", wait: stack.ForIO, mayAnswer: true}
	}
	return keeper{}
}

func (p *process) describeStream(h handle, owner v8.Value) keeper {
	process, fd := p.target.Process(), p.heap.Int(h.address+streamFileAt)
	var socket *inspect.Socket
	if file := process.File(fd); file != nil {
		socket = file.Socket
	}
	switch {
	case fd == 0:
		return keeper{name: "stdin", wait: stack.ForIO, mayAnswer: true}
	case h.kind == pipeHandle && p.heap.Int(h.address+pipeIsChannelAt) != 0:
		return keeper{name: "a channel to another process", secondary: true, isHelper: true, wait: stack.Blocked}
	case socket == nil && h.kind == tcpHandle:
		return keeper{name: "a socket", wait: stack.ForIO, mayAnswer: true}
	case socket != nil && socket.State == inspect.Listening && socket.Protocol == inspect.TCP:
		return keeper{name: serverOnPort + strconv.Itoa(int(socket.Local.Port())), wait: stack.ForClient}
	case socket != nil && socket.State == inspect.Listening:
		return keeper{name: "a server on a Unix socket", wait: stack.ForClient}
	case socket == nil || socket.Address() == "":
		return keeper{
			name: "a pipe", secondary: true, isHelper: true, wait: stack.ForChild,
			mayAnswer: hasListener(owner, "data", "readable"),
		}
	case socket.Protocol == inspect.TCP && slices.Contains(process.ListeningPorts(), int(socket.Local.Port())):
		return keeper{}
	}
	// The client of a database keeps its connection between queries. One of HTTP keeps the loop alive only during a
	// request.
	isRequest := !owner.IsObject() || owner.Get("_httpMessage").IsObject() || owner.Get("Symbol(parser)").IsObject()
	return keeper{
		name: "a connection to " + socket.Address(), wait: stack.ForIO, mayAnswer: isRequest || socket.SegmentsOut < 2,
	}
}

func hasListener(emitter v8.Value, events ...string) bool {
	return slices.ContainsFunc(events, func(event string) bool { return emitter.Get("_events", event).IsObject() })
}

// namesOf names each keeper once. A leak in each test leaves a crowd of servers, which are counted instead.
func namesOf(keepers []keeper) (names []string) {
	const maxServers = 3
	hasPrimary := slices.ContainsFunc(keepers, func(k keeper) bool { return !k.secondary })
	named := map[string]bool{}
	for _, k := range keepers {
		if k.secondary != hasPrimary && !named[k.name] {
			names, named[k.name] = append(names, k.name), true
		}
	}
	others := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return strings.HasPrefix(name, serverOnPort)
	})
	if servers := len(names) - len(others); servers > maxServers {
		return append([]string{strconv.Itoa(servers) + " servers"}, others...)
	}
	return names
}
