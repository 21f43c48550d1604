//go:build linux && (amd64 || arm64) && !standin

package native_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/native"
	"github.com/timebox/timebox/internal/stack/stacktest"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/testkit"
)

var (
	cc        = flag.String("cc", "cc", "the C compiler")
	allBuilds = flag.Bool("all-builds", false, "also try the rarer and slower ways to compile")
)

func compile(t testing.TB, compiler, source, flags string) string {
	t.Helper()
	return testkit.Build(t, "testdata", append([]string{compiler, "-o", testkit.Output, source}, strings.Fields(flags)...)...)
}

func compileC(t testing.TB, flags string) string {
	return compile(t, *cc, "hangs.c", "-pthread "+flags)
}

func eachBuild(t *testing.T, usual, rare []string, test func(t *testing.T, flags string)) {
	if *allBuilds {
		usual = append(usual, rare...)
	}
	for _, flags := range usual {
		t.Run(flags, func(t *testing.T) { test(t, flags) })
	}
}

func start(t testing.TB, command ...string) *stacktest.Program {
	return stacktest.StartIn(t, "/", command...).Prints("ready\n")
}

func expect(program *stacktest.Program, want stacktest.Want) *stack.Dump {
	return program.Settle(want.Wait == stack.Running).Expect(native.Read, want)
}

// calledFrom checks the marks of the first thread's own frames after the innermost.
func calledFrom(marks ...string) func(*stack.Dump) string {
	return func(dump *stack.Dump) string {
		own := slices.DeleteFunc(slices.Clone(dump.Threads[0].Frames), func(f stack.Frame) bool { return !f.Own })
		if len(own) == 0 || !slices.EqualFunc(own[1:], marks, stacktest.Marks) {
			return fmt.Sprint("want the callers ", marks)
		}
		return ""
	}
}

func TestC(t *testing.T) {
	hardening := "-fcf-protection"
	if cmp.Or(os.Getenv("GOARCH"), runtime.GOARCH) == "arm64" {
		hardening = "-mbranch-protection=standard"
	}
	hangs := map[string]stacktest.Want{
		"join":   {Function: "await", Mark: "at: condition", Wait: stack.Blocked, Check: calledFrom("at: worker")},
		"relock": {Function: "relock", Mark: "at: relock", Wait: stack.Blocked, Check: calledFrom("at: main relock")},
		"timed":  {Function: "timed", Mark: "at: timed", Wait: stack.Timed},
		"nap":    {Function: "nap", Mark: "at: nap", Wait: stack.Timed},
		"serve":  {Function: "serve", Mark: "at: serve", Wait: stack.ForClient},
		"spin":   {Function: "spin", Mark: "at: spin", Wait: stack.Running},
		"clock":  {Function: "clock_loop", Mark: "at: clock", Wait: stack.Running},
		"signal": {Function: "handler", Mark: "at: handler", Check: calledFrom("at: raise", "at: main signal")},
		"pushed": {Function: "pushed", Mark: "at: pushed", Check: calledFrom("at: main pushed")},
		"large":  {Function: "large", Mark: "at: large", Check: calledFrom("at: main large")},
		// Its frame pointer cannot be worked out, and the old frames in its buffer must not be taken for callers.
		"variable":  {Function: "variable", Mark: "at: variable", Check: calledFrom()},
		"leave":     {Function: "await", Mark: "at: condition", Wait: stack.Blocked, MainReturned: true},
		"bystander": {Function: "await", Mark: "at: condition", Wait: stack.Blocked},
		"ticker":    {Function: "main", Mark: "at: ticker", Wait: stack.Timed},
		"group":     {Function: "relocker", Mark: "at: relocker", Wait: stack.Blocked},
		"exit":      {Function: "await", Mark: "at: condition", Wait: stack.Blocked, MainReturned: true},
	}
	usual := []string{"-O0 -gdwarf-5", "-O2 -gdwarf-4 -gz -no-pie"}
	rare := []string{
		"-O2 -g", "-O2 -g -fno-omit-frame-pointer", "-O0 -g -fstack-clash-protection -fno-plt " + hardening,
		"-O1 -g -static", "-O2 -g -flto", "-Os -gdwarf-3 -ffunction-sections -Wl,--gc-sections",
	}
	if runtime.GOARCH == "arm64" {
		// Here the function's own return address is lost with its frame pointer.
		hangs["variable"] = stacktest.Want{}
	}
	eachBuild(t, usual, rare, func(t *testing.T, flags string) {
		program := compileC(t, flags)
		for name, want := range hangs {
			t.Run(name, func(t *testing.T) { expect(start(t, program, name), want) })
		}
	})
}

