//go:build linux && !standin

package python

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/remote"
	"github.com/timebox/timebox/internal/stack/stacktest"
	"github.com/timebox/timebox/internal/testkit"
)

var freeThreaded = flag.String("free-threaded", "python3.14t", "an interpreter without the GIL")

func TestMain(m *testing.M) {
	if err := testkit.BypassPythonShim(); err != nil {
		panic(err)
	}
	m.Run()
}

// ready starts a program that prints "up" and then comes to rest where the test wants it.
func ready(t testing.TB, files stacktest.Files, command ...string) *stacktest.Program {
	return stacktest.Start(t, files, command...).Prints("up\n").Settle(false)
}

const sleeper = "import time\nprint('up', flush=True); time.sleep(60)"

func TestVersionHasItsRow(t *testing.T) {
	squeeze := func(source []byte) string {
		return strings.ReplaceAll(strings.Join(strings.Fields(string(source)), ""), ",}", "}")
	}
	table, _ := os.ReadFile("layouts.go")
	stacktest.Each(t, "python3", *others, func(t *testing.T, python string) {
		stacktest.Need(t, python)
		headers, _ := exec.Command(python, "-c", "import sysconfig; print(end=sysconfig.get_path('include'))").Output()
		if _, err := os.Stat(string(headers) + "/Python.h"); err != nil {
			t.Skip("needs Python's headers")
		}
		printer := t.TempDir() + "/layout"
		stacktest.Run(t, "testdata", "cc", "-I"+string(headers), "-o", printer, "layout.c")
		row, err := exec.Command(printer).Output()
		if err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(squeeze(table), strings.TrimSuffix(squeeze(row), ",")) {
			t.Errorf("layouts.go needs this row:\n%s", row)
		}
	})
}

func TestCodeThatIsNotTheUsers(t *testing.T) {
	files := stacktest.Files{
		"env/bin/tool":              "import sys\nsys.path.append('env/site-packages')\nsys.argv[0] = 'tool'\nimport tool\nsys.exit(0)",
		"env/site-packages/tool.py": sleeper,
	}
	stacktest.Each(t, "python3", *others, func(t *testing.T, python string) {
		for _, command := range [][]string{{python, "-c", sleeper}, {python, "env/bin/tool"}} {
			dump, err := Read(t.Context(), ready(t, files, command...).Root())
			if err != nil || len(dump.Threads) != 1 || stacktest.Place(dump).Own {
				t.Fatalf("%s: %+v, %v", command[1], dump, err)
			}
			stacktest.CheckShape(t, dump)
		}
	})
}

func TestAScriptInBinIsTheUsers(t *testing.T) {
	ready(t, stacktest.Files{"bin/deploy": sleeper + " # HERE"}, "python3", "bin/deploy").Expect(Read, stuck{Function: "<module>"})
}

func TestAForkedChildIsNotBlamedForItsParent(t *testing.T) {
	programs := map[string]string{
		"an idle worker of a pool": "import multiprocessing, time\npool = multiprocessing.get_context('fork').Pool(1)\npool.apply(int)\n" + sleeper,
		"a fork that bypasses Python": `
import ctypes, threading
threading.Thread(target=lambda: threading.Event().wait()).start()
libc = ctypes.PyDLL(None)
if libc.fork() == 0: print('up', flush=True); libc.pause()`,
	}
	wantOwn := map[string]bool{"a fork that bypasses Python": true}
	stacktest.Each(t, "python3", *others, func(t *testing.T, python string) {
		for name, source := range programs {
			program := ready(t, stacktest.Files{"app.py": source}, python, "app.py")
			child := &program.Processes()[1]
			dump, err := Read(t.Context(), program.Open(child))
			if err != nil || len(dump.Threads) != 1 || dump.Threads[0].ID != child.PID || stacktest.Place(dump).Own != wantOwn[name] {
				t.Errorf("%s: %+v, %v", name, dump, err)
			}
		}
	})
}

