//go:build unix

package diagnose

import (
	"fmt"
	"net/netip"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/timebox/timebox/internal/sys"
	pi "github.com/timebox/timebox/internal/sys/inspect"
)

const (
	step  = 250 * time.Millisecond
	stdin = "pipe:[1]"
)

// process is a child of the shell, with one thread whose call is about all the given files.
func process(name string, call pi.Call, files ...pi.File) pi.Process {
	pid := 100 + len(name)
	thread := pi.Thread{ID: pid, State: pi.Sleeping, Call: call, Timed: call == pi.CallSleep}
	for i := range files {
		if files[i].FD = i; call != pi.CallSleep && call != pi.CallHidden {
			thread.Waits = append(thread.Waits, pi.Wait{FD: i, Write: call == pi.CallWrite})
		}
	}
	return pi.Process{PID: pid, Parent: 2, Name: name, State: pi.Sleeping, ThreadCount: 1, Threads: []pi.Thread{thread}, Files: files, IO: &pi.IO{}}
}

func with(p pi.Process, change func(*pi.Process)) pi.Process {
	change(&p)
	return p
}

func socket(s pi.Socket) pi.File {
	s.Local = netip.MustParseAddrPort(fmt.Sprint("127.0.0.1:", 3000+s.ID))
	if s.Counted = s.Protocol == pi.TCP; !s.Remote.IsValid() {
		s.Remote = netip.MustParseAddrPort("127.0.0.1:80")
	}
	return pi.File{Kind: pi.FileSocket, Socket: &s}
}

var (
	connecting = socket(pi.Socket{ID: 1, State: pi.Connecting})
	listener   = socket(pi.Socket{ID: 2, State: pi.Listening})
	unanswered = socket(pi.Socket{ID: 3, Sent: 80, SinceSend: time.Minute, SinceRecv: time.Minute})
	keptAlive  = socket(pi.Socket{ID: 4, Sent: 80, Received: 900, SinceSend: time.Hour, SinceRecv: time.Minute})
	lookup     = socket(pi.Socket{ID: 5, Protocol: pi.UDP, Remote: netip.MustParseAddrPort("127.0.0.1:53")})
	ourStdin   = pi.File{Kind: pi.FilePipe, Path: stdin}
	otherPipe  = pi.File{Kind: pi.FilePipe, Path: "pipe:[2]"}
	watches    = pi.File{Kind: pi.FileWatcher}
	sleeper    = process("sleep", pi.CallSleep)
)

func locked(locks ...pi.Lock) pi.File {
	return pi.File{Kind: pi.FileRegular, Path: "/db", Locks: locks}
}

func sample(output string, processes ...pi.Process) Sample {
	shell := pi.Process{PID: 2, Name: "sh", Threads: []pi.Thread{{ID: 2, Call: pi.CallChild}}}
	end := strings.LastIndex(output, "\n") + 1
	return Sample{
		Snapshot: pi.Snapshot{Processes: append([]pi.Process{shell}, processes...)},
		Recent:   output[:end], Pending: output[end:], Lines: int64(strings.Count(output, "\n")), Bytes: int64(len(output)),
	}
}

func still(output string, processes ...pi.Process) func(int) Sample {
	return func(int) Sample { return sample(output, processes...) }
}

func watch(scene func(i int) Sample) *History {
	h := &History{Stdin: stdin}
	for i := 1; i <= 8; i++ {
		s := scene(i)
		s.At = time.Duration(i) * step
		h.Add(s)
	}
	return h
}

func spinning(i int) pi.Process {
	return with(process("cc1", pi.CallOther), func(p *pi.Process) { p.State, p.CPU = pi.Running, time.Duration(i)*step })
}

func downloading(i int) pi.Process {
	return process("wget", pi.CallRead, socket(pi.Socket{ID: 6, Received: uint64(i) * 100, SinceSend: time.Minute}))
}

func polling(i int, file pi.File) pi.Process {
	return with(process("sqlite3", pi.CallSleep, file), func(p *pi.Process) { p.Threads[0].Wakeups = uint64(i) })
}

// ticking is blocked but for its second thread, which polls with a timeout.
func ticking(program, thread string) pi.Process {
	p := process(program, pi.CallFutex)
	p.ThreadCount, p.Threads = 2, append(p.Threads, pi.Thread{ID: 9, Name: thread, Call: pi.CallPoll, Timed: true})
	return p
}

