//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

// hungPackage reports, from no code of its own, once it has waited for so long that its start no longer counts as work.
const hungPackage = `package NAME
import ("encoding/csv"; "fmt"; "os"; "sync"; "testing"; "time")
func TestHangs(t *testing.T) {
	var lock sync.Mutex
	var group sync.WaitGroup
	lock.Lock()
	group.Add(1)
	fmt.Println("own output")
	go func() { for range time.Tick(time.Hour) {} }()
	report := csv.NewWriter(os.NewFile(3, "")); report.Write(nil); time.AfterFunc(time.Second, report.Flush)
	go func() {
		lock.Lock()
	}()
	group.Wait()
}
`

// mayNotify links signal.Notify, and calls it if NOTIFY says for what.
const mayNotify = `package a
import ("os"; "os/signal"; "syscall")
func init() {
	wanted, calls := map[string][]os.Signal{"term": {syscall.SIGTERM}, "all": nil}[os.Getenv("NOTIFY")]
	if calls {
		c := make(chan os.Signal, 99)
		signal.Notify(c, wanted...)
		go func() { for <-c != syscall.SIGTERM {}; println("tidied"); os.Exit(0) }()
	}
}
`

const nextPackage = `package z
import ("os"; "testing")
func TestNext(t *testing.T) { os.WriteFile("../next-step", nil, 0o600) }
`

// newGoBox has a module whose test programs cannot be read: on Linux they claim a version from the future.
func newGoBox(t *testing.T, hung ...string) *box {
	need(t, "go")
	needQuickLooks(t)
	b := newBox(t)
	cache, _ := os.UserCacheDir()
	b.env = append(b.env, "XDG_CACHE_HOME="+cache, "GOCACHE="+filepath.Join(cache, "go-build"), "CGO_ENABLED=0",
		"GOFLAGS=-buildvcs=false -vet=off -ldflags=-X=runtime.buildVersion=go1.99")
	b.script("go.mod", "module example.com/m\ngo 1.23\n")
	for _, name := range append(hung, "z") {
		must(t, os.Mkdir(b.path(name), 0o700))
		b.script(name+"/x_test.go", strings.Replace(hungPackage, "NAME", name, 1))
	}
	b.script("z/x_test.go", nextPackage)
	return b
}

func (b *box) buildTest() {
	output, err := b.command("go", "test", "-c", "./a").withoutCapture().CombinedOutput()
	if err != nil {
		b.t.Fatalf("%v: %s", err, output)
	}
}

func (b *box) ranNoNextStep() {
	b.t.Helper()
	_, err := os.Stat(b.path("next-step"))
	equal(b.t, os.IsNotExist(err), true)
}

func (r result) showsTheHungPackage() result {
	r.t.Helper()
	return r.is("error.diagnosis.kind", "threads").is("error.diagnosis.location", "a/x_test.go:12").is("data.current_step", "TestHangs").
		is("error.diagnosis.related.#.location", `["a/x_test.go:14","a/x_test.go:9"]`).is("data.stderr", "")
}

func TestGoTestIsAskedAndStartsNoNextStep(t *testing.T) {
	for name, text := range map[string]string{
		"before a package":  "go test -p 1 ./...",
		"verbose, in a tee": "go test -v ./a 2>&1 | tee log; touch next-step",
		"in its folder":     "cd a; go test; touch ../next-step",
	} {
		t.Run(name, func(t *testing.T) {
			b := newGoBox(t, "a")
			r := b.timebox("-k", "600", "-c", text).cancelOnceReported().showsTheHungPackage()
			equal(t, strings.TrimPrefix(r.Get("data.stdout").Str, "=== RUN   TestHangs\n"), "own output\n")
			b.ranNoNextStep()
		})
	}
}

func TestTwoHungPackagesAreBothAsked(t *testing.T) {
	for _, flag := range []string{"-v", "-json"} {
		t.Run(flag, func(t *testing.T) {
			b := newGoBox(t, "a", "b")
			c := b.timebox("-k", "600", "go", "test", "-p", "2", flag, "./a", "./b").start()
			c.report()
			c.report()
			must(t, c.Process.Signal(syscall.SIGTERM))
			r := c.finish().fails("CANCELLED")
			for _, place := range []string{"a/x_test.go:12", "b/x_test.go:12"} {
				r.says("error.diagnosis", place)
			}
			stdout := r.Get("data.stdout").Str
			equal(t, strings.Count(stdout, "own output"), 2)
			equal(t, strings.Contains(stdout, "goroutine") || strings.Contains(strings.ToLower(stdout), "fail"), false)
		})
	}
}

func TestAGoTestProgramIsAskedOnlyIfThatDoesNoHarm(t *testing.T) {
	b := newGoBox(t, "a")
	b.buildTest()
	b.timebox("-c", "./a.test; touch next-step").cancelOnceReported().showsTheHungPackage().is("data.stdout", "own output\n")
	b.ranNoNextStep()
	for _, args := range [][]string{
		{"-s", "TERM", "./a.test"},
		{"--stacks", "off", "./a.test"},
		{"-k", "0.1", "./a.test"},
		{"-c", "GOTRACEBACK=crash exec ./a.test"},
		{"-c", "exec ./a.test 2>log"},
	} {
		b.timebox(args...).cancelOnceReported().is("data.signal", "SIGTERM").is("error.diagnosis.location", "").is("data.stderr", "")
	}
	equal(t, b.read("log"), "")
}

func TestAGoTestProgramKeepsItsTERMHandler(t *testing.T) {
	b := newGoBox(t, "a")
	b.script("a/notify_test.go", mayNotify)
	b.buildTest()
	for _, wanted := range []string{"term", "all"} {
		b.timebox("env", "NOTIFY="+wanted, "./a.test").cancelOnceReported().is("data.stderr", "tidied\n").says("error.diagnosis.reason", "TERM handler")
	}
	// The stand-in shows neither Linux's mark of a call of Notify, nor has it that of macOS.
	if !standin() || runtime.GOOS == "darwin" {
		b.timebox("./a.test").cancelOnceReported().showsTheHungPackage()
	}
}