func TestCPlusPlus(t *testing.T) {
	eachBuild(t, []string{"-O2 -g"}, []string{"-O0 -g"}, func(t *testing.T, flags string) {
		want := stacktest.Want{Function: "app::Store::size", Mark: "at: guard", Test: "Store.Relocks", Wait: stack.Blocked}
		if !expect(start(t, compile(t, "c++", "hangs.cc", "-pthread "+flags)), want).Threads[0].TakesLock {
			t.Error("the lock was not recognised")
		}
	})
}

func TestOnlyTheProjectsHeadersAreTheUsers(t *testing.T) {
	dir := stacktest.Files{
		"sdk/idle.h":         "#include <unistd.h>\nstatic void idle(void) { pause(); }",
		"app/Makefile":       "",
		"app/include/rest.h": "#include <idle.h>\nstatic void rest(void) { idle(); } // HERE",
		"app/src/main.c":     "#include <rest.h>\nint main(void) { write(1, \"ready\\n\", 6); rest(); }",
	}.Write(t)
	program := compile(t, *cc, dir+"/app/src/main.c", "-g -I"+dir+"/sdk -I"+dir+"/app/include")
	expect(start(t, program), stacktest.Want{Function: "rest"})
}

func startRustTest(t testing.TB, program, name, threads string) *stacktest.Program {
	return start(t, program, "--nocapture", "--exact", name, "--test-threads", threads)
}

func TestRust(t *testing.T) {
	const relocks = "tests::locks_the_same_mutex_twice"
	hangs := []stacktest.Want{
		{Test: relocks, Function: "hangs::" + relocks, Mark: "at: relock", Wait: stack.Blocked},
		{Test: "tests::joins", Function: "hangs::tests::receive", Mark: "at: receive", Wait: stack.Blocked},
		{Test: "tests::scoped", Function: "hangs::tests::receive", Mark: "at: receive", Wait: stack.Blocked},
		{Test: "tests::timed", Function: "hangs::tests::timed", Mark: "at: timed", Wait: stack.Timed},
		{Test: "tests::spins", Function: "hangs::tests::spins", Mark: "at: spin", Wait: stack.Running},
	}
	eachBuild(t, []string{"-g"}, []string{"-g -O", "-g -Csymbol-mangling-version=v0 -Cdwarf-version=5"}, func(t *testing.T, flags string) {
		program := compile(t, "rustc", "hangs.rs", "--test --edition=2021 "+flags)
		for _, want := range hangs {
			for _, threads := range []string{"1", "2"} {
				t.Run(want.Test+"/"+threads, func(t *testing.T) {
					expect(startRustTest(t, program, want.Test, threads), want)
				})
			}
		}
	})
}

func TestNamesWithoutDebugInformation(t *testing.T) {
	expect(start(t, compileC(t, "-O2"), "join"), stacktest.Want{Wait: stack.Blocked, Check: func(dump *stack.Dump) string {
		want := [][]string{{"pthread_cond_wait", "worker"}, {"pthread_join", "join"}}
		if !slices.EqualFunc(dump.Threads, want, func(got stack.Thread, names []string) bool {
			return slices.Contains(got.Frames, stack.Frame{Function: names[0]}) &&
				slices.Contains(got.Frames, stack.Frame{Function: names[1]})
		}) {
			return fmt.Sprint("want ", want)
		}
		return ""
	}})
}

