//go:build unix

package e2e

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type arguments = map[string]any

type client struct {
	*box
	*mcp.ClientSession
	server   *exec.Cmd
	progress chan string
}

func newClient(t *testing.T) *client {
	t.Helper()
	return connect(newBox(t), binary)
}

func connect(b *box, server string, flags ...string) *client {
	t := b.t
	t.Helper()
	c := &client{box: b, server: exec.Command(server, append([]string{"mcp"}, flags...)...), progress: make(chan string, 1000)}
	c.server.Dir, c.server.Env = c.dir, c.env
	options := &mcp.ClientOptions{ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) {
		c.progress <- r.Params.Message
	}}
	var err error
	c.ClientSession, err = mcp.NewClient(&mcp.Implementation{Name: "test"}, options).Connect(t.Context(), &mcp.CommandTransport{Command: c.server}, nil)
	must(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func (c *client) call(tool string, args arguments) result {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), timeout)
	defer cancel()
	reply, err := c.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: args})
	must(c.t, err)
	structured, err := json.Marshal(reply.StructuredContent)
	must(c.t, err)
	r := parseEnvelope(c.t, []byte(reply.Content[0].(*mcp.TextContent).Text)).is("ok", !reply.IsError)
	parseEnvelope(c.t, structured).is("meta.duration_ms", r.Get("meta.duration_ms"))
	return r
}

func shellRun(mode, script string) arguments {
	return arguments{"command": "sh", "args": []string{"-c", script}, "mode": mode}
}

func TestMCPTools(t *testing.T) {
	c := newClient(t)
	listed, err := c.ListTools(t.Context(), nil)
	must(t, err)
	for _, tool := range listed.Tools {
		equal(t, tool.Annotations.ReadOnlyHint, tool.Name == "detect")
	}
	equal(t, len(listed.Tools), 3)

	c.call("run", shellRun("foreground-raw", "cat; echo 'lint:' >Makefile; echo hi")).is("data.stdout", "hi\n")
	id := c.call("run", shellRun("foreground", "seq 3")).is("data.stdout", "").Get("data.id").Str
	c.call("proc", arguments{"action": "output", "process_id": id, "grep": "3", "grep_v": true, "tail": 1}).is("data.output", "2\n")
	c.call("detect", nil).is("data.scripts.0.name", "lint")
	// With no record to read it from, the output comes in the reply.
	c.call("run", shellRun("foreground", `rm -r "${TIMEBOX_STATE_DIR:?}"; seq 3`)).is("data.stdout", "1\n2\n3\n")

	c.call("run", arguments{"command": "sleep", "args": []string{"600"}, "id": "dev"}).is("data.state", "running")
	c.run("proc", "status", "dev").is("data.state", "running")
	c.call("proc", arguments{"action": "wait", "process_id": "dev", "timeout": "0.1s"}).fails("STILL_RUNNING")
	c.call("proc", arguments{"action": "stop", "process_id": "dev"}).is("data.state", "stopped")

	for _, bad := range []arguments{{}, {"command": "true", "timeout": 5}, {"command": "true", "timeout": "soon"}, {"command": "true", "bogus": 1}} {
		c.call("run", bad).fails("INVALID_ARGUMENT")
	}
}

func TestMCPCallsRunConcurrentlyAndReportProgress(t *testing.T) {
	c := newClient(t)
	first := &mcp.CallToolParams{Name: "run", Arguments: shellRun("foreground-raw", "mkfifo go; echo waiting; cat go")}
	first.Arguments.(arguments)["heartbeat_interval"] = "50ms"
	first.SetProgressToken("token")
	done := make(chan error, 1)
	go func() {
		_, err := c.CallTool(t.Context(), first)
		done <- err
	}()
	for !strings.Contains(<-c.progress, "waiting") {
		continue
	}
	c.call("run", shellRun("foreground-raw", "echo >go")).ok()
	must(t, <-done)
}