func TestARunningThreadIsNeverMisplaced(t *testing.T) {
	const source = `
def a(n): return n and b(n - 1) # a
def b(n): return sum(c(n)) # b
def c(n): yield a(n) # c
print('up', flush=True) # <module>
while True: a(5) # <module>`
	stacktest.Each(t, "python3", *others, func(t *testing.T, python string) {
		program := stacktest.Start(t, stacktest.Files{"app.py": source}, python, "app.py")
		const readings = 300
		placed := 0
		target := program.Prints("up\n").Root()
		for i := range readings {
			// While the program waits for a CPU, all readings would see one moment of it.
			if i%20 == 0 {
				program.Settle(true)
			}
			dump, err := Read(t.Context(), target)
			if err != nil || stacktest.Place(dump).Line == 0 {
				continue
			}
			placed++
			if place := stacktest.Place(dump); !stacktest.Marks(place, "# "+place.Function) {
				t.Fatalf("misplaced: %+v", place)
			}
		}
		if placed <= readings/2 {
			t.Errorf("only %d of %d readings gave a line", placed, readings)
		}
	})
}

func TestWhatIsDeclined(t *testing.T) {
	t.Run("another runtime", func(t *testing.T) {
		program := stacktest.Start(t, nil, "sleep", "60")
		program.Settle(false)
		_, err := Read(t.Context(), program.Root())
		if !errors.Is(err, stack.ErrOtherRuntime) {
			t.Error(err)
		}
	})
	t.Run("a context that has ended", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := Read(ctx, ready(t, nil, "python3", "-c", sleeper).Root())
		if !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
	})
	t.Run("a free-threaded build", func(t *testing.T) {
		_, err := Read(t.Context(), ready(t, nil, *freeThreaded, "-c", sleeper).Root())
		if fmt.Sprint(err) != "a free-threaded Python cannot be read" {
			t.Error(err)
		}
	})
	t.Run("very deep recursion", func(t *testing.T) {
		const source = "import sys, time\nsys.setrecursionlimit(10**6)\ndef f(n):\n if n: f(n - 1)\n print('up', flush=True); time.sleep(60)\nf(17000)"
		_, err := Read(t.Context(), ready(t, nil, "python3", "-c", source).Root())
		if !errors.Is(err, remote.ErrTooLarge) {
			t.Error(err)
		}
	})
	t.Run("an unknown version", func(t *testing.T) {
		image := stacktest.Record(t, Read, ready(t, nil, "python3", "-c", sleeper).Root())
		version := remote.LoadExports(remote.NewSnapshot(t.Context(), image), image.Mappings(), interpreterImage(image)).Address("Py_Version")
		if version == 0 {
			t.Skip("needs Python 3.11 or later")
		}
		image.SetWord(version, 0x036300f0)
		_, err := Read(t.Context(), image)
		if fmt.Sprint(err) != "this version of Python cannot be read" {
			t.Error(err)
		}
	})
	t.Run("a frame that is its own caller", func(t *testing.T) {
		image := stacktest.Record(t, Read, ready(t, nil, "python3", "-c", sleeper).Root())
		memory := remote.NewSnapshot(t.Context(), image)
		python, err := identify(memory, image, interpreterImage(image))
		if err != nil {
			t.Fatal(err)
		}
		innermost := newHeap(memory, python, newFiles(image)).readThreads(image.Process())[0].frames[0].address
		image.SetWord(innermost+python.frame.caller, innermost)
		_, err = Read(t.Context(), image)
		if !errors.Is(err, remote.ErrGarbled) {
			t.Error(err)
		}
	})
}

const crowd = `
import asyncio, threading
def work(): threading.Event().wait()
async def main():
    never = asyncio.Event()
    tasks = asyncio.gather(*[never.wait() for _ in range(%[1]d)])
    await never.wait() # HERE
for _ in range(%[1]d): threading.Thread(target=work).start()
asyncio.run(main())`

func startCrowd(t testing.TB, threads int) stack.Target {
	program := stacktest.Start(t, stacktest.Files{"app.py": fmt.Sprintf(crowd, threads)}, "python3", "app.py")
	program.Settle(false).Expect(Read, stuck{Function: "main", Wait: stack.Blocked})
	return program.Root()
}

func FuzzImage(f *testing.F) {
	stacktest.Fuzz(f, Read, stacktest.Record(f, Read, startCrowd(f, 2)))
}

func BenchmarkRead(b *testing.B) {
	for _, threads := range []int{0, 500} {
		target := startCrowd(b, threads)
		b.Run(fmt.Sprint(threads, " threads and tasks"), func(b *testing.B) { stacktest.Benchmark(b, Read, target, nil) })
	}
}
