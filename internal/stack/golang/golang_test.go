//go:build linux && (amd64 || arm64) && !standin

package golang_test

import (
	"context"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/golang"
	"github.com/timebox/timebox/internal/stack/stacktest"
	"github.com/timebox/timebox/internal/testkit"
)

var (
	goCommand = flag.String("go", "go", "the go command that builds the hung programs")
	allBuilds = flag.Bool("all-builds", false, "also try the builds for which the standard library is compiled anew")
)

const hangsDir, prefix = "testdata/hangs", "example.com/hangs."

func TestMain(m *testing.M) {
	// Linking takes far longer than reading, so each program is kept.
	if os.Getenv("TIMEBOX_TEST_PROGRAMS") == "" {
		dir, err := os.MkdirTemp("", "timebox-programs-")
		if err != nil {
			panic(err)
		}
		defer os.RemoveAll(dir)
		os.Setenv("TIMEBOX_TEST_PROGRAMS", dir)
	}
	m.Run()
}

func build(t testing.TB, arguments ...string) string {
	t.Helper()
	return testkit.Build(t, hangsDir, append([]string{*goCommand, arguments[0], "-o", testkit.Output}, arguments[1:]...)...)
}

// buildTests strips the binary, as "go test" does when it runs one.
func buildTests(t testing.TB, flags ...string) string {
	return build(t, append([]string{"test", "-c", "-vet=off", "-ldflags=-s -w"}, flags...)...)
}

func start(t testing.TB, dir string, command ...string) *stacktest.Program {
	return stacktest.StartIn(t, dir, command...).Prints("ready\n")
}

func startTest(t testing.TB, program, name string) *stacktest.Program {
	return start(t, hangsDir, program, "-test.timeout=10m", "-test.run=^"+name+"$")
}

func expect(program *stacktest.Program, want stacktest.Want) *stack.Dump {
	// Only a goroutine in a system call keeps its thread. Even one that spins is preempted now and then.
	want.Threadless = want.Wait != stack.Unclear
	return program.Settle(want.Wait == stack.Running).Expect(golang.Read, want)
}

func needAllBuilds(t *testing.T) {
	if !*allBuilds {
		t.Skip("needs -all-builds")
	}
}

var hangs = []stacktest.Want{
	{Test: "TestReceive", Function: "TestReceive", Mark: "at: receive", Wait: stack.Blocked},
	{Test: "TestInlinedLock", Function: "(*store[...]).size", Mark: "at: lock", Wait: stack.Blocked},
	{Test: "TestSubtests/outer/inner_one", Function: "stuck", Mark: "at: group", Wait: stack.Blocked},
	{Test: "TestSleep", Function: "TestSleep", Mark: "at: sleep", Wait: stack.Timed},
	{Test: "TestTimer", Function: "TestTimer", Mark: "at: timer", Wait: stack.Timed},
	{Test: "TestSelect", Function: "TestSelect", Mark: "at: select", Wait: stack.Blocked},
	{Test: "TestAccept", Function: "TestAccept", Mark: "at: accept", Wait: stack.ForClient},
	{Test: "TestRequest", Function: "TestRequest", Mark: "at: request", Wait: stack.ForIO},
	{Test: "TestHTTP2Request", Function: "TestHTTP2Request", Mark: "at: HTTP/2 request", Wait: stack.ForIO},
	{Test: "TestHTTP2Body", Function: "TestHTTP2Body", Mark: "at: HTTP/2 body", Wait: stack.ForIO},
	{Test: "TestSystemCall", Function: "TestSystemCall", Mark: "at: read", Wait: stack.Unclear},
	{Test: "TestChild", Function: "TestChild", Mark: "at: child", Wait: stack.ForChild},
	{Test: "TestSpin", Function: "spin", Mark: "at: spin", Wait: stack.Running},
	{Test: "TestEmptyLoop", Function: "TestEmptyLoop", Mark: "at: empty", Wait: stack.Running},
	{Test: "TestWorkerSpins", Function: "spin", Mark: "at: spin", Wait: stack.Running},
	{Test: "TestClock", Function: "TestClock", Mark: "at: clock", Wait: stack.Running},
	{Test: "TestDeep", Function: "descend", Mark: "at: deep", Wait: stack.Blocked},
	{Test: "Example", Function: "Example", Mark: "at: example", Wait: stack.Blocked},
}

