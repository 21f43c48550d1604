//go:build linux && amd64 && !standin

package native_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/native"
	"github.com/timebox/timebox/internal/stack/stacktest"
	"github.com/timebox/timebox/internal/sys/inspect"
)

var (
	cc        = flag.String("cc", "cc", "the C compiler")
	allBuilds = flag.Bool("all-builds", false, "also try the rarer and slower ways to compile")
)

func compile(t testing.TB, compiler, source, flags string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "program")
	stacktest.Run(t, "testdata", append([]string{compiler, "-o", program, source}, strings.Fields(flags)...)...)
	return program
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

func marks(thread stack.Thread) []string {
	var found []string
	for _, frame := range thread.Frames {
		if frame.Own {
			found = append(found, stacktest.Mark(frame))
		}
	}
	return found
}

func TestC(t *testing.T) {
	hangs := map[string]struct {
		stacktest.Want
		// callers are the marks of the own frames after the first, where they are checked.
		callers      []string
		mainReturned bool
	}{
		"join":   {Want: stacktest.Want{Function: "await", Mark: "condition", Wait: stack.Blocked}, callers: []string{"worker"}},
		"relock": {Want: stacktest.Want{Function: "relock", Mark: "relock", Wait: stack.Blocked}, callers: []string{"main relock"}},
		"timed":  {Want: stacktest.Want{Function: "timed", Mark: "timed", Wait: stack.Timed}},
		"nap":    {Want: stacktest.Want{Function: "nap", Mark: "nap", Wait: stack.Timed}},
		"serve":  {Want: stacktest.Want{Function: "serve", Mark: "serve", Wait: stack.ForClient}},
		"spin":   {Want: stacktest.Want{Function: "spin", Mark: "spin", Wait: stack.Running}},
		"clock":  {Want: stacktest.Want{Function: "clock_loop", Mark: "clock", Wait: stack.Running}},
		"signal": {Want: stacktest.Want{Function: "handler", Mark: "handler"}, callers: []string{"raise", "main signal"}},
		"pushed": {Want: stacktest.Want{Function: "pushed", Mark: "pushed"}, callers: []string{"main pushed"}},
		"large":  {Want: stacktest.Want{Function: "large", Mark: "large"}, callers: []string{"main large"}},
		// Its frame pointer cannot be worked out, and the old frames in its buffer must not be taken for callers.
		"variable": {Want: stacktest.Want{Function: "variable", Mark: "variable"}, callers: []string{}},
		"leave":    {Want: stacktest.Want{Function: "await", Mark: "condition", Wait: stack.Blocked}, mainReturned: true},
		"exit":     {Want: stacktest.Want{Function: "await", Mark: "condition", Wait: stack.Blocked}, mainReturned: true},
	}
	usual := []string{"-O0 -gdwarf-5", "-O2 -gdwarf-4 -gz -no-pie"}
	rare := []string{
		"-O2 -g", "-O2 -g -fno-omit-frame-pointer", "-O0 -g -fstack-clash-protection -fcf-protection -fno-plt",
		"-O1 -g -static", "-O2 -g -flto", "-Os -gdwarf-3 -ffunction-sections -Wl,--gc-sections",
	}
	eachBuild(t, usual, rare, func(t *testing.T, flags string) {
		program := compileC(t, flags)
		for name, want := range hangs {
			t.Run(name, func(t *testing.T) {
				stacktest.Look(t, native.Read, stacktest.Start(t, "/", program, name), true, func(dump *stack.Dump) string {
					problem := want.Check(dump)
					if problem == "" && want.callers != nil && !slices.Equal(marks(dump.Threads[0])[1:], want.callers) {
						return fmt.Sprint("want the callers ", want.callers)
					}
					if dump.MainReturned != want.mainReturned {
						return "MainReturned is wrong"
					}
					return problem
				})
			})
		}
	})
}

func TestCPlusPlus(t *testing.T) {
	eachBuild(t, []string{"-O2 -g"}, []string{"-O0 -g"}, func(t *testing.T, flags string) {
		want := stacktest.Want{Function: "app::Store::size", Mark: "guard", Test: "Store.Relocks", Wait: stack.Blocked}
		stacktest.Look(t, native.Read, stacktest.Start(t, "/", compile(t, "c++", "hangs.cc", "-pthread "+flags)), true, want.Check)
	})
}

func startRustTest(t testing.TB, program, name, threads string) int {
	return stacktest.Start(t, "/", program, "--nocapture", "--exact", name, "--test-threads", threads)
}

