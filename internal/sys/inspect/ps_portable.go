//go:build darwin || standin

package inspect

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// tool finds a system program even if PATH is odd.
func tool(name string) string {
	for _, dir := range []string{"/bin/", "/usr/bin/", "/usr/sbin/"} {
		if _, err := os.Stat(dir + name); err == nil {
			return dir + name
		}
	}
	found, _ := exec.LookPath(name)
	return found
}

// toolOutput accepts exit status 1, which is how ps and lsof say that nothing matched.
func toolOutput(name string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, tool(name), args...)
	cmd.Env, cmd.Dir, cmd.WaitDelay = []string{"LC_ALL=C", "TZ=UTC"}, "/", 100*time.Millisecond
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ctrl-Z and Ctrl-C are not meant for it.
	output, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != 1) {
		return "", errors.New(name + " could not be run")
	}
	return string(output), nil
}

// Available reports whether processes can be seen.
func Available() bool { return tool("ps") != "" }

// InFleetingSandbox is false: a sandbox on macOS ends no process.
func InFleetingSandbox() bool { return false }

const psColumns = "pid=,ppid=,pgid=,state=,time=,lstart=,ucomm="

// All returns every process that can be seen.
func All() ([]Process, error) {
	output, _ := toolOutput("ps", "-A", "-o", psColumns)
	all := parsePS(output)
	if !slices.ContainsFunc(all, func(p Process) bool { return p.PID == os.Getpid() }) {
		return nil, errors.New("ps could not list the processes")
	}
	return slices.DeleteFunc(all, func(p Process) bool { return p.Parent == os.Getpid() && p.Name == "ps" }), nil
}

// SeesEveryProcess reports whether a list that All returns is complete.
func SeesEveryProcess() bool { return true }

// Children lists a process's children, zombies included.
func Children(pid int) ([]int, error) { return childrenByParent(pid) }

// Get reads one process.
func Get(pid int) (Process, bool) {
	output, _ := toolOutput("ps", "-p", strconv.Itoa(pid), "-o", psColumns)
	if found := parsePS(output); len(found) == 1 {
		return found[0], true
	}
	return Process{}, false
}

// Arguments returns nil: ps does not show where one argument ends.
func Arguments(int) []string { return nil }

// Descendants returns the living processes below pid, parents first.
func Descendants(pid int) ([]Process, error) { return descendantsByParent(pid) }

func parsePS(output string) []Process {
	var processes []Process
	for line := range strings.Lines(output) {
		fields := strings.Fields(line)
		if len(fields) < 11 {
			continue
		}
		// Words after the name's first may be arguments that the program put in its title.
		p := Process{Name: path.Base(strings.TrimSuffix(fields[10], ":")), State: State(fields[3][0]), CPU: parseCPU(fields[4])}
		p.PID, _ = strconv.Atoi(fields[0])
		p.Parent, _ = strconv.Atoi(fields[1])
		p.Group, _ = strconv.Atoi(fields[2])
		if started, err := time.Parse(time.ANSIC, strings.Join(fields[5:10], " ")); err == nil {
			p.Start = uint64(started.Unix())
		}
		if p.State == 'U' {
			p.State = Disk
		}
		processes = append(processes, p)
	}
	return processes
}

// parseCPU reads macOS's "12:34.56" and Linux's "1-02:03:04".
func parseCPU(text string) time.Duration {
	days := 0
	if before, after, found := strings.Cut(text, "-"); found {
		days, _ = strconv.Atoi(before)
		text = after
	}
	seconds := 0.0
	for part := range strings.SplitSeq(text, ":") {
		value, _ := strconv.ParseFloat(part, 64)
		seconds = seconds*60 + value
	}
	return time.Duration(days)*24*time.Hour + time.Duration(seconds*float64(time.Second)).Round(time.Millisecond)
}
