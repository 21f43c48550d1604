//go:build unix

package e2e

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/timebox/timebox/internal/testkit"
)

// timeout turns a hang into a failure. It is no measure of speed.
const timeout = 30 * time.Second

// box is a test's own folder and environment.
type box struct {
	t   testing.TB
	dir string
	env []string
}

func newBox(t testing.TB) *box {
	t.Helper()
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	b := &box{t: t, dir: dir, env: environment(dir)}
	t.Cleanup(func() { stopJobs(b.env) })
	return b
}

// launchdVariable tells the stand-in for macOS which process plays launchd.
const launchdVariable = "TIMEBOX_STANDIN_LAUNCHD"

func environment(dir string) []string {
	return []string{
		"PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH"), "HOME=" + dir, "LC_ALL=C",
		"TIMEBOX_STATE_DIR=" + filepath.Join(dir, ".state"), raceOptions, "GOCOVERDIR=" + os.Getenv("GOCOVERDIR"),
		"TIMEBOX_STANDIN=" + os.Getenv("TIMEBOX_STANDIN"), launchdVariable + "=" + os.Getenv(launchdVariable),
	}
}

func stopJobs(env []string) {
	timebox := func(args ...string) []byte {
		cmd := exec.Command(binary, args...)
		cmd.Env = env
		output, _ := cmd.Output()
		return output
	}
	for _, p := range gjson.GetBytes(timebox("proc", "list", "--max-output", "1M"), "data.processes").Array() {
		if state := p.Get("state").Str; state != "stopped" && state != "failed" {
			timebox("proc", "stop", "--force", p.Get("id").Str)
		}
	}
}

func (b *box) path(name string) string { return filepath.Join(b.dir, name) }

func (b *box) read(name string) string {
	b.t.Helper()
	content, err := os.ReadFile(b.path(name))
	must(b.t, err)
	return string(content)
}

// install copies a program into the box. cp does it, since a file that this process has open for
// writing could not be run while another test forks.
func (b *box) install(name, program string) string {
	b.t.Helper()
	must(b.t, exec.Command("cp", program, b.path(name)).Run())
	return b.path(name)
}

// call is a started process, in a session of its own. Everything that it starts inherits descriptor 3,
// on which a command can report to the test, and whose end shows that they are all gone.
type call struct {
	*exec.Cmd
	t              testing.TB
	stdout, stderr bytes.Buffer
	reports        *os.File
	lines          *bufio.Reader
}

func (b *box) command(program string, args ...string) *call {
	c := &call{Cmd: exec.Command(program, args...), t: b.t}
	c.Dir, c.Env, c.Stdout, c.Stderr = b.dir, b.env, &c.stdout, &c.stderr
	c.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return c
}

// withDefaultSignals starts a program as a terminal would, whichever signals the tests were started with as ignored.
func (b *box) withDefaultSignals(program string, args ...string) *call {
	const reset = `$SIG{$_} = "DEFAULT" for qw(HUP INT QUIT TERM TSTP TTIN TTOU); exec {$ARGV[0]} @ARGV`
	return b.command("perl", append([]string{"-e", reset, program}, args...)...)
}

func (b *box) timebox(args ...string) *call { return b.command(binary, args...) }

func (b *box) run(args ...string) result { return b.timebox(args...).start().finish() }

func (b *box) pipe() (reader, writer *os.File) {
	reader, writer, err := os.Pipe()
	must(b.t, err)
	b.t.Cleanup(func() { _, _ = reader.Close(), writer.Close() })
	return reader, writer
}

func (c *call) start() *call {
	c.t.Helper()
	reader, writer, err := os.Pipe()
	must(c.t, err)
	defer writer.Close()
	c.ExtraFiles, c.reports, c.lines = []*os.File{writer}, reader, bufio.NewReader(reader)
	must(c.t, c.Start())
	c.t.Cleanup(func() { _, _ = c.Process.Kill(), reader.Close() })
	return c
}

func (c *call) startUntilHeartbeat(b *box) {
	c.t.Helper()
	beats, writer := b.pipe()
	c.Stderr = writer
	c.start()
	must(c.t, beats.SetReadDeadline(time.Now().Add(timeout)))
	_, err := beats.Read(make([]byte, 1))
	must(c.t, err)
}

// report returns the next line that the tree wrote to descriptor 3.
func (c *call) report() string {
	c.t.Helper()
	must(c.t, c.reports.SetReadDeadline(time.Now().Add(timeout)))
	line, err := c.lines.ReadString('\n')
	must(c.t, err)
	return strings.TrimSpace(line)
}

func (c *call) reportedPID() int {
	c.t.Helper()
	pid, err := strconv.Atoi(c.report())
	if err != nil || pid <= 1 {
		c.t.Fatalf("not a pid: %d, %v", pid, err)
	}
	return pid
}

// treeGone waits until no process holds descriptor 3, and returns what was still unread there.
func (c *call) treeGone() string {
	c.t.Helper()
	must(c.t, c.reports.SetReadDeadline(time.Now().Add(timeout)))
	rest, err := io.ReadAll(c.lines)
	if _ = c.reports.Close(); err != nil {
		c.t.Fatalf("a process is left: %v", err)
	}
	return string(rest)
}

// wait returns once the process has ended and nothing holds its stdout or stderr.
func (c *call) wait() syscall.WaitStatus {
	c.t.Helper()
	done := make(chan error, 1)
	go func() { done <- c.Wait() }()
	select {
	case <-done:
	case <-time.After(timeout):
		c.t.Fatalf("the caller of %q is still blocked", c.Args)
	}
	return c.ProcessState.Sys().(syscall.WaitStatus)
}

func shellStatus(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

func (c *call) finish() result {
	c.t.Helper()
	status := c.wait()
	r := parseEnvelope(c.t, c.stdout.Bytes())
	r.is("meta.exit_code", shellStatus(status))
	return r
}

// result is an envelope that has passed the schema.
type result struct {
	t testing.TB
	gjson.Result
}

func parseEnvelope(t testing.TB, encoded []byte) result {
	t.Helper()
	must(t, testkit.Validate(encoded))
	return result{t, gjson.ParseBytes(encoded)}
}

func lastLine(output []byte) []byte {
	output = bytes.TrimSpace(output)
	return output[bytes.LastIndexByte(output, '\n')+1:]
}

func (r result) is(path string, want any) result {
	r.t.Helper()
	if got := r.Get(path).String(); got != fmt.Sprint(want) {
		r.t.Fatalf("%s is %.300q, want %.300q, in %.1500s", path, got, fmt.Sprint(want), r.Raw)
	}
	return r
}

func (r result) says(path, part string) result {
	r.t.Helper()
	if !strings.Contains(r.Get(path).String(), part) {
		r.t.Fatalf("%s lacks %q in %.1500s", path, part, r.Raw)
	}
	return r
}

func (r result) ok() result {
	r.t.Helper()
	return r.is("ok", true)
}

func (r result) fails(code string) result {
	r.t.Helper()
	return r.is("error.code", code)
}

func (r result) warns(code string) {
	r.t.Helper()
	r.is(`warnings.#(code=="`+code+`").code`, code)
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %.500v, want %.500v", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func parseInt(t testing.TB, text string) int {
	t.Helper()
	n, err := strconv.Atoi(strings.TrimSpace(text))
	must(t, err)
	return n
}
