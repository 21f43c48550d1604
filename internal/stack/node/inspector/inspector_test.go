//go:build linux && !standin

package inspector

import (
	"context"
	"errors"
	"flag"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/stacktest"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/testkit"
)

var others = flag.String("nodes", "", "more Node programs to test, separated by commas")

// read is the reader as the engine would use it.
func read(ctx context.Context, target stack.Target) (*stack.Dump, error) {
	return Reader(func() error { return stacktest.Signal(target.Process(), syscall.SIGUSR1) })(ctx, target)
}

func refuseWake(t *testing.T) func() error {
	return func() error {
		t.Error("USR1 was asked for")
		return errors.New("refused")
	}
}

// start runs a program until it has made the file "up". Its inspector takes a free port, so that
// tests on one machine do not meet.
func start(t *testing.T, files stacktest.Files, command ...string) *stacktest.Program {
	t.Setenv("NODE_OPTIONS", "--inspect-port=0")
	program := stacktest.Start(t, files, command...)
	program.Until("the file up", func() bool {
		_, err := os.Stat(program.Dir + "/up")
		return err == nil
	})
	return program
}

func listeners(t *testing.T, program *stacktest.Program) int {
	count := 0
	for _, process := range program.Processes() {
		addresses, err := inspect.ListeningAddresses(process.PID)
		if err != nil {
			t.Fatal(err)
		}
		count += len(addresses)
	}
	return count
}

const (
	up    = "require('fs').writeFileSync('up', '');"
	spin  = "function pages() {\n  for (let p = 0; p !== 7; p = (p + 2) % 1000); // HERE\n}\n"
	idler = "setInterval(() => {}, 60000);" + up
)

var spinning = stacktest.Want{Function: "pages"}

