//go:build windows

package windows

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/run"
)

type arguments = map[string]any

func TestMCPServer(t *testing.T) {
	b := newBox(t)
	server := exec.Command(binary, "mcp")
	server.Dir, server.Env = b.dir, b.env
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: server}, nil)
	must(t, err)
	defer session.Close()
	call := func(tool string, args arguments) result {
		t.Helper()
		reply, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
		must(t, err)
		return parse(t, []byte(reply.Content[0].(*mcp.TextContent).Text))
	}
	b.write(`other\only.cmd`, "@echo %GREETING%\r\n")
	call("run", arguments{"command": "only", "mode": "foreground-raw", "env": arguments{"PATH": b.path("other"), "GREETING": "hello"}}).
		ok().is("data.stdout", "hello\n")
	call("run", arguments{"command": "helper", "args": []string{"note=job", "await=go", "say=outlived"}, "id": "kept"}).ok()
	call("proc", arguments{"action": "status", "process_id": "kept"}).ok().is("data.state", "running")
	b.noted("job")

	go func() {
		args := arguments{"command": "helper", "args": []string{"detach=note=child,hang", "hang"}, "mode": "foreground", "kill_after": "100ms"}
		_, _ = session.CallTool(t.Context(), &mcp.CallToolParams{Name: "run", Arguments: args})
	}()
	child := b.noted("child")
	must(t, server.Process.Kill())
	child.awaitEnd()
	b.write("go", "")
	b.run("proc", "wait", "kept").ok().is("data.stdout", "outlived\n")
}

func TestGoPackage(t *testing.T) {
	b := newBox(t)
	spec := run.Spec{Command: []string{"helper", "say=hello"}, Dir: b.dir, Env: b.env, KillAfter: 100 * time.Millisecond}
	equal(t, *run.Run(t.Context(), spec).Data.Stdout, "hello\n")

	spec.Command = []string{"helper", "detach=note=child,hang", "hang"}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	over := make(chan envelope.Envelope)
	go func() { over <- run.Run(ctx, spec) }()
	child := b.noted("child")
	cancel()
	equal(t, (<-over).Error.Code, envelope.Cancelled)
	child.awaitEnd()

	for _, refused := range []run.Spec{{Command: spec.Command, PTY: true}, {Command: spec.Command, Signal: syscall.SIGHUP}} {
		problem := run.Run(t.Context(), refused).Error
		equal(t, problem.Code, envelope.InvalidArgument)
		equal(t, strings.Contains(problem.Message, "--"), false)
	}
}

func TestGoPackageRetriesWithItsFilesAndEvents(t *testing.T) {
	b := newBox(t)
	b.write("input", "fed\n")
	input, err := os.Open(b.path("input"))
	must(t, err)
	defer input.Close()
	var copied bytes.Buffer
	starts := 0
	e := run.Run(t.Context(), run.Spec{
		Command: []string{"helper", "cat", "fail-until-attempt=2"}, Env: b.env, Stdin: input, Stdout: &copied, Retries: 1, RetryDelay: run.Never,
		OnEvent: func(event run.Event) {
			if event.Kind == run.Started {
				starts++
			}
		},
	})
	equal(t, e.OK, true)
	equal(t, copied.String(), "fed\nfed\n")
	equal(t, starts, 2)
}

func TestGoPackageRefusesALineThatIsTooLong(t *testing.T) {
	problem := run.Run(t.Context(), run.Spec{Command: []string{helperPath, "args", strings.Repeat("x", 33000)}}).Error
	equal(t, problem.Code, envelope.InvalidArgument)
}
