package diagnose

import (
	"slices"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/survey"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// This file holds the rules for a tree that waits for a peer or for a client.

// awaitsReply reports whether the last word on a connection was ours. The times count in ticks; within one,
// a bare acknowledgement afterwards shows that the peer has had nothing to say.
func awaitsReply(s *inspect.Socket) bool {
	return s.Counted && s.Sent > 0 &&
		(s.Received == 0 || s.SinceSend < s.SinceRecv || s.SinceSend == s.SinceRecv && s.AckedLater)
}

// isClientEnd leaves out the connections that the tree's own servers accepted, and unnamed socket pairs.
func (v *view) isClientEnd(file *inspect.File) bool {
	s := file.Socket
	switch {
	case s == nil || s.State != inspect.Connected || v.isStdin(file):
		return false
	case s.Protocol == inspect.Unix:
		return s.Peer != ""
	}
	return !slices.Contains(v.ports, int(s.Local.Port()))
}

func (v *view) reply(p *inspect.Process, s *inspect.Socket, sending bool) *Finding {
	if v.mayBeTransferring(p) {
		f := found(envelope.KindUnknown, p)
		f.Reason = "it waits for " + s.Address() + ", but " + uncountedConnection
		return f
	}
	f := found(envelope.KindReply, p)
	f.OwnServer = isOwnServer(p, s)
	if f.Address = s.Address(); s.Counted {
		f.Lasted = min(s.SinceSend, s.SinceRecv, v.At)
	}
	switch {
	case sending:
		f.Variant = NotTaking
	case v.history.reachedOnlyProxy(s):
		f.Variant = Proxied
	case s.Received > 0 && !awaitsReply(s):
		f.Variant = Midway
	}
	return f
}

// awaitedReply needs evidence that the connection is what the program waits for, since servers and
// wrappers keep idle ones.
func (v *view) awaitedReply() *Finding {
	for w := range waiters(v.all()) {
		if v.isClientEnd(w.file) && (awaitsReply(w.file.Socket) || w.Write || w.direct()) {
			return v.reply(w.process, w.file.Socket, w.Write)
		}
	}
	for _, p := range v.all() {
		for i := range p.Files {
			// Where calls are hidden, an unanswered request is still plain to see.
			if file := &p.Files[i]; hidden(p) && v.isClientEnd(file) && awaitsReply(file.Socket) {
				return v.reply(p, file.Socket, false)
			}
		}
	}
	return nil
}

func (v *view) silentPeerOfLeaf() *Finding    { return v.silentPeer(v.leaves) }
func (v *view) silentPeerOfWrapper() *Finding { return v.silentPeer(v.wrappers) }

func (v *view) silentPeer(processes []*inspect.Process) *Finding {
	own := ownSocketsOf(v.Sample)
	for w := range waiters(processes) {
		s := w.file.Socket
		// A tool such as tsx keeps a channel open between its own processes.
		if !v.isClientEnd(w.file) || v.waitsElsewhere(w.process) ||
			s.Protocol == inspect.Unix && own.holdPeerOf(s) && w.thread.Call == inspect.CallPoll {
			continue
		}
		if flow := v.history.flows[s.ID]; flow.exchange != 0 && flow.moving(v.At) && w.thread.Timed {
			f := found(envelope.KindSleeping, w.process)
			f.Variant, f.Address = Polling, s.Address()
			return f
		}
		if w.Standing && w.thread.Timed {
			// Go shows the same for a sleep beside an idle connection as for a read with a deadline.
			f := found(envelope.KindUnknown, w.process)
			f.Reason = "it waits either for a timer or for " + w.file.Socket.Address() + ", which is silent"
			return f
		}
		f := v.reply(w.process, s, false)
		dump := v.history.stacks.ByPID[f.PID]
		if f.Variant == Midway && w.thread.Call == inspect.CallPoll && (!dump.HasOwnFrame() || dump.OnlyKeptAlive()) {
			f.Variant = Quiet
			if v.wentOnAfter(s) && !survey.IsRunner(w.process) {
				f.Kind, f.Variant = envelope.KindFinished, LeftOpen
			}
		}
		return f
	}
	return nil
}

// wentOnAfter reports whether a connection has carried a dialogue in which every request had its answer, and the
// program printed something after the last. A download that stalls is one request, or else goes to a web server.
func (v *view) wentOnAfter(s *inspect.Socket) bool {
	const tick, https = 10 * time.Millisecond, 443
	dialogue := s.SegmentsOut >= 2 && s.SegmentsIn >= s.SegmentsOut && s.Remote.Port() != https
	// An answer that trickled in for long may not be whole.
	prompt := s.SinceSend-s.SinceRecv < time.Second
	return dialogue && prompt && v.Bytes > 0 && v.Silent <= v.SocketsAge+s.SinceRecv+tick
}

func (v *view) listening() *Finding {
	var server *inspect.Process
	for _, p := range v.all() {
		if survey.IsRunner(p) || v.testIn(p) != "" || v.awaitsOwnServer(p) {
			continue
		}
		for _, file := range p.Files {
			// Workers inherit the listener, and so may an unrelated child that never accepts.
			if s := file.Socket; s != nil && s.Protocol == inspect.TCP && s.State == inspect.Listening &&
				(server == nil || p.PID == server.Parent || waitsVisibly(p, file.FD) && !hasWaits(server)) {
				server = p
			}
		}
	}
	if server == nil {
		return nil
	}
	f := found(envelope.KindListening, server)
	f.Ports = v.ports[:min(len(v.ports), 20)]
	return f
}

// awaitsOwnServer recognises a script that has started a server only to be its client.
func (v *view) awaitsOwnServer(p *inspect.Process) bool {
	threads := v.threadsOf(p)
	return len(threads) > 0 && threads[0].Role == stack.RunsMain &&
		threads[0].Wait == stack.ForIO && v.connectsToItself(p)
}

func (v *view) connectsToItself(p *inspect.Process) bool {
	return slices.ContainsFunc(p.Files, func(file inspect.File) bool {
		return v.isClientEnd(&file) && isOwnServer(p, file.Socket)
	})
}

func isOwnServer(p *inspect.Process, s *inspect.Socket) bool {
	return s.Remote.Addr().IsLoopback() && slices.Contains(p.ListeningPorts(), int(s.Remote.Port()))
}

func hasWaits(p *inspect.Process) bool {
	return slices.ContainsFunc(p.Threads, func(t inspect.Thread) bool { return len(t.Waits) > 0 })
}

// localServer is a server with only a Unix socket.
func (v *view) localServer() *Finding {
	for w := range waiters(v.leaves) {
		if s := w.file.Socket; s != nil && s.State == inspect.Listening && !survey.IsRunner(w.process) {
			f := found(envelope.KindListening, w.process)
			f.Ports = []int{}
			return f
		}
	}
	return nil
}
