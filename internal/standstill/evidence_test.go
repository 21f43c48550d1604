//go:build linux && !standin

package standstill

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/timebox/timebox/internal/stack/stacktest"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// look takes a program that makes the file "up" before it comes to rest. A housekeeping thread that wakes during a
// look spoils that one, which is why the watcher looks again.
func look(t *testing.T, dir string, command ...string) (obstacle Obstacle) {
	program := stacktest.StartIn(t, dir, command...)
	program.Until("the file up", func() bool {
		_, err := os.Stat(dir + "/up")
		return err == nil
	})
	snapshot := func() inspect.Snapshot {
		processes := program.Processes()
		for i := range processes {
			processes[i].Threads = nil
		}
		return inspect.Inspect(processes, inspect.Deep)
	}
	program.Until("a look during which nothing runs", func() bool {
		program.Settle(false)
		tree := Tree{Limit: 10 * time.Minute, Snapshot: snapshot(), Again: snapshot}
		obstacle = tree.FindObstacle(t.Context())
		before := Evidence{Again: snapshot().Processes}
		for _, p := range tree.Snapshot.Processes {
			before.Processes = append(before.Processes, Process{Process: p})
		}
		return before.isStill()
	})
	return obstacle
}

var python = flag.String("python", "python3", "the interpreter to test")

type wait struct {
	code string
	want Obstacle
}

