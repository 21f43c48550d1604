//go:build unix

package run_test

import (
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/testkit"
	"github.com/timebox/timebox/run"
)

func checked(t *testing.T, e envelope.Envelope, want envelope.Code) envelope.Envelope {
	t.Helper()
	encoded, _ := e.Encode(false)
	if err := testkit.Validate(encoded); err != nil || e.OK != (want == "") || !e.OK && e.Error.Code != want {
		t.Fatalf("%v; want %q in %s", err, want, encoded)
	}
	return e
}

func TestWritersGetTheRawOutput(t *testing.T) {
	var copied bytes.Buffer
	e := checked(t, run.Run(t.Context(), run.Spec{Command: []string{"printf", `a\rb`}, Stdout: &copied}), "")
	if copied.String() != "a\rb" || *e.Data.Stdout != "b" {
		t.Errorf("copied %q, kept %q", &copied, *e.Data.Stdout)
	}
}

func TestBadSpecIsAnEnvelope(t *testing.T) {
	for _, spec := range []run.Spec{{}, {Command: []string{"true"}, MaxOutput: 1}, {Command: []string{"true"}, StepPattern: "("}, {Command: []string{"true"}, Timeout: -5}} {
		checked(t, run.Run(t.Context(), spec), envelope.InvalidArgument)
	}
}

func TestCancelSparesTheHostsOtherChildren(t *testing.T) {
	other := exec.Command("sh", "-c", "exit 7")
	if err := other.Start(); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	checked(t, run.Run(ctx, run.Spec{
		Command: []string{"sh", "-c", "sleep 600 & echo up; wait"}, HeartbeatInterval: 50 * time.Millisecond,
		OnEvent: func(e run.Event) {
			if e.Kind == run.Heartbeat && e.Beat.LastLine == "up" {
				cancel()
			}
		},
	}), envelope.Cancelled)
	if _ = other.Wait(); other.ProcessState.ExitCode() != 7 {
		t.Errorf("the other child's status was lost: %v", other.ProcessState)
	}
}

func TestSignalsArePassedOn(t *testing.T) {
	signals := make(chan os.Signal, 1)
	signals <- syscall.SIGUSR1
	if e := checked(t, run.Run(t.Context(), run.Spec{Command: []string{"sleep", "600"}, Signals: signals}), envelope.Cancelled); e.Data.Signal != "SIGUSR1" {
		t.Errorf("got %q", e.Data.Signal)
	}
}

func TestBlockedWriterCannotOutlastTheLimit(t *testing.T) {
	reader, writer := io.Pipe()
	defer reader.Close()
	checked(t, run.Run(t.Context(), run.Spec{Command: []string{"yes"}, Timeout: 200 * time.Millisecond, Stdout: writer}), envelope.Timeout)
}

func TestBlockedWriterCannotOutlastTheLimitOfACommandThatHasEnded(t *testing.T) {
	reader, writer := io.Pipe()
	defer reader.Close()
	e := checked(t, run.Run(t.Context(), run.Spec{Command: []string{"echo"}, Timeout: time.Second, Stdout: writer}), "")
	if len(e.Warnings) != 1 || e.Warnings[0].Code != envelope.WarnOutputLost {
		t.Errorf("got %+v", e.Warnings)
	}
}

func TestAdviceNamesTheSpecsFields(t *testing.T) {
	e := checked(t, run.Run(t.Context(), run.Spec{Command: []string{"seq", "99999"}}), "")
	if message := e.Warnings[0].Message; !strings.HasSuffix(message, "; raise MaxOutput") {
		t.Errorf("got %q", message)
	}
}

// inOwnProcess runs the calling test again in a new process, and reports whether this is that one.
func inOwnProcess(t *testing.T) bool {
	t.Helper()
	if os.Getenv("OWN_PROCESS") != "" {
		return true
	}
	again := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), "OWN_PROCESS=1")
	if output, err := again.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
	return false
}

func TestALeftoverNeitherTakesALaterStatusNorSharesALaterEnd(t *testing.T) {
	if !inOwnProcess(t) { // Being a subreaper cannot be undone.
		return
	}
	input, keepAlive, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer keepAlive.Close()
	shell := func(text string, limit time.Duration) envelope.Envelope {
		return run.Run(t.Context(), run.Spec{Command: []string{"sh", "-c", text}, Stdin: input, Timeout: limit, Subreaper: true})
	}
	leftover := *checked(t, shell("exec 3<&0; cat <&3 &", 0), "").Warnings[0].Context.Processes[0].PID
	for range 50 {
		if e := checked(t, shell("exit 7", 20*time.Second), envelope.CommandFailed); len(e.Warnings) > 0 {
			t.Fatalf("got %+v", e.Warnings)
		}
	}
	checked(t, shell("sleep 600", 100*time.Millisecond), envelope.Timeout)
	if err := syscall.Kill(leftover, 0); err != nil {
		t.Errorf("the leftover: %v", err)
	}
}

func TestTheFailureInALongOutputIsKept(t *testing.T) {
	spec := run.Spec{Command: []string{"sh", "-c", "seq 90000; echo 'error: boom'; seq 90000; exit 1"}}
	if e := checked(t, run.Run(t.Context(), spec), envelope.CommandFailed); !strings.Contains(*e.Data.Stdout, "error: boom") {
		t.Errorf("got %q", *e.Data.Stdout)
	}
}