func TestRust(t *testing.T) {
	const relocks = "tests::locks_the_same_mutex_twice"
	hangs := []stacktest.Want{
		{Test: relocks, Function: "hangs::" + relocks, Mark: "relock", Wait: stack.Blocked},
		{Test: "tests::joins", Function: "hangs::tests::receive", Mark: "receive", Wait: stack.Blocked},
		{Test: "tests::scoped", Function: "hangs::tests::receive", Mark: "receive", Wait: stack.Blocked},
		{Test: "tests::timed", Function: "hangs::tests::timed", Mark: "timed", Wait: stack.Timed},
		{Test: "tests::spins", Function: "hangs::tests::spins", Mark: "spin", Wait: stack.Running},
	}
	eachBuild(t, []string{"-g"}, []string{"-g -O", "-g -Csymbol-mangling-version=v0 -Cdwarf-version=5"}, func(t *testing.T, flags string) {
		program := compile(t, "rustc", "hangs.rs", "--test --edition=2021 "+flags)
		for _, want := range hangs {
			for _, threads := range []string{"1", "2"} {
				t.Run(want.Test+"/"+threads, func(t *testing.T) {
					stacktest.Look(t, native.Read, startRustTest(t, program, want.Test, threads), true, want.Check)
				})
			}
		}
	})
}

func TestNamesWithoutDebugInformation(t *testing.T) {
	stacktest.Look(t, native.Read, stacktest.Start(t, "/", compileC(t, "-O2"), "join"), true, func(dump *stack.Dump) string {
		want := [][]stack.Frame{{{Function: "pthread_cond_wait"}, {Function: "worker"}}, {{Function: "pthread_join"}, {Function: "join"}}}
		for i, frames := range want {
			if len(dump.Threads) != len(want) || !slices.Contains(dump.Threads[i].Frames, frames[0]) || !slices.Contains(dump.Threads[i].Frames, frames[1]) {
				return fmt.Sprint("want ", want)
			}
		}
		return ""
	})
}

func TestUserLibrary(t *testing.T) {
	library := compileC(t, "-g -shared -fPIC")
	program := filepath.Join(t.TempDir(), "program")
	stacktest.Run(t, ".", *cc, "-o", program, library)
	want := stacktest.Want{Function: "relock", Mark: "relock", Wait: stack.Blocked}
	stacktest.Look(t, native.Read, stacktest.Start(t, "/", program, "relock"), true, want.Check)
}

func TestSourceThatIsNotHereIsNotOwn(t *testing.T) {
	dir, _ := filepath.Abs("testdata")
	pid := stacktest.Start(t, "/", compileC(t, "-g -fdebug-prefix-map="+dir+"=/built/elsewhere"), "relock")
	stacktest.Look(t, native.Read, pid, true, stacktest.Want{Wait: stack.Blocked}.Check)
}

func TestRunningThreadThatMustNotBeStopped(t *testing.T) {
	pid := stacktest.Start(t, "/", compileC(t, "-g"), "spin")
	stacktest.Look(t, native.Read, pid, false, stacktest.Want{Wait: stack.Running}.Check)
}

func TestTooManyThreads(t *testing.T) {
	pid := stacktest.Start(t, "/", compileC(t, "-g"), "crowd", "600")
	dump, err := native.Read(context.Background(), stacktest.Open(t, pid, true))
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
	for _, pid := range []int{stacktest.Start(t, "/", compileC(t, "-s"), "nap"), os.Getpid()} {
		target := &opener{Target: stacktest.Open(t, pid, false)}
		_, err := native.Read(context.Background(), target)
		if !errors.Is(err, stack.ErrOtherRuntime) || !slices.Equal(target.opened, []string{target.Executable()}) {
			t.Errorf("got %v after opening %v", err, target.opened)
		}
	}
}

func record(t testing.TB, program string) *stacktest.Image {
	pid := stacktest.Start(t, "/", program, "exit")
	stacktest.Rest(t, pid, 0)
	image := stacktest.Record(t, native.Read, stacktest.Open(t, pid, true))
	dump, err := native.Read(context.Background(), image)
	if err != nil || !slices.Equal(marks(dump.Threads[0]), []string{"condition", "worker"}) {
		t.Fatalf("the replay gave %v and %s", err, stacktest.Format(dump))
	}
	return image
}

func TestEndOfContext(t *testing.T) { stacktest.CutShort(t, native.Read, record(t, compileC(t, "-g"))) }

func FuzzC(f *testing.F) { stacktest.Fuzz(f, native.Read, record(f, compileC(f, "-g"))) }

func FuzzCPlusPlus(f *testing.F) {
	pid := stacktest.Start(f, "/", compile(f, "c++", "hangs.cc", "-pthread -O2 -gdwarf-4"))
	stacktest.Rest(f, pid, 0)
	stacktest.Fuzz(f, native.Read, stacktest.Record(f, native.Read, stacktest.Open(f, pid, true)))
}

func BenchmarkRead(b *testing.B) {
	program := compileC(b, "-g")
	b.Run("stripped", func(b *testing.B) {
		stacktest.Benchmark(b, native.Read, stacktest.Start(b, "/", compileC(b, "-s"), "nap"), stack.ErrOtherRuntime)
	})
	b.Run("C", func(b *testing.B) { stacktest.Benchmark(b, native.Read, stacktest.Start(b, "/", program, "join"), nil) })
	b.Run("500 threads", func(b *testing.B) {
		stacktest.Benchmark(b, native.Read, stacktest.Start(b, "/", program, "crowd", "500"), nil)
	})
	b.Run("Rust", func(b *testing.B) {
		stacktest.Benchmark(b, native.Read, startRustTest(b, compile(b, "rustc", "hangs.rs", "--test -g"), "tests::joins", "2"), nil)
	})
}