func TestNode(t *testing.T) {
	stacktest.Each(t, "node", *others, func(t *testing.T, node string) {
		for name, source := range map[string]string{
			"app.js":         spin + up + "pages()",
			"a (b) 100%.mjs": "import fs from 'fs';\n" + spin + "fs.writeFileSync('up', ''); pages()",
			"regexp.js":      "function pages() {\n  /^(a+)+$/.test('a'.repeat(60) + '!'); // HERE\n}\n" + up + "pages()",
		} {
			t.Run(name, func(t *testing.T) {
				program := start(t, stacktest.Files{name: source}, node, name)
				program.Settle(true).Expect(read, spinning)
				if listeners(t, program) != 0 {
					t.Error("the inspector is still open")
				}
				for line := range strings.Lines(program.Output()) {
					if !isNotice(line) {
						t.Errorf("not known as a notice: %q", line)
					}
				}
			})
		}
		t.Run("idle", func(t *testing.T) {
			program := start(t, nil, node, "-e", "require('net').createServer().listen(0, '127.0.0.1', () => {"+idler+"})")
			dump, err := read(t.Context(), program.Root())
			if err != nil || len(dump.Threads) != 0 || !slices.Equal(dump.KeepsAlive, []string{"TCPServerWrap", "Timeout"}) || listeners(t, program) != 1 {
				t.Errorf("%+v, %v", dump, err)
			}
		})
		t.Run("its own inspector stays open", func(t *testing.T) {
			program := start(t, nil, node, "--inspect="+freePort(t), "-e", idler)
			_, err := Reader(refuseWake(t))(t.Context(), program.Root())
			if err != nil || listeners(t, program) != 1 {
				t.Errorf("%v, or it was closed", err)
			}
		})
		t.Run("an inspector that opens late is closed", func(t *testing.T) {
			program := start(t, nil, node, "-e", idler+"require('child_process').execSync('until [ -e go ]; do sleep 0.01; done')")
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			target := program.Root()
			program.Until("a child", func() bool { return len(program.Processes()) > 1 })
			_, err := Reader(func() error { defer cancel(); return stacktest.Signal(target.Process(), syscall.SIGUSR1) })(ctx, target)
			if !errors.Is(err, context.Canceled) {
				t.Fatal(err)
			}
			_ = os.WriteFile(program.Dir+"/go", nil, 0o644)
			program.Prints("Debugger attached.")
			program.Until("the inspector to close", func() bool { return listeners(t, program) == 0 })
		})
		t.Run("it stays closed when a busy program gets back to its event loop", func(t *testing.T) {
			program := start(t, nil, node, "-e", idler+`while (!require('fs').existsSync('go'));
				(function turn(left) { left ? setImmediate(turn, left - 1) : console.log('resumed') })(9)`)
			target := program.Root()
			_, err := Reader(func() error { return stacktest.Signal(target.Process(), syscall.SIGUSR1) })(t.Context(), target)
			program.Prints("Debugger attached.")
			program.Until("the inspector to close", func() bool { return listeners(t, program) == 0 })
			_ = os.WriteFile(program.Dir+"/go", nil, 0o644)
			if program.Prints("resumed"); listeners(t, program) != 0 {
				t.Errorf("it is open again, after a reading that gave %v", err)
			}
		})
		for name, arguments := range map[string][]string{
			"USR1 would kill it":  {"-e", "const f = () => {}; process.on('SIGUSR1', f).off('SIGUSR1', f);" + idler},
			"its port is taken":   {"--inspect-port=" + listen(t).Addr().String(), "-e", idler},
			"it would be exposed": {"--inspect-port=0.0.0.0:0", "-e", idler},
		} {
			t.Run(name, func(t *testing.T) {
				_, err := Reader(refuseWake(t))(t.Context(), start(t, nil, append([]string{node}, arguments...)...).Root())
				if err == nil {
					t.Error("no error")
				}
			})
		}
	})
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func freePort(t *testing.T) string {
	port, err := testkit.ReservePort(t.Cleanup)
	if err != nil {
		t.Fatal(err)
	}
	return "127.0.0.1:" + strconv.Itoa(port)
}

func TestAProgramThatIsOnlyCalledNode(t *testing.T) {
	sleep, err := os.ReadFile("/bin/sleep")
	if err != nil {
		t.Skip("needs /bin/sleep")
	}
	program := stacktest.Start(t, stacktest.Files{"node": string(sleep)}, "sh", "-c", "exec ./node 60")
	program.Until("the exec", func() bool { return program.Processes()[0].Name == "node" })
	program.Settle(false)
	_, err = Reader(refuseWake(t))(t.Context(), program.Root())
	if !errors.Is(err, stack.ErrOtherRuntime) {
		t.Error(err)
	}
}

func TestOptions(t *testing.T) {
	for words, want := range map[string]endpoint{
		"node --inspect app.js":             {port: 9229},
		"--inspect-port 9300":               {port: 9300},
		"--inspect_port=[::1]:9300":         {port: 9300},
		"--inspect=localhost":               {port: 9229},
		"--debug-port=0.0.0.0":              {port: 9229, exposed: true},
		`--inspect-port="[::]:1" --inspect`: {port: 1, exposed: true},
	} {
		if got := parseOptions(strings.Fields(words)); got != want {
			t.Errorf("%s: %+v", words, got)
		}
	}
}

func FuzzReply(f *testing.F) {
	f.Add([]byte(`{"result":{"result":{"value":{"stack":"Error\n at timebox-probe:1:1\n at f (/a.js:1:2)\n at async file:///b.mjs:3:4\n at Array.map (<anonymous>)","resources":["Timeout"]}}}}`))
	target := stacktest.Start(f, nil, "sleep", "3600").Root()
	f.Fuzz(func(t *testing.T, reply []byte) {
		found, err := parseReply(reply)
		if err == nil {
			stacktest.CheckShape(t, explain(found, target))
		}
	})
}

// isNotice reports whether a line of stderr is one that the inspector prints of itself.
func isNotice(line string) bool {
	line = strings.TrimRight(line, "\r\n")
	return line == "Debugger attached." || line == "Waiting for the debugger to disconnect..." ||
		strings.HasPrefix(line, "Debugger listening on ws://") || strings.HasPrefix(line, "Debugger ending on ws://") ||
		strings.HasPrefix(line, "For help, see: https://nodejs.org/") ||
		strings.HasPrefix(line, "Starting inspector on ") && strings.Contains(line, " failed: ")
}
