//go:build linux && (amd64 || arm64) && !standin

package golang_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/golang"
	"github.com/timebox/timebox/internal/stack/stacktest"
	"github.com/timebox/timebox/internal/sys/inspect"
)

func TestQUITShowsWhatMemoryDoes(t *testing.T) {
	program := buildTests(t)
	for _, want := range hangs {
		t.Run(want.Test, func(t *testing.T) {
			want.Test, _, _ = strings.Cut(want.Test, "/")
			want.Function, want.Threadless = prefix+want.Function, true
			p := startTest(t, program, want.Test).Settle(want.Wait == stack.Running)
			target := p.Exterior()
			if err := golang.MayQuit(t.Context(), renamed{target}); err != nil {
				t.Fatal(err)
			}
			_ = stacktest.Signal(target.Process(), syscall.SIGQUIT)
			p.Until("its end", func() bool { now, _ := inspect.Get(p.PID); return now.State == inspect.Zombie })
			listener := golang.Listen([]stack.Target{target})
			if own := stacktest.Hear(listener, p.Output()); own != "ready\n" || !listener.Answered() {
				t.Errorf("left %q", own)
			}
			dump := listener.Dumps()[p.PID]
			if want.Test != "TestEmptyLoop" || stacktest.Place(dump).Line != 0 {
				want.Judge(t, dump)
			}
		})
	}
}

// renamed has the name of a test program.
type renamed struct{ stack.Target }

func (r renamed) Executable() string { return r.Target.Executable() + ".test" }

func (r renamed) Open(file string) (inspect.Image, error) {
	return r.Target.Open(strings.TrimSuffix(file, ".test"))
}

type placed struct {
	stack.Target
	program string
}

func (p placed) Executable() string { return p.program }

func TestAPackageThatCouldStartAtOnceIsSeen(t *testing.T) {
	work := stacktest.Files{"b001/a.test": "", "b002/_pkg_.a": ""}.Write(t)
	running := []stack.Target{placed{program: work + "/b001/a.test"}}
	before := golang.NextIsLinked(running)
	if err := os.WriteFile(filepath.Join(work, "b002/b.test"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if before || !golang.NextIsLinked(running) {
		t.Errorf("before the link: %v", before)
	}
}

const quit = `SIGQUIT: quit
PC=0x1 m=0 sigcode=0

goroutine 7 gp=0x2 m=nil [select, 2 minutes]:
runtime.selectgo(0x1)
	/go/src/runtime/select.go:351 +0x8 fp=0x1 sp=0x2 pc=0x3
a.TestA.func1(...)
	./a_test.go:2
testing.tRunner({0x1, 0x2})
	/go/src/testing/testing.go:9 +0x8
created by testing.(*T).Run in goroutine 1
	/go/src/testing/testing.go:19 +0x8

r0      0x1
fault   0x0
`

func TestOnlyTheTracebackIsTakenOut(t *testing.T) {
	for text, want := range map[string]string{
		"unfinished" + quit + "exit status 2\nFAIL\ta\t1s\nFAIL\n":                    "unfinished",
		quit + "FAIL\ta\t1s\n--- FAIL: TestB\nFAIL\nFAIL\tb\t1s\nFAIL\n":              "--- FAIL: TestB\nFAIL\nFAIL\tb\t1s\n",
		strings.Replace(quit, "a.TestA", "logged (twice)\n\tx.go:1: why\na.TestA", 1): "logged (twice)\n\tx.go:1: why\n",
		quit + "saved 3 rows":                "saved 3 rows",
		quit + "addr    0x1f\n":              "addr    0x1f\n",
		quit + "FAIL\tsuite aborted\n":       "FAIL\tsuite aborted\n",
		quit[:strings.Index(quit, "a_test")]: "",
		"FAIL\ngoroutine 1 [running]:\nmain.main()\n\t/a.go:1 +0x1\nrax    0x1\nno end": "FAIL\ngoroutine 1 [running]:\nmain.main()\n\t/a.go:1 +0x1\nrax    0x1\nno end",
	} {
		if own := stacktest.Hear(golang.Listen(make([]stack.Target, 1)), text); own != want {
			t.Errorf("left %q of\n%s", own, text)
		}
	}
}

func FuzzListener(f *testing.F) {
	target := stacktest.Start(f, stacktest.Files{"a_test.go": "\nselect {\ncase <-t.C:\n}"}, "sleep", "3600").Exterior()
	f.Add(strings.ReplaceAll(quit, "./", target.Dir()+"/"))
	f.Add(`{"Action":"output","Package":"a","Output":"SIGQUIT: quit\n"}` + "\n" + `{"Action":"fail","Package":"a"}` + "\n")
	f.Add(`{"Action":"output","Package":"a"}`)
	stacktest.FuzzListener(f, "QUIT", func() stack.Listener { return golang.Listen([]stack.Target{target}) })
}
