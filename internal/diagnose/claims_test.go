//go:build unix

package diagnose

import (
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/stack"
	pi "github.com/timebox/timebox/internal/sys/inspect"
)

const jestSummary = "Tests:       2 passed, 2 total\nRan all test suites.\n"

func withThread(p pi.Process, t pi.Thread) pi.Process {
	t.ID = 9
	p.ThreadCount, p.Threads = 2, append(p.Threads, t)
	return p
}

// loop is a Node process with a timer, which waits for the given files.
func loop(arguments string, files ...pi.File) pi.Process {
	p := process("node", pi.CallPoll, append(files, pi.File{Path: "anon_inode:[eventfd]"})...)
	p.Arguments, p.Threads[0].Timed = strings.Fields("node "+arguments), true
	return p
}

// exchanges is a connection on which n requests of the given size have been answered.
func exchanges(n int, size uint64) pi.File {
	return socket(pi.Socket{
		ID: 7, Sent: uint64(n) * size, Received: uint64(n) * size, SegmentsOut: uint32(n), SegmentsIn: uint32(n),
		SinceSend: 100 * time.Millisecond, SinceRecv: 100 * time.Millisecond,
	})
}

// printing gives a scene one more line at each sample.
func printing(format string, processes ...pi.Process) func(int) Sample {
	return func(i int) Sample {
		output := ""
		for n := range i {
			output += strings.ReplaceAll(format, "#", fmt.Sprint(n))
		}
		s := sample(output, processes...)
		s.Growth = int64(i)
		return s
	}
}

// fromThird holds a scene's output back until the third sample.
func fromThird(output string, processes ...pi.Process) func(int) Sample {
	return func(i int) Sample {
		s := sample(output, processes...)
		if i < 3 {
			s = sample("", processes...)
		}
		s.Processes[0].Start = 1
		return s
	}
}