func TestDiagnose(t *testing.T) {
	curl := process("curl", pi.CallPoll, connecting)
	for _, c := range []struct {
		name, want string
		scene      func(i int) Sample
	}{
		{"a handshake", "connect curl", still("", curl, sleeper)},
		{"a lookup", "dns curl", still("", process("curl", pi.CallPoll, lookup))},
		{"a handshake beside an idle connection", "connect node", still("", process("node", pi.CallPoll, keptAlive, connecting))},
		{"a handshake beside a compile", "busy cc1", func(i int) Sample { return sample("", curl, spinning(i)) }},
		{"a handshake beside a download", "transferring wget", func(i int) Sample { return sample("", curl, downloading(i)) }},
		{"a handshake beside output", "sleeping sleep", func(i int) Sample { return sample(strings.Repeat("x\n", i), curl, sleeper) }},
		{"a request to our own server", "reply curl", still("", process("server", pi.CallRead, listener), process("curl", pi.CallPoll, unanswered))},
		{"a request with calls hidden", "reply curl", still("", process("curl", pi.CallHidden, unanswered))},
		{"a sleep beside an idle connection", "sleeping python", still("", process("python", pi.CallSleep, keptAlive))},
		{"a dev server with all its extras", "listening node", still("", process("node", pi.CallPoll, ourStdin, keptAlive, listener, watches))},
		{"a server after the tests", "finished node", still("Tests:       1 passed, 1 total\n", process("node", pi.CallPoll, listener))},
		{"other work after the tests", "sleeping sleep", still("== 3 passed in 0.1s ==\n"+strings.Repeat("deploy\n", 9), sleeper)},
		{"watch mode after the tests", "watching node", still("Tests  1 passed (1)\nWaiting for file changes\n", process("node", pi.CallPoll, ourStdin, watches))},
		{"a prompt in an event loop", "stdin node", still("Name? ", process("node", pi.CallPoll, ourStdin, keptAlive))},
		{"a pipeline's reader", "watching tail", still("", process("tail", pi.CallPoll, watches), process("egrep", pi.CallRead, otherPipe))},
		{"a password", "terminal ssh", still("", process("ssh", pi.CallRead, pi.File{Kind: pi.FileTerminal, Path: "/dev/tty"}))},
		{"an editor on our stdin", "terminal vim", still("", process("vim", pi.CallPoll, ourStdin))},
		{"stopped for the terminal", "terminal sleep", still("", with(sleeper, func(p *pi.Process) { p.State, p.StopSignal = pi.Stopped, sys.Signal(syscall.SIGTTIN) }))},
		{"stopped", "stopped sleep", still("", with(sleeper, func(p *pi.Process) { p.State, p.StopSignal = pi.Stopped, sys.Stop }))},
		{"a blocked lock", "lock flock", still("", process("flock", pi.CallLock, locked(pi.Lock{PID: 9})))},
		{"a polled lock", "lock sqlite3", func(i int) Sample { return sample("", polling(i, locked(pi.Lock{PID: 9, Exclusive: true}))) }},
		{"shared locks only", "sleeping sqlite3", func(i int) Sample { return sample("", polling(i, locked(pi.Lock{PID: 9}, pi.Lock{Own: true}))) }},
		{"one sleep with a locked file open", "sleeping sqlite3", still("", polling(1, locked(pi.Lock{PID: 9, Exclusive: true})))},
		{"a full pipe", "pipe yes", still("", process("yes", pi.CallWrite, otherPipe), sleeper)},
		{"a deadlock", "threads python", still("", process("python", pi.CallFutex))},
		{"a deadlock beside the JVM's timer", "threads java", still("", ticking("java", "VM Periodic Tas"))},
		{"a deadlock beside V8's timer", "threads node", still("", ticking("node", "node"))},
		{"a timer of the program's", "sleeping app", still("", ticking("app", "app"))},
		{"a disk", "disk cp", still("", with(process("cp", pi.CallOther), func(p *pi.Process) { p.State = pi.Disk }))},
		{"a setuid program beside a sleep", "unknown sudo", still("", with(process("sudo", pi.CallHidden), func(p *pi.Process) { p.FilesHidden = true }), sleeper)},
	} {
		f := watch(c.scene).Diagnose()
		if got := string(f.Kind) + " " + f.Program; got != c.want || !strings.Contains(f.Clause("was"), f.Program+" (pid ") || f.Suggestion(Situation{}) == "" {
			t.Errorf("%s: got %s (%s), want %s", c.name, got, f.Clause("was"), c.want)
		}
	}
}

func TestFreshAttemptsDoNotResetTheConnectClock(t *testing.T) {
	for line, want := range map[string]time.Duration{"curl: (28) Connection timed out\n": step, "compiled one more file\n": 8 * step} {
		since, ok := watch(func(i int) Sample {
			return sample(strings.Repeat(line, i), process("curl", pi.CallPoll, socket(pi.Socket{ID: uint64(i), State: pi.Connecting})))
		}).Connecting()
		if !ok || since != want {
			t.Errorf("with %q: since %v, want %v", line, since, want)
		}
	}
}

func TestSignsOfWork(t *testing.T) {
	writing := func(threads int, size uint64) func(int) Sample {
		return func(i int) Sample {
			return sample("", with(sleeper, func(p *pi.Process) {
				p.ThreadCount, p.IO = threads, &pi.IO{WriteBytes: uint64(i) * size, WriteCalls: uint64(i)}
			}))
		}
	}
	for _, c := range []struct {
		name   string
		active bool
		scene  func(i int) Sample
	}{
		{"a compile", true, func(i int) Sample { return sample("", spinning(i)) }},
		{"a download", true, func(i int) Sample { return sample("", downloading(i)) }},
		{"small writes", true, writing(1, 2)},
		{"a process that ran with an uncounted pipe", true, func(i int) Sample {
			return sample("", with(sleeper, func(p *pi.Process) { p.CPU, p.IO = time.Duration(i), &pi.IO{Uncounted: pi.ThroughPipes} }))
		}},
		{"a hidden process", true, still("", with(sleeper, func(p *pi.Process) { p.FilesHidden = true }))},
		{"an event loop waking itself", false, writing(7, 8)},
		{"a spinner", false, func(i int) Sample { return sample(strings.Repeat("-", i), sleeper) }},
	} {
		if got := watch(c.scene).LastActive() == 8*step; got != c.active {
			t.Errorf("%s: active is %v", c.name, got)
		}
	}
}
