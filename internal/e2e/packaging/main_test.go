//go:build unix

// Package packaging tests the ways in which timebox is delivered: the npm package, the Action and, with -dist, the
// files of a release.
package packaging

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

var (
	dist        = flag.String("dist", "", "the absolute path of a snapshot with its npm packages, to test in place of a fresh build")
	windowsNode = flag.String("windows-node", "", "the absolute path of a folder with Node for Windows, to run under Wine")
)

// checkout is the top of the repository, scratch a folder that outlasts each test, and binary the timebox under test.
var checkout, scratch, binary string

func TestMain(m *testing.M) {
	// These tests mostly wait, so more of them fit than there are cores.
	if err := flag.Set("test.parallel", fmt.Sprint(2*runtime.NumCPU())); err != nil {
		panic(err)
	}
	flag.Parse()
	err := prepare()
	defer os.RemoveAll(scratch)
	if err != nil {
		panic(err)
	}
	m.Run()
}

func prepare() (err error) {
	if checkout, err = filepath.Abs("../../.."); err != nil {
		return err
	}
	if scratch, err = os.MkdirTemp("", "timebox-packaging-"); err != nil {
		return err
	}
	if *dist != "" {
		binary, err = only(filepath.Join(*dist, "timebox_"+runtime.GOOS+"_"+runtime.GOARCH+"_*", "timebox"))
		return err
	}
	binary = filepath.Join(scratch, "timebox")
	build := exec.Command("go", "build", "-ldflags=-w", "-o", binary, checkout)
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	return build.Run()
}

func only(pattern string) (string, error) {
	matches, _ := filepath.Glob(pattern)
	if len(matches) != 1 {
		return "", fmt.Errorf("%d files match %s", len(matches), pattern)
	}
	return matches[0], nil
}