func TestHungTests(t *testing.T) {
	for _, flags := range []string{"", "-trimpath", "-buildmode=pie", "-race", "-cover", "-gcflags=all=-N", "-ldflags=-linkmode=external -buildmode=pie"} {
		t.Run(flags, func(t *testing.T) {
			if flags != "" {
				needAllBuilds(t)
			}
			program := buildTests(t, strings.Fields(flags)...)
			for _, want := range hangs {
				t.Run(want.Test, func(t *testing.T) {
					name, _, _ := strings.Cut(want.Test, "/")
					want.Function = prefix + want.Function
					expect(startTest(t, program, name), want)
				})
			}
		})
	}
}

func TestTimerThatItsChannelKnows(t *testing.T) {
	t.Setenv("GODEBUG", "asynctimerchan=0")
	want := stacktest.Want{Test: "TestTimer", Function: prefix + "TestTimer", Mark: "at: timer", Wait: stack.Timed}
	expect(startTest(t, buildTests(t), "TestTimer"), want)
}

func TestOnlyATimerThatIsDueSoonMayWakeABlockedTest(t *testing.T) {
	for alarm, mayWake := range map[string]bool{"10m": false, "2m": true} {
		program := start(t, hangsDir, buildTests(t), "-test.timeout="+alarm, "-test.run=^TestSubtests$")
		want := stacktest.Want{Test: "TestSubtests/outer/inner_one", Function: prefix + "stuck", Mark: "at: group", Wait: stack.Blocked}
		if dump := expect(program, want); dump.HiddenTimers != mayWake {
			t.Errorf("with a timer in %s, HiddenTimers is %v", alarm, dump.HiddenTimers)
		}
	}
}

func TestRunningTestIsNamedWithoutStoppingIt(t *testing.T) {
	program := startTest(t, buildTests(t), "TestSpin")
	program.Undisturbed = true
	expect(program, stacktest.Want{Test: "TestSpin", Wait: stack.Running})
}

func TestFramesAreThoseOfATraceback(t *testing.T) {
	want := stacktest.Want{Test: "TestSleep", Function: prefix + "TestSleep", Mark: "at: sleep", Wait: stack.Timed}
	dump := expect(startTest(t, buildTests(t), "TestSleep"), want)
	var got []string
	for _, frame := range dump.Threads[0].Frames {
		got = append(got, frame.Function)
	}
	if !slices.Equal(got, []string{"time.Sleep", prefix + "TestSleep", "testing.tRunner"}) || len(dump.Threads) != 2 {
		t.Errorf("want the test's three frames, and the main goroutine: %s", stacktest.Format(dump))
	}
}

func TestTiesGoByWaitAndThenByAge(t *testing.T) {
	program := buildTests(t)
	t.Setenv("GOMAXPROCS", "1")
	want := stacktest.Want{Test: "TestTies", Function: prefix + "TestTies", Mark: "at: ties", Wait: stack.Blocked}
	var got []string
	for _, thread := range expect(startTest(t, program, "TestTies"), want).Threads {
		if own := thread.InnermostOwn(); own >= 0 && thread.Test == "TestTies" {
			got = append(got, strings.TrimPrefix(thread.Frames[own].Function, prefix))
		}
		if thread.TakesLock {
			got = append(got, "(locks)")
		}
	}
	if strings.Join(got, " ") != "TestTies older (locks) newer reader sleeper grandchild" {
		t.Errorf("got %v", got)
	}
}

func TestMainRanksFirstWithoutTests(t *testing.T) {
	want := stacktest.Want{Function: "main.main", Mark: "at: main", Wait: stack.Blocked}
	expect(start(t, "/", build(t, "build", "./tool")), want)
}