func TestUserLibrary(t *testing.T) {
	library := compileC(t, "-g -shared -fPIC")
	program := compile(t, *cc, library, "")
	want := stacktest.Want{Function: "relock", Mark: "at: relock", Wait: stack.Blocked}
	expect(start(t, program, "relock"), want)
}

func TestSourceThatIsNotHereIsNotOwn(t *testing.T) {
	dir, _ := filepath.Abs("testdata")
	hung := start(t, compileC(t, "-g -fdebug-prefix-map="+dir+"=/built/elsewhere"), "relock")
	expect(hung, stacktest.Want{Wait: stack.Blocked})
}

func TestRunningThreadThatMustNotBeStopped(t *testing.T) {
	hung := start(t, compileC(t, "-g"), "spin")
	hung.Undisturbed = true
	expect(hung, stacktest.Want{Wait: stack.Running})
}

func TestTooManyThreads(t *testing.T) {
	hung := start(t, compileC(t, "-g"), "crowd", "600")
	dump, err := native.Read(context.Background(), hung.Root())
	if err == nil || !strings.Contains(err.Error(), "threads") {
		t.Fatalf("got %v and %s", err, stacktest.Format(dump))
	}
}

// opener notes the files that a reader opens.
type opener struct {
	stack.Target
	opened []string
}

func (o *opener) Open(path string) (inspect.Image, error) {
	o.opened = append(o.opened, path)
	return o.Target.Open(path)
}

func TestOnlyTheExecutableIsOpenedToDecline(t *testing.T) {
	stripped := start(t, compileC(t, "-s"), "nap")
	self, _ := inspect.Get(os.Getpid())
	for _, process := range []stack.Target{stripped.Root(), stripped.Open(&self)} {
		target := &opener{Target: process}
		_, err := native.Read(context.Background(), target)
		if !errors.Is(err, stack.ErrOtherRuntime) || !slices.Equal(target.opened, []string{target.Executable()}) {
			t.Errorf("got %v after opening %v", err, target.opened)
		}
	}
}

func record(t testing.TB, program string) *stacktest.Image {
	hung := start(t, program, "exit").Settle(false)
	image := stacktest.Record(t, native.Read, hung.Root())
	dump, err := native.Read(context.Background(), image)
	if err != nil || calledFrom("at: worker")(dump) != "" {
		t.Fatalf("the replay gave %v and %s", err, stacktest.Format(dump))
	}
	return image
}

func TestEndOfContext(t *testing.T) { stacktest.CutShort(t, native.Read, record(t, compileC(t, "-g"))) }

func FuzzC(f *testing.F) { stacktest.Fuzz(f, native.Read, record(f, compileC(f, "-g"))) }

func FuzzCPlusPlus(f *testing.F) {
	hung := start(f, compile(f, "c++", "hangs.cc", "-pthread -O2 -gdwarf-4")).Settle(false)
	stacktest.Fuzz(f, native.Read, stacktest.Record(f, native.Read, hung.Root()))
}

func BenchmarkRead(b *testing.B) {
	program := compileC(b, "-g")
	run := func(name string, want error, command ...string) {
		b.Run(name, func(b *testing.B) {
			stacktest.Benchmark(b, native.Read, start(b, command...).Settle(false).Root(), want)
		})
	}
	run("stripped", stack.ErrOtherRuntime, compileC(b, "-s"), "nap")
	run("C", nil, program, "join")
	run("500 threads", nil, program, "crowd", "500")
	run("Rust", nil, compile(b, "rustc", "hangs.rs", "--test -g"), "--nocapture", "tests::joins", "--test-threads", "2")
}
