//go:build windows

// Package windows tests the Windows binary end to end, on Windows or under Wine. It needs no Unix tools:
// the commands that it runs are the test binary itself, under the name helper.exe.
package windows

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/windows"
)

var binary, helperPath string

func TestMain(m *testing.M) {
	self, err := os.Executable()
	if err == nil && !strings.HasSuffix(self, ".test.exe") {
		helper(os.Args[1:])
		return
	}
	tools, err := os.MkdirTemp("", "timebox tools")
	if err == nil {
		err = prepare(self, tools)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(tools)
	m.Run()
}

// prepare builds timebox, unless one lies beside the test binary.
func prepare(self, tools string) error {
	binary, helperPath = filepath.Join(filepath.Dir(self), "timebox.exe"), filepath.Join(tools, "helper.exe")
	if _, err := os.Stat(binary); err != nil {
		binary = filepath.Join(tools, "timebox.exe")
		output, err := exec.Command("go", "build", "-o", binary, "../../..").CombinedOutput()
		if err != nil {
			return fmt.Errorf("cannot build timebox: %w\n%s", err, output)
		}
	}
	return copyFile(self, helperPath)
}

func copyFile(from, to string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	err = os.MkdirAll(filepath.Dir(to), 0o777)
	if err != nil {
		return err
	}
	return os.WriteFile(to, content, 0o777)
}

// skipUnderWine is for a test that would pass or fail there for the wrong reason.
func skipUnderWine(t *testing.T, stub string) {
	t.Helper()
	if windows.NewLazySystemDLL("ntdll.dll").NewProc("wine_get_version").Find() == nil {
		t.Skip("Wine does not implement " + stub)
	}
}