func TestAFindingClaimsOnlyWhatIsKnown(t *testing.T) {
	opensFIFO := pi.Thread{Call: pi.CallOpenFIFO}
	blocked := process("app", pi.CallFutex)
	waiting := standing(stack.Blocked, stack.Frame{Function: "wait"}, own("main", "/a"))
	waiting.Threads[0].ID, waiting.Threads[0].UsesPool = blocked.PID, true
	worker := with(process("worker", pi.CallFutex), func(p *pi.Process) { p.Parent, p.Forked = blocked.PID, true })
	unanswered := exchanges(3, 50)
	unanswered.Socket.AckedLater = true
	seeded := func(socketsAge time.Duration) func(int) Sample {
		return func(int) Sample {
			s := sample("done\n", loop("seed.js", exchanges(3, 50)))
			s.Silent, s.SocketsAge = 170*time.Millisecond, socketsAge
			return s
		}
	}
	late := func(p *pi.Process) { p.Start = uint64(time.Second / pi.StartUnit) }
	server := process("server", pi.CallRead, listener)
	sqlite := func(nap time.Duration) func(int) Sample {
		return func(i int) Sample {
			p := process("app", pi.CallSleep, locked(pi.Lock{Own: true, Exclusive: true}), locked())
			p.Threads[0].Wakeups, p.Threads[0].Timeout = uint64(i), nap
			return sample("", p)
		}
	}
	for _, c := range []struct {
		name string
		// want matches the kind, the clause and the advice.
		want  string
		scene func(int) Sample
		dump  *stack.Dump
	}{
		{"a helper's FIFO in a server", "^listening", still("", withThread(server, opensFIFO)), nil},
		{"a helper's FIFO beside a sleep", "^sleeping", still("", withThread(sleeper, opensFIFO)), nil},
		{"a FIFO that the first thread waits for", "^pipe", still("", withThread(blocked, opensFIFO)), nil},

		{"jest after its summary", `^finished.* the runner's --forceExit\.$`, still(jestSummary, loop("jest")), nil},
		{"vitest after its summary", `^finished.*alive\.$`, still("Tests  1 passed (1)\n", loop("vitest")), nil},
		{"another runner's summary", "^sleeping", still(jestSummary, loop("mocha")), nil},
		{"a runner that began after the summary", "^unknown", fromThird(jestSummary, with(loop("jest"), late)), nil},
		{"a banner after the summary", "^unknown", still(jestSummary+"> api@1.0.0 test\n", loop("jest")), nil},
		{"watch mode by its flag", "^watching", still(jestSummary, loop("jest --watchAll")), nil},
		{"watch mode by its watches", "^watching", still(jestSummary, loop("scripts/test.js", watches)), nil},
		{"a server that logs after the summary", "^finished.*end it", fromThird(jestSummary+strings.Repeat("GET /\n", 9), server), nil},
		{"a server that began after the summary", "^listening", fromThird(jestSummary, with(server, late)), nil},

		{"a connection left open", "^finished.*left open", still("done\n", loop("seed.js", exchanges(3, 50))), nil},
		{"a connection left open, in a slow sample", "^finished", seeded(80 * time.Millisecond), nil},
		{"output from before the last answer", "^reply", seeded(0), nil},
		{"a query in the tick of the last answer", "^reply.*waiting for a lock", still("updating\n", loop("seed.js", unanswered)), nil},
		{"one request, partly answered", "^reply.*either", still("200\n", loop("get.js", exchanges(1, 50))), nil},
		{"a poll", "^sleeping.*polling 127", func(i int) Sample { return sample("", loop("wait.js", exchanges(i, 90))) }, nil},
		{"a run of queries", "^transferring", func(i int) Sample { return sample("", loop("load.js", exchanges(100*i, 90))) }, nil},

		{"a refusal", "^sleeping.*127.0.0.1:6379 had refused", printing("connect ECONNREFUSED 127.0.0.1:6379\n", sleeper), nil},
		{"refusals with traces", "had refused", printing("Connection refused\n at a\n at b\n at c\n", sleeper), nil},
		{"a refusal that is over", "on a timer", still("Connection refused\nconnected\n", sleeper), nil},
		{"two connections to one database", "^lock.*another of its connections", sqlite(100 * time.Millisecond), nil},
		{"a sleep inside a transaction", "^sleeping", sqlite(time.Second), nil},
		{"a script beside its compiler", "^sleeping: app.js", still("", loop("app.js"), with(ticking("esbuild", "esbuild"), func(p *pi.Process) { p.Parent = loop("").PID })), nil},
		{"a delay in .NET", "^unknown", still("", ticking("dotnet", ".NET Timer")), nil},
		{"a runtime that was not read", "^unknown", still("", ticking("app", "app")), nil},

		{"a pool that has lost a worker", `^threads.*worker \(pid 106\) had ended`, func(i int) Sample {
			if i < 3 {
				return sample("", blocked, worker)
			}
			return sample("", blocked)
		}, waiting},
		{"a library's thread", `^finished.*serve \(db.py\)`, still("", blocked), &stack.Dump{MainReturned: true, Threads: []stack.Thread{
			{ID: blocked.PID, Frames: []stack.Frame{{Function: "_shutdown", File: "/lib/threading.py"}}},
			{ID: 9, Frames: []stack.Frame{{Function: "serve", File: "/lib/db.py"}, {Function: "run", File: "/lib/threading.py"}}},
		}}},

		{"a run that prints", "^threads.*more time unless", printing("row #\n", blocked), waiting},
		{"a run that says it waits", "deadlock", printing("waiting, # s\n", blocked), waiting},
		{"a run that repeats itself", "deadlock", printing("alive\n", blocked), waiting},
		{"a thread that is woken", "more time unless", func(i int) Sample {
			return sample("", with(process("app", pi.CallFutex), func(p *pi.Process) { p.Threads[0].Wakeups = uint64(i) }))
		}, waiting},
	} {
		h := &History{Stdin: stdin, Command: 2}
		for i := 1; i <= 8; i++ {
			s := c.scene(i)
			s.At = time.Duration(i) * step
			h.Add(s)
		}
		f := h.DiagnoseWith(Stacks{ByPID: map[int]*stack.Dump{blocked.PID: c.dump}})
		got := string(f.Kind) + ": " + f.Clause("was") + ". " + f.Suggestion(Situation{Limit: envelope.Timeout})
		if !regexp.MustCompile(c.want).MatchString(got) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestHousekeepingIsNoWork(t *testing.T) {
	writes := func(p pi.Process, i int, size uint64) pi.Process {
		p.ThreadCount, p.IO = 5, &pi.IO{WriteBytes: uint64(i) * size, WriteCalls: uint64(i)}
		return p
	}
	compiles := func(size uint64) func(int) Sample {
		return func(i int) Sample {
			host := writes(loop("vite"), i, 13)
			return sample("", host, with(writes(process("esbuild", pi.CallRead), i, size), func(p *pi.Process) { p.Parent = host.PID }))
		}
	}
	for _, c := range []struct {
		name   string
		active bool
		scene  func(int) Sample
	}{
		{"a compiler's pings", false, compiles(33)},
		{"a compiler's results", true, compiles(4000)},
		{"pings on a connection", false, func(i int) Sample { return sample("", writes(loop("a.js", exchanges(i, 7)), i, 7)) }},
		{"paced requests to another's server", true, func(i int) Sample { return sample("", loop("a.js", exchanges(i, 90))) }},
		{"the same poll of its own server", false, func(i int) Sample {
			accepts := socket(pi.Socket{ID: 8, State: pi.Listening})
			accepts.Socket.Local = netip.MustParseAddrPort("127.0.0.1:80")
			return sample("", loop("a.js", exchanges(i, 90), accepts))
		}},
		{"a channel between its own processes", false, func(i int) Sample {
			client := loop("a.ts", socket(pi.Socket{ID: 8, Protocol: pi.Unix, Peer: "/tmp/tsx", PeerID: 9}))
			client.Threads[0].Wakeups = uint64(20 * i)
			return sample("", client, process("tsx", pi.CallPoll, socket(pi.Socket{ID: 9, Protocol: pi.Unix})))
		}},
	} {
		if got := watch(c.scene).LastActive() == 8*step; got != c.active {
			t.Errorf("%s: active is %v", c.name, got)
		}
	}
}
