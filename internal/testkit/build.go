package testkit

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
)

// Output stands in a compiler's arguments for the file that it is to write.
const Output = "OUTPUT"

// Build runs a compiler in a folder and returns the program, or skips the test if the compiler is not installed.
//
// The machine that .ci/arm64 emulates has no compilers. So that script first runs the tests here, with cross compilers
// and GOARCH set, which only leaves their programs in TIMEBOX_TEST_PROGRAMS for the run there.
func Build(t testing.TB, dir string, command ...string) string {
	t.Helper()
	dir, err := filepath.Abs(dir)
	if err != nil {
		t.Fatal(err)
	}
	store := os.Getenv("TIMEBOX_TEST_PROGRAMS")
	program := filepath.Join(t.TempDir(), "program")
	if store != "" {
		program = filepath.Join(store, fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, dir, command))), "program")
	}
	if _, err := os.Stat(program); err != nil {
		compile(t, dir, program, command)
	}
	if cmp.Or(os.Getenv("GOARCH"), runtime.GOARCH) != runtime.GOARCH {
		t.Skip("built for another machine")
	}
	return program
}

func compile(t testing.TB, dir, program string, command []string) {
	t.Helper()
	if _, err := exec.LookPath(command[0]); err != nil {
		t.Skipf("needs %s", command[0])
	}
	if err := os.MkdirAll(filepath.Dir(program), 0o755); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Args[slices.Index(command, Output)] = dir, program
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, output)
	}
}