func TestCallIntoC(t *testing.T) {
	stacktest.Need(t, "cc")
	t.Setenv("CGO_ENABLED", "1")
	want := stacktest.Want{Function: "main.main", Mark: "at: cgo"}
	expect(start(t, "/", build(t, "build", "./cgo")), want)
}

func TestCrowd(t *testing.T) {
	t.Setenv("CROWD", "10000")
	want := stacktest.Want{Test: "TestCrowd/last", Function: prefix + "stuck", Mark: "at: group", Wait: stack.Blocked}
	expect(startTest(t, buildTests(t), "TestCrowd"), want)
}

func TestTooManyGoroutines(t *testing.T) {
	t.Setenv("CROWD", "31000")
	_, err := golang.Read(context.Background(), startTest(t, buildTests(t), "TestCrowd").Root())
	if err == nil || !strings.Contains(err.Error(), "goroutines") {
		t.Fatalf("got %v", err)
	}
}

func TestTrimmedPathsAreOwnOnlyInsideTheirModule(t *testing.T) {
	// This trims only the program's own paths, which spares compiling the standard library.
	dir, _ := filepath.Abs(hangsDir)
	program := build(t, "build", "-gcflags=-trimpath="+dir+"=>example.com/hangs", "./tool")
	want := stacktest.Want{Function: "main.main", Mark: "at: main", Wait: stack.Blocked}
	expect(start(t, hangsDir, program), want)
	wantError(t, start(t, "/", program).Root(), golang.ErrNoUserCode)
}

func TestProgramWhoseSourceIsGone(t *testing.T) {
	dir := t.TempDir()
	stacktest.Run(t, ".", "cp", "-r", hangsDir, dir)
	stacktest.Run(t, dir+"/hangs", *goCommand, "build", "-o", "../tool", "./tool")
	os.RemoveAll(dir + "/hangs")
	wantError(t, start(t, dir, dir+"/tool").Root(), golang.ErrNoUserCode)
}

func TestGoCommand(t *testing.T) {
	program := start(t, hangsDir, *goCommand, "run", "-exec", `sh -c 'echo ready; while kill -0 $PPID 2>&-; do sleep 0.1; done'`, "./tool")
	wantError(t, program.Root(), golang.ErrNoUserCode)
}

func TestOtherRuntime(t *testing.T) {
	program := start(t, "/", "sh", "-c", "echo ready; exec sleep 60").Settle(false)
	wantError(t, program.Root(), stack.ErrOtherRuntime)
}

func wantError(t *testing.T, target stack.Target, want error) {
	t.Helper()
	dump, err := golang.Read(context.Background(), target)
	if dump != nil || !errors.Is(err, want) {
		t.Fatalf("got %v, want %v\n%s", err, want, stacktest.Format(dump))
	}
}

func record(t testing.TB) *stacktest.Image {
	program := startTest(t, buildTests(t), "TestTimer").Settle(false)
	image := stacktest.Record(t, golang.Read, program.Root())
	dump, err := golang.Read(context.Background(), image)
	if err != nil || dump.Threads[0].Test != "TestTimer" {
		t.Fatalf("the replay gave %v and %s", err, stacktest.Format(dump))
	}
	return image
}

func TestUnknownVersion(t *testing.T) {
	_, err := golang.Read(context.Background(), record(t).Replace("go1.2", "go1.9"))
	if !errors.Is(err, stack.ErrUnknownBuild) {
		t.Fatalf("got %v", err)
	}
}

func TestEndOfContext(t *testing.T) { stacktest.CutShort(t, golang.Read, record(t)) }

func FuzzImage(f *testing.F) { stacktest.Fuzz(f, golang.Read, record(f)) }

func BenchmarkRead(b *testing.B) {
	b.Setenv("CROWD", "25000")
	program := buildTests(b)
	for _, name := range []string{"TestInlinedLock", "TestSpin", "TestCrowd"} {
		b.Run(name, func(b *testing.B) {
			stacktest.Benchmark(b, golang.Read, startTest(b, program, name).Root(), nil)
		})
	}
}
