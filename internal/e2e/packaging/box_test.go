//go:build unix

package packaging

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/timebox/timebox/internal/testkit"
)

// timeout turns a hang into a failure. It is no measure of speed.
const timeout = 5 * time.Minute

// box is a test's own environment and folder, whose name has a space.
type box struct {
	t   *testing.T
	dir string
	env []string
}

func newBox(t *testing.T, needs ...string) *box {
	t.Helper()
	for _, program := range needs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip("needs " + program)
		}
	}
	t.Parallel()
	home, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	b := &box{t: t, dir: filepath.Join(home, "my project")}
	must(t, os.Mkdir(b.dir, 0o777))
	b.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TIMEBOX_STATE_DIR=" + filepath.Join(home, "state")}
	return b
}

func (b *box) setenv(pairs ...string) { b.env = append(b.env, pairs...) }

func (b *box) path(name string) string { return filepath.Join(b.dir, name) }

func (b *box) write(name, content string) {
	b.t.Helper()
	must(b.t, os.MkdirAll(filepath.Dir(b.path(name)), 0o777))
	must(b.t, os.WriteFile(b.path(name), []byte(content), 0o666))
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr bytes.Buffer
}

func (b *box) start(words ...string) *process {
	b.t.Helper()
	return b.startWith(func(*process) {}, words...)
}

// startWith lets adjust change the process before it starts.
func (b *box) startWith(adjust func(*process), words ...string) *process {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.t.Context(), timeout)
	b.t.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, words[0], words[1:]...), t: b.t}
	p.Dir, p.Env, p.Stdout, p.Stderr, p.WaitDelay = b.dir, b.env, &p.stdout, &p.stderr, timeout
	p.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	adjust(p)
	must(b.t, p.Start())
	return p
}

// exits waits until nothing holds the process's output, and returns its stdout. The status after a signal is -1.
func (p *process) exits(status int) string {
	p.t.Helper()
	if err := p.Wait(); p.ProcessState.ExitCode() != status {
		p.t.Fatalf("%.300q: %v, want status %d\n%.3000s\n%.3000s", p.Args, err, status, &p.stdout, &p.stderr)
	}
	return p.stdout.String()
}

func (b *box) run(words ...string) string {
	b.t.Helper()
	return b.start(words...).exits(0)
}

// holdingTree is shell text whose processes, one of them deaf to every polite signal, hold the FIFO of [box.watchTree].
const holdingTree = `exec 3>held; (trap '' INT TERM; echo up >&3; exec sleep 900) & wait`

// watchTree calls start, which must start holdingTree, and returns once that is up. gone waits for its end.
func (b *box) watchTree(start func()) (gone func()) {
	b.t.Helper()
	must(b.t, syscall.Mkfifo(b.path("held"), 0o600))
	start()
	events := make(chan string, 2)
	go func() {
		defer close(events)
		if fifo, err := os.Open(b.path("held")); err == nil {
			defer fifo.Close()
			line, _ := bufio.NewReader(fifo).ReadString('\n')
			events <- line
			_, _ = io.Copy(io.Discard, fifo)
			events <- "gone"
		}
	}()
	await := func(want string) {
		b.t.Helper()
		select {
		case event := <-events:
			equal(b.t, event, want)
		case <-time.After(timeout):
			b.t.Fatalf("the tree is still not %s", want)
		}
	}
	await("up\n")
	return func() { await("gone") }
}

func envelopeOf(t *testing.T, encoded string) gjson.Result {
	t.Helper()
	must(t, testkit.Validate([]byte(encoded)))
	return gjson.Parse(encoded)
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
		t.Fatalf("got %.2000q, want %.2000q", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func matches(t *testing.T, got, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(got) {
		t.Fatalf("%.3000q does not match %s", got, pattern)
	}
}
