//go:build linux && standin

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/internal/sys/inspect"
)

// On macOS, every orphan goes to launchd and is reaped at once. Linux's init may take seconds over that,
// may never do it, and may not be where orphans go. So the tests run below a launchd of their own.
func init() {
	if os.Getenv(launchdVariable) != "" {
		return
	}
	status, err := playLaunchd()
	if err != nil {
		fmt.Println("playing launchd:", err)
		os.Exit(1)
	}
	os.Exit(shellStatus(status))
}

// playLaunchd runs the tests in a child, since they wait for their own children, and reaps until that has ended.
func playLaunchd() (status syscall.WaitStatus, err error) {
	if err = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return 0, err
	}
	tests := exec.Command(os.Args[0], os.Args[1:]...)
	tests.Env = append(os.Environ(), launchdVariable+"="+strconv.Itoa(os.Getpid()))
	tests.Stdin, tests.Stdout, tests.Stderr = os.Stdin, os.Stdout, os.Stderr
	tests.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	err = tests.Start()
	for reaped := 0; err == nil && reaped != tests.Process.Pid; {
		reaped, err = syscall.Wait4(-1, &status, 0, nil)
	}
	return status, err
}

func TestOrphansGoToLaunchdWhateverTheHostsInitDoes(t *testing.T) {
	b := newBox(t)
	c := b.command("sh", "-c", `exec 7<&0; sh -c 'echo $$ >&3; read x' <&7 >/dev/null 2>&1 &`)
	stdin, release := b.pipe()
	c.Stdin = stdin
	pid := c.start().reportedPID()
	c.wait()
	orphan, err := procfs.NewProc(pid)
	must(t, err)
	onLinux, err := orphan.Stat()
	must(t, err)
	equal(t, onLinux.PPID, os.Getppid())
	onMacOS, _ := inspect.Get(pid)
	equal(t, onMacOS.Parent, 1)
	must(t, release.Close())
	c.treeGone()
}
