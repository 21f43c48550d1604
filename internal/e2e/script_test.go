//go:build unix

package e2e

import (
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"github.com/timebox/timebox/internal/testkit"
)

var update = flag.Bool("update", false, "rewrite the golden files in testdata")

// TestScripts runs testdata/*.txtar. Beside testscript's own commands they can use:
//
//	tb CODE ARG...      run timebox; check its exit code, and its envelope against the schema
//	is PATH VALUE       a gjson path of that envelope has this value; text may use Go escapes
//	has PATH REGEXP     it matches, or with ! does not
//	warns CODE...       it has exactly these warnings
//	fits BYTES          the envelope is no longer
//	keep NAME PATH      set a variable from the envelope
//	serve NAME KIND     set a variable to a loopback port: free, silent, trickle, web, slow-files, hole or hole6
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "../../testdata", UpdateScripts: *update, RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			vars := environment(env.WorkDir)
			env.Vars = append(env.Vars, vars...)
			env.Defer(func() { stopJobs(vars) })
			env.Values[lastCall{}] = &lastCall{}
			env.Setenv("TIMEBOX", binary)
			env.Setenv("TESTDATA", mustAbs("../../testdata"))
			return nil
		},
		Condition: condition,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"tb": cmdTimebox, "is": cmdIs, "has": cmdHas, "warns": cmdWarns, "fits": cmdFits, "serve": cmdServe,
			"keep": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Setenv(args[0], field(ts, args[1]).String())
			},
		},
	})
}

func mustAbs(path string) string {
	abs, err := filepath.Abs(path)
	if err != nil {
		panic(err)
	}
	return abs
}

func condition(name string) (bool, error) {
	switch name {
	case "standin":
		return standin(), nil
	case "sees-outsiders":
		return seesOutsiders(), nil
	case "race":
		return raceEnabled(), nil
	case "root":
		return os.Geteuid() == 0, nil
	case "userns":
		return exec.Command("unshare", "-rmpfn", "true").Run() == nil, nil
	case "ipv6":
		listener, err := net.Listen("tcp", "[::1]:0")
		return err == nil && listener.Close() == nil, nil
	}
	return false, fmt.Errorf("unknown condition %q", name)
}

type lastCall struct{ envelope string }

func last(ts *testscript.TestScript) *lastCall { return ts.Value(lastCall{}).(*lastCall) }

func field(ts *testscript.TestScript, path string) gjson.Result {
	return gjson.Get(last(ts).envelope, path)
}

// cmdTimebox with "via PROGRAM" after the code runs that instead, for a call that needs a wrapper.
func cmdTimebox(ts *testscript.TestScript, _ bool, args []string) {
	program, rest := binary, args[1:]
	if len(rest) > 1 && rest[0] == "via" {
		program, rest = rest[1], rest[2:]
	}
	// Linux shares the CPU out among sessions, and this one also has the compilers of the other packages' tests.
	if setsid, err := exec.LookPath("/usr/bin/setsid"); err == nil {
		program, rest = setsid, append([]string{program}, rest...)
	}
	code := 0
	if exit, ok := ts.Exec(program, rest...).(*exec.ExitError); ok { //nolint:errorlint // Exec does not wrap it.
		code = shellStatus(exit.Sys().(syscall.WaitStatus))
	}
	encoded := ts.ReadFile("stdout")
	if !strings.HasPrefix(encoded, `{"ok":`) {
		encoded = string(lastLine([]byte(ts.ReadFile("stderr")))) + "\n"
	}
	ts.Check(testkit.Validate([]byte(encoded)))
	last(ts).envelope = encoded
	if reported := field(ts, "meta.exit_code").String(); strconv.Itoa(code) != args[0] || reported != args[0] || strings.Count(encoded, "\n") != 1 {
		ts.Fatalf("exit code %d and meta.exit_code %s, want %s, on one line", code, reported, args[0])
	}
}

func cmdIs(ts *testscript.TestScript, _ bool, args []string) {
	value, want := field(ts, args[0]), args[1]
	got := value.Raw
	if value.Type == gjson.String {
		got = value.Str
		if unquoted, err := strconv.Unquote(`"` + want + `"`); err == nil {
			want = unquoted
		}
	} else if !value.Exists() {
		got = "absent"
	}
	if got != want {
		ts.Fatalf("%s is %q, want %q", args[0], got, want)
	}
}

func cmdHas(ts *testscript.TestScript, negated bool, args []string) {
	if got := field(ts, args[0]).String(); regexp.MustCompile(args[1]).MatchString(got) == negated {
		ts.Fatalf("%s is %.500q", args[0], got)
	}
}

func cmdWarns(ts *testscript.TestScript, _ bool, args []string) {
	if got := field(ts, "warnings.#.code").Array(); fmt.Sprint(got) != fmt.Sprint(args) {
		ts.Fatalf("the warnings are %v", got)
	}
}

func cmdFits(ts *testscript.TestScript, _ bool, args []string) {
	if bound, _ := strconv.Atoi(args[0]); len(last(ts).envelope) > bound {
		ts.Fatalf("the envelope has %d bytes", len(last(ts).envelope))
	}
}

func cmdServe(ts *testscript.TestScript, _ bool, args []string) {
	if host, ok := map[string]string{"hole": "127.0.0.1", "hole6": "::1"}[args[1]]; ok {
		port, err := blackHole(host, ts.Defer)
		ts.Check(err)
		ts.Setenv(args[0], strconv.Itoa(port))
		return
	}
	if args[1] == "free" {
		port, err := testkit.ReservePort(ts.Defer)
		ts.Check(err)
		ts.Setenv(args[0], strconv.Itoa(port))
		return
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ts.Check(err)
	ts.Defer(func() { _ = listener.Close() })
	ts.Setenv(args[0], strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	switch args[1] {
	case "slow-files":
		files := http.FileServer(http.Dir(ts.Getenv("WORK")))
		slowly := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(400 * time.Millisecond) // The delay is the input.
			files.ServeHTTP(w, r)
		})
		go func() { _ = http.Serve(listener, slowly) }()
	case "web":
		withStatus := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			status, _ := strconv.Atoi(r.URL.Path[1:])
			w.WriteHeader(status)
		})
		go func() { _ = http.Serve(listener, withStatus) }()
	case "trickle":
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				go trickle(conn)
			}
		}()
	}
}

// trickle is a slow download that never ends.
func trickle(conn net.Conn) {
	defer conn.Close()
	_, err := conn.Write([]byte("HTTP/1.1 200 OK\r\n\r\n"))
	for tick := time.Tick(50 * time.Millisecond); err == nil; <-tick {
		_, err = conn.Write(make([]byte, 500))
	}
}
