//go:build windows

package windows

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sys/windows"

	"github.com/timebox/timebox/internal/testkit"
)

// timeout bounds every wait for an event. No test expects to use it up.
const timeout = time.Minute

// box is a folder, with a space and a letter beyond ASCII in its name, and an environment that has
// the helper on its PATH, no Git, and local application data of its own.
type box struct {
	t   *testing.T
	dir string
	env []string
}

func newBox(t *testing.T) *box {
	t.Helper()
	t.Parallel()
	dir, err := os.MkdirTemp("", "böx ")
	must(t, err)
	dir, err = filepath.EvalSymlinks(dir) // It may have come in its short form.
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	b := &box{t: t, dir: dir, env: slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "TIMEBOX_") || strings.HasPrefix(entry, "PYTHON") || strings.HasPrefix(entry, "GITHUB_")
	})}
	b.env = append(b.env, "Path="+b.path("bin")+";"+filepath.Dir(helperPath), "LOCALAPPDATA="+b.path("data"))
	// The system sets the first of these from the second.
	b.env = append(b.env, "ProgramFiles="+b.path("programs"), "ProgramW6432="+b.path("programs"), "ProgramFiles(x86)=")
	return b
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func (b *box) path(name string) string { return filepath.Join(b.dir, name) }

func (b *box) write(name, content string) {
	b.t.Helper()
	must(b.t, os.MkdirAll(filepath.Dir(b.path(name)), 0o777))
	must(b.t, os.WriteFile(b.path(name), []byte(content), 0o666))
}

func (b *box) await(what string, happened func() bool) {
	b.t.Helper()
	for deadline := time.Now().Add(timeout); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatal("gave up waiting for " + what)
		}
	}
}

// call is a timebox that may still run. Its output goes to pipes, so it is over only once nothing holds those.
type call struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr bytes.Buffer
}

func (b *box) command(args ...string) *call {
	ctx, cancel := context.WithTimeout(b.t.Context(), timeout)
	b.t.Cleanup(cancel)
	c := &call{Cmd: exec.CommandContext(ctx, binary, args...), t: b.t}
	c.Dir, c.Env, c.Stdout, c.Stderr, c.WaitDelay = b.dir, b.env, &c.stdout, &c.stderr, timeout
	return c
}

func (c *call) start() *call {
	c.t.Helper()
	must(c.t, c.Start())
	return c
}

// status waits for the call.
func (c *call) status() int {
	c.t.Helper()
	began := time.Now()
	_ = c.Wait()
	if time.Since(began) >= timeout {
		c.t.Fatalf("%q hung, or left its output open", c.Args)
	}
	return c.ProcessState.ExitCode()
}

// result waits for the call, and checks that its exit code is the envelope's.
func (c *call) result() result {
	c.t.Helper()
	status := c.status()
	return parse(c.t, c.stdout.Bytes()).is("meta.exit_code", strconv.Itoa(status))
}

func (b *box) run(args ...string) result {
	b.t.Helper()
	return b.command(args...).start().result()
}

func (b *box) feed(input io.Reader, args ...string) result {
	b.t.Helper()
	c := b.command(args...)
	c.Stdin = input
	return c.start().result()
}

// job starts one in the background, and stops it when the test is over.
func (b *box) job(id string, args ...string) result {
	b.t.Helper()
	b.t.Cleanup(func() {
		stop := exec.Command(binary, "proc", "stop", "--force", id)
		stop.Env = b.env
		_ = stop.Run() // The test may have removed it.
	})
	return b.run(append([]string{"--background", "--id", id, "-k", "100ms"}, args...)...)
}

// untilInTime makes a run under a limit, and again under a longer one if the command was not far enough by then.
func (b *box) untilInTime(inTime func(result) bool, args ...string) result {
	b.t.Helper()
	for limit := time.Second; ; limit *= 2 {
		r := b.run(append([]string{"-k", "100ms", "-t", limit.String()}, args...)...)
		if inTime(r) || limit > timeout/4 {
			return r
		}
	}
}

// result is an envelope that has passed the schema.
type result struct {
	gjson.Result
	t *testing.T
}

func parse(t *testing.T, encoded []byte) result {
	t.Helper()
	must(t, testkit.Validate(encoded))
	return result{gjson.ParseBytes(encoded), t}
}

func (r result) text(path string) string { return r.Get(path).String() }

func (r result) is(path, want string) result {
	r.t.Helper()
	if r.text(path) != want {
		r.t.Errorf("%s is %q, not %q, in %.2000s", path, r.text(path), want, r.Raw)
	}
	return r
}

func (r result) has(path, part string) result {
	r.t.Helper()
	if !strings.Contains(r.text(path), part) {
		r.t.Errorf("%s lacks %q in %.2000s", path, part, r.Raw)
	}
	return r
}

func (r result) ok() result {
	r.t.Helper()
	return r.is("ok", "true")
}

func (r result) fails(code string, status int) result {
	r.t.Helper()
	return r.is("error.code", code).is("meta.exit_code", strconv.Itoa(status))
}

// process is one that a test has started, directly or not. The handle keeps its pid from being reused.
type process struct {
	t      *testing.T
	pid    int
	handle windows.Handle
}

// hold is for a process that is known to live, and ends it when the test is over.
func (b *box) hold(pid int) process {
	b.t.Helper()
	handle, err := windows.OpenProcess(windows.SYNCHRONIZE|windows.PROCESS_TERMINATE, false, uint32(pid))
	must(b.t, err)
	p := process{b.t, pid, handle}
	b.t.Cleanup(func() {
		p.kill()
		p.awaitEnd()
		_ = windows.CloseHandle(handle)
	})
	return p
}

// noted waits for a helper's step note, after which that must hang or wait.
func (b *box) noted(name string) process {
	b.t.Helper()
	var pid int
	b.await(name, func() bool {
		content, _ := os.ReadFile(b.path(name))
		pid, _ = strconv.Atoi(string(content))
		return pid != 0
	})
	return b.hold(pid)
}

func (p process) kill() { _ = windows.TerminateProcess(p.handle, 1) }

func (p process) endsWithin(d time.Duration) bool {
	event, _ := windows.WaitForSingleObject(p.handle, uint32(d.Milliseconds()))
	return event == windows.WAIT_OBJECT_0
}

func (p process) lives() bool { return !p.endsWithin(0) }

func (p process) awaitEnd() {
	p.t.Helper()
	if !p.endsWithin(timeout) {
		p.t.Errorf("process %d lives on", p.pid)
	}
}

var lastPort atomic.Int32

// freePort is below those that the system hands out, so that no other test's socket takes it meanwhile.
func freePort() (port, address string) {
	for {
		port = fmt.Sprint(21000 + lastPort.Add(1))
		listener, err := net.Listen("tcp", "127.0.0.1:"+port)
		if err == nil {
			_ = listener.Close()
			return port, "127.0.0.1:" + port
		}
	}
}
