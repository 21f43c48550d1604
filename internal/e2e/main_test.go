//go:build unix

// Package e2e tests the built binary, with real processes, sockets and terminals.
package e2e

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/timebox/timebox/internal/testkit"
)

// binary is the timebox under test. TIMEBOX_TEST_BINARY names one that is built already.
var binary = os.Getenv("TIMEBOX_TEST_BINARY")

func TestMain(m *testing.M) {
	// These tests mostly wait, so more of them fit than there are cores. The race detector leaves less CPU to spare.
	atOnce := 4 * runtime.NumCPU()
	if raceEnabled() {
		atOnce = 2*runtime.NumCPU() + 1
	}
	if err := flag.Set("test.parallel", strconv.Itoa(atOnce)); err != nil {
		panic(err)
	}
	flag.Parse()
	os.Exit(buildAndRun(m))
}

func buildAndRun(m *testing.M) int {
	dir, err := os.MkdirTemp("", "timebox-test-")
	if err != nil {
		fmt.Println(err)
		return 1
	}
	defer os.RemoveAll(dir)
	if err := errors.Join(testkit.BypassPythonShim(), supplyLinuxTools(dir)); err != nil {
		fmt.Println(err)
		return 1
	}
	if binary == "" {
		binary = filepath.Join(dir, "timebox")
		if output, err := build(binary); err != nil {
			fmt.Printf("%s%v\n", output, err)
			return 1
		}
	}
	// A supervisor's stderr may lead nowhere, so the race detector reports to files.
	raceOptions = "GORACE=atexit_sleep_ms=0 log_path=" + filepath.Join(dir, "race")
	code := m.Run()
	reports, _ := filepath.Glob(filepath.Join(dir, "race.*"))
	for _, path := range reports {
		content, _ := os.ReadFile(path)
		fmt.Printf("%s\n", content)
		code = 1
	}
	return code
}

var raceOptions string

// build makes the binary match this test's own build.
func build(path string) ([]byte, error) {
	cmd := exec.Command("go", "build", "-o", path, "-tags="+buildSetting("-tags"))
	if raceEnabled() {
		cmd.Args = append(cmd.Args, "-race")
	} else {
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	}
	cmd.Args = append(cmd.Args, "../..")
	return cmd.CombinedOutput()
}

func buildSetting(key string) string {
	info, _ := debug.ReadBuildInfo()
	for _, setting := range info.Settings {
		if setting.Key == key {
			return setting.Value
		}
	}
	return ""
}

func raceEnabled() bool { return buildSetting("-race") == "true" }

// standin means that the binary has the back end for macOS.
func standin() bool {
	return runtime.GOOS != "linux" || strings.Contains(buildSetting("-tags"), "standin")
}

// seesOutsiders is false where the stand-in plays a sandbox that hides all but the call's own processes.
func seesOutsiders() bool {
	return !slices.Contains([]string{"codex", "claude"}, os.Getenv("TIMEBOX_STANDIN"))
}

func needLinuxBackEnd(t testing.TB) {
	t.Helper()
	if standin() {
		t.Skip("needs the Linux back end")
	}
}

func need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip("needs " + program)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