func TestPython(t *testing.T) {
	t.Parallel()
	const source = `import asyncio, fcntl, faulthandler, multiprocessing, os, queue, select, signal, socket, struct, subprocess, threading, time, unittest
never = threading.Event()
def up(): open("up", "w").close()
class A(unittest.TestCase):
    def test_a(self):
        %s
`
	for name, c := range map[string]wait{
		"an event":               {"up(); never.wait()", None},
		"a join":                 {"t = threading.Thread(target=never.wait); t.start(); up(); t.join()", None},
		"a timeout past it":      {"up(); never.wait(3600)", None},
		"a sleep past it":        {"up(); time.sleep(3600)", None},
		"a task":                 {"up(); asyncio.run(asyncio.Event().wait())", None},
		"its own pipe":           {"r, w = os.pipe(); up(); os.read(r, 1)", None},
		"a child that has ended": {"p = subprocess.Popen('true'); os.waitid(os.P_PID, p.pid, os.WEXITED | os.WNOWAIT); up(); never.wait()", None},

		"a timeout":                {"up(); never.wait(300)", Timer},
		"a sleep":                  {"up(); time.sleep(300)", Timer},
		"another's timer":          {"threading.Timer(300, never.set).start(); up(); never.wait()", Timer},
		"a task's timer":           {"up(); asyncio.run(asyncio.sleep(300))", Timer},
		"a watchdog":               {"faulthandler.dump_traceback_later(300); up(); never.wait()", Timer},
		"an alarm":                 {"signal.signal(signal.SIGALRM, print); up(); never.wait()", Signal},
		"a handler":                {"signal.signal(signal.SIGUSR1, print); up(); never.wait()", Signal},
		"a handler for INT":        {"signal.signal(signal.SIGINT, lambda *_: never.set()); up(); never.wait()", Signal},
		"a real-time signal":       {"signal.signal(signal.SIGRTMIN, print); up(); never.wait()", Signal},
		"pause":                    {"up(); signal.pause()", Signal},
		"sigwait":                  {"up(); signal.sigwait([signal.SIGUSR1])", Hidden},
		"a listener":               {"s = socket.create_server(('127.0.0.1', 0)); up(); s.accept()", Outside},
		"a datagram":               {"s = socket.socket(type=socket.SOCK_DGRAM); s.bind(('127.0.0.1', 0)); up(); s.recv(1)", Outside},
		"a socket's timeout":       {"a, b = socket.socketpair(); a.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack('ll', 300, 0)); up(); a.recv(1)", Outside},
		"a hang-up":                {"s = socket.create_server(('127.0.0.1', 0)); p = select.poll(); p.register(s, select.POLLRDHUP); up(); p.poll()", Hidden},
		"an exceptional state":     {"s = socket.create_server(('127.0.0.1', 0)); up(); select.select([], [], [s])", Hidden},
		"a FIFO":                   {"os.mkfifo('f'); r, w = os.open('f', os.O_RDWR), os.open('f', os.O_RDWR); up(); os.read(r, 1)", Outside},
		"opening a FIFO":           {"os.mkfifo('f'); up(); open('f')", Outside},
		"a file lock":              {"a, b = open('l', 'w'), open('l', 'w'); fcntl.flock(a, fcntl.LOCK_EX); up(); fcntl.flock(b, fcntl.LOCK_EX)", Outside},
		"a shared semaphore":       {"s = multiprocessing.get_context('fork').Semaphore(0); up(); s.acquire()", Outside},
		"a child":                  {"p = subprocess.Popen(['sleep', '3600']); up(); p.wait()", OtherChild},
		"a fork":                   {"os.fork() or (up(), never.wait()); os.wait()", OtherChild},
		"a child that is a filter": {"p = subprocess.Popen('cat', stdin=subprocess.PIPE); up(); never.wait()", OtherChild},
	} {
		t.Run(name, func(t *testing.T) {
			dir := stacktest.Files{"test_a.py": fmt.Sprintf(source, c.code)}.Write(t)
			if got := look(t, dir, *python, "-m", "unittest"); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
	dead := stacktest.Files{"test_a.py": fmt.Sprintf(source, "up(); never.wait()"), "a.py": "import threading; open('up', 'w'); threading.Event().wait()"}
	for text, want := range map[string]Obstacle{
		"python3 -m unittest | cat; true":                    None,
		"timeout 300 python3 -m unittest; true":              Signal,
		"sleep 3600 & python3 -m unittest; true":             OtherChild,
		"exec bash -c 'trap true EXIT; python3 -m unittest'": None,
		"python3 a.py": NoTests,
	} {
		t.Run(text, func(t *testing.T) {
			if got := look(t, dead.Write(t), "sh", "-c", text); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
	t.Run("a pipe that an outsider has too", func(t *testing.T) {
		reader, writer, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		defer reader.Close()
		defer writer.Close()
		code := fmt.Sprintf("r, w = (os.open('/proc/%d/fd/%d', os.O_RDWR) for _ in 'rw'); up(); os.read(r, 1)", os.Getpid(), reader.Fd())
		if got := look(t, stacktest.Files{"test_a.py": fmt.Sprintf(source, code)}.Write(t), "python3", "-m", "unittest"); got != Outside {
			t.Errorf("got %q", got)
		}
	})
}

func TestGo(t *testing.T) {
	t.Parallel()
	waits := map[string]wait{
		"Lock":       {"var m sync.Mutex; m.Lock(); up(); m.Lock()", None},
		"Stopped":    {"time.NewTimer(time.Minute).Stop(); up(); select {}", None},
		"LongTimer":  {"up(); <-time.After(time.Hour)", None},
		"OwnPipe":    {"r, w, _ := os.Pipe(); defer w.Close(); up(); r.Read(make([]byte, 1))", None},
		"Sleep":      {"up(); time.Sleep(5 * time.Minute)", Timer},
		"AfterFunc":  {"time.AfterFunc(5*time.Minute, up); up(); select {}", Timer},
		"Reset":      {"time.AfterFunc(time.Hour, up).Reset(5 * time.Minute); up(); select {}", Timer},
		"Context":    {"ctx, stop := context.WithTimeout(context.Background(), 5*time.Minute); defer stop(); up(); <-ctx.Done()", Timer},
		"Deadline":   {"r, w, _ := os.Pipe(); defer w.Close(); r.SetDeadline(time.Now().Add(5 * time.Minute)); up(); r.Read(make([]byte, 1))", Timer},
		"SystemCall": {"up(); for { syscall.Nanosleep(&syscall.Timespec{Sec: 3600}, nil) }", Signal},
		"Notify":     {"c := make(chan os.Signal, 1); signal.Notify(c, syscall.SIGALRM); up(); <-c", Signal},
		"Listener":   {`l, _ := net.Listen("tcp", "127.0.0.1:0"); up(); l.Accept()`, Outside},
		"Child":      {`c := exec.Command("sleep", "3600"); c.Start(); up(); select {}`, OtherChild},
	}
	source := `package a
import ("context"; "net"; "os"; "os/exec"; "os/signal"; "sync"; "syscall"; "testing"; "time")
func up() { os.WriteFile("up", nil, 0o600) }
`
	for name, c := range waits {
		source += "func Test" + name + "(t *testing.T) { " + c.code + " }\n"
	}
	dir := stacktest.Files{"go.mod": "module a\ngo 1.21\n", "a_test.go": source}.Write(t)
	stacktest.Run(t, dir, "go", "test", "-c", "-vet=off", "-o", "a.test")
	try := func(name string, want Obstacle, command string) {
		t.Run(name, func(t *testing.T) {
			_ = os.Remove(dir + "/up")
			if got := look(t, dir, strings.Fields(command)...); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
	for name, c := range waits {
		try(name, c.want, dir+"/a.test -test.timeout 1h -test.run ^Test"+name+"$")
	}
	try("its own timeout", Timer, dir+"/a.test -test.timeout 5m -test.run Lock")
}

func TestNode(t *testing.T) {
	t.Parallel()
	const source = "const port = new MessageChannel().port1.on('message', () => port);\n" +
		"require('node:test')('waits', () => new Promise(done => {\n%s;\nrequire('fs').writeFileSync('up', '') }))"
	for name, c := range map[string]wait{
		"a promise":                  {"", None},
		"an interval past it":        {"setInterval(done, 36e5)", None},
		"a timer that is cleared":    {"clearTimeout(setTimeout(done, 3e5))", None},
		"a title":                    {"process.title = 'other'", None},
		"an idle worker":             {"new (require('worker_threads').Worker)(`require('worker_threads').parentPort.on('message', () => {})`, {eval: true})", None},
		"a timer":                    {"setTimeout(done, 3e5)", Timer},
		"one that is not referenced": {"setTimeout(done, 3e5).unref()", Timer},
		"an abort signal":            {"(globalThis.kept = AbortSignal.timeout(3e5)).onabort = done", Timer},
		"a worker's timer":           {"new (require('worker_threads').Worker)('setTimeout(() => {}, 3e5)', {eval: true})", Timer},
		"Atomics.wait":               {"new (require('worker_threads').Worker)('Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3e5)', {eval: true})", Timer},
		"Atomics.waitAsync":          {"Atomics.waitAsync(globalThis.kept = new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3e5).value.then(done)", Timer},
		"a polled file":              {"require('fs').watchFile('.', {interval: 3e5, persistent: false}, done)", Timer},
		"USR2":                       {"process.on('SIGUSR2', done)", Signal},
		"TERM":                       {"require('events').once(process, 'SIGTERM').then(done)", Signal},
		"a library's listener":       {"require('vm').runInThisContext('f => process.on(`SIGTERM`, () => f())', '/node_modules/a/a.js')(done)", Signal},
		"a watcher":                  {"require('fs').watch(__filename, done).unref()", Outside},
		"a listener":                 {"require('http').createServer(done).listen(0, '127.0.0.1').unref()", Outside},
		"a child":                    {"require('child_process').spawn('sleep', ['3600']).on('exit', done)", OtherChild},
	} {
		t.Run(name, func(t *testing.T) {
			if got := look(t, stacktest.Files{"a.test.js": fmt.Sprintf(source, c.code)}.Write(t), "node", "--test"); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestNativeCode(t *testing.T) {
	t.Parallel()
	const source = `#define _GNU_SOURCE
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
pthread_mutex_t m;
struct timespec at;
void *lock(void *timed) { timed ? pthread_mutex_timedlock(&m, &at) : pthread_mutex_lock(&m); return 0; }
int main(int count, char **words) {
	pthread_t t; pthread_mutexattr_t a; pthread_mutexattr_init(&a);
	if (!strcmp(words[1], "inheriting")) pthread_mutexattr_setprotocol(&a, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&m, &a); pthread_mutex_lock(&m);
	clock_gettime(CLOCK_REALTIME, &at); at.tv_sec += 300;
	fclose(fopen("up", "w"));
	if (!strcmp(words[1], "shared")) { sem_t *s = mmap(0, 4096, 3, MAP_SHARED | MAP_ANONYMOUS, -1, 0); sem_init(s, 1, 0); sem_wait(s); }
	if (!strcmp(words[1], "timerfd")) { int f = timerfd_create(CLOCK_REALTIME, 0); timerfd_settime(f, 1, &(struct itimerspec){.it_value = at}, 0); poll(&(struct pollfd){f, POLLIN}, 1, -1); }
	if (!strcmp(words[1], "fork")) { int p[2]; pipe(p); if (fork()) wait(0); else { alarm(300); read(p[0], p, 1); } }
	pthread_create(&t, 0, lock, strcmp(words[1], "join") ? &at : 0); pthread_join(t, 0);
}`
	dir := stacktest.Files{"a.c": source}.Write(t)
	stacktest.Run(t, dir, "cc", "-pthread", "-o", "test_a", "a.c")
	for word, want := range map[string]Obstacle{"join": None, "timed": Timer, "inheriting": Timer, "shared": Outside, "timerfd": Outside, "fork": OtherChild} {
		t.Run(word, func(t *testing.T) {
			_ = os.Remove(dir + "/up")
			if got := look(t, dir, dir+"/test_a", word); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestRustsNoticeOfASlowTestIsNoTimer(t *testing.T) {
	t.Parallel()
	const source = `fn up() { std::fs::write("up", "").unwrap() }
#[test] fn parks() { up(); loop { std::thread::park() } }
#[test] fn sleeps() { up(); std::thread::sleep(std::time::Duration::from_secs(300)) }`
	dir := stacktest.Files{"a.rs": source, "deps/keep": ""}.Write(t)
	stacktest.Run(t, dir, "rustc", "-g", "--test", "-o", "deps/a-1", "a.rs")
	for name, want := range map[string]Obstacle{"parks": None, "sleeps": Timer} {
		_ = os.Remove(dir + "/up")
		if got := look(t, dir, dir+"/deps/a-1", "--test-threads=2", name); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