func TestMCPForegroundTreeEndsWithItsCall(t *testing.T) {
	for name, interrupt := range map[string]func(c *client, cancel func()){
		"cancelled":     func(_ *client, cancel func()) { cancel() },
		"server killed": func(c *client, _ func()) { _ = c.server.Process.Kill() },
	} {
		t.Run(name, func(t *testing.T) {
			c := newClient(t)
			c.call("run", arguments{"command": "sleep", "args": []string{"600"}, "id": "job"}).ok()
			must(t, syscall.Mkfifo(c.path("held"), 0o600))
			tree := c.command("sh", "-c", "exec cat held >&3").start()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			go func() {
				_, _ = c.CallTool(ctx, &mcp.CallToolParams{Name: "run", Arguments: shellRun("foreground", "exec 3>held; sleep 600 & echo up >&3; wait")})
			}()
			tree.report()
			interrupt(c, cancel)
			tree.treeGone()
			c.run("proc", "status", "job").is("data.state", "running")
		})
	}
}

func TestMCPAnswersALineThatIsNotJSON(t *testing.T) {
	c := newBox(t).timebox("mcp")
	c.Stdin = strings.NewReader("{bad\n")
	equal(t, c.start().wait().ExitStatus(), 0)
	equal(t, strings.Contains(c.stdout.String(), "-32700"), true)
}

func TestMCPMessagesNameArguments(t *testing.T) {
	c := newClient(t)
	c.call("run", arguments{"command": "true", "mode": "foreground", "ready_port": 80}).is("error.message", "ready_port needs mode=background")
	c.call("run", arguments{"command": "true", "grep_v": true}).is("error.message", "grep_v needs grep")
	c.call("proc", arguments{"action": "status", "process_id": "none"}).is("error.suggestion", "`proc action=list all=true` shows the known ids.")
	cut := c.call("run", shellRun("foreground-raw", "seq 99999"))
	equal(t, strings.HasSuffix(cut.Get("warnings.0.message").Str, "`proc action=output process_id="+cut.Get("data.id").Str+" lines=A-B`"), true)
}

func TestMCPOutlivesAnUpgrade(t *testing.T) {
	b := newBox(t)
	installed := b.install("timebox", binary)
	c := connect(b, installed)
	must(t, os.WriteFile(b.path("script"), []byte("#!/bin/sh\n"), 0o700))
	must(t, os.Rename(b.install("other", b.path("script")), installed))
	if standin() {
		// macOS cannot start a running image again, so there the new binary must speak the link's version.
		c.call("run", shellRun("foreground-raw", ": >ran")).fails("INTERNAL")
		_, err := os.Stat(b.path("ran"))
		equal(t, os.IsNotExist(err), true)
		must(t, os.Rename(b.install("other", binary), installed))
	}
	c.call("run", shellRun("foreground-raw", "echo hi")).is("data.stdout", "hi\n")
	c.call("run", shellRun("background", "sleep 600")).is("data.state", "running")
}

func TestMCPReturnsTheResultOfACommandThatRemovesItsRecord(t *testing.T) {
	c := newClient(t)
	c.call("run", shellRun("foreground-raw", `rm -rf "$TIMEBOX_STATE_DIR"; echo cleaned`)).is("ok", true).is("data.stdout", "cleaned\n")
}

func TestMCPKeepsTheFailureAndIsAlwaysJSON(t *testing.T) {
	b := newBox(t)
	b.env = append(b.env, "TIMEBOX_FORMAT=text")
	c := connect(b, binary)
	r := c.call("run", shellRun("foreground-raw", "seq 9000; echo 'error: boom'; seq 9000; exit 1"))
	equal(t, strings.Contains(r.Get("data.stdout").Str, "error: boom"), true)
	c.call("proc", arguments{"action": "output", "process_id": r.Get("data.id").Str, "lines": "8000-9002", "grep": "boom", "context": 1}).
		is("data.output", "9000\nerror: boom\n1\n")
}

func TestMCPIsCheapToListAndNamesTheArgumentThatWasMeant(t *testing.T) {
	c := newClient(t)
	listed, err := c.ListTools(t.Context(), nil)
	must(t, err)
	encoded, err := json.Marshal(listed.Tools)
	must(t, err)
	if len(encoded) > 6500 {
		t.Errorf("the list of tools takes %d bytes", len(encoded))
	}
	c.call("run", arguments{"shell": "true", "cwd": "/"}).is("error.suggestion", "The argument for that is path.")
	c.call("run", arguments{"shell": "true", "timeout_ms": 5000}).
		is("error.suggestion", `The argument for that is timeout, with a unit, as in "500ms" or "30s".`)
	c.call("run", arguments{"command": "go vet ./...", "mode": "foreground-raw"}).
		is("error.suggestion", "Give the whole line as shell, or only the program as command and the rest as args.")
}
