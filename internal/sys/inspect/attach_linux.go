//go:build !standin

package inspect

import (
	"errors"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/timebox/timebox/internal/sys"
)

// ReadStatus reads a process afresh. It fails if that has ended or is stopped.
func ReadStatus(p *Process) (Status, error) {
	root := procDir(p.PID) + "root"
	status := Status{InnerPID: p.PID, Root: root, Temporary: root + temporaryFolder()}
	for line := range strings.Lines(readFile(procDir(p.PID) + "status")) {
		key, rest, _ := strings.Cut(line, ":")
		values := strings.Fields(rest)
		switch {
		case len(values) == 0:
		case key == "NSpid":
			status.InnerPID = int(number(values[len(values)-1]))
		case key == "Uid" && len(values) > 1:
			status.User = int(number(values[1]))
		case key == "SigCgt":
			status.Caught = Signals(hexNumber(values[0]))
		case key == "SigIgn":
			status.Ignored = Signals(hexNumber(values[0]))
		case key == "SigBlk":
			status.Blocked = Signals(hexNumber(values[0]))
		}
	}
	return status, checkAwake(p)
}

// OpenExterior fails if the process is gone or the system hides even this much, which Yama does not.
func OpenExterior(p *Process) (*Exterior, error) {
	dir := livingDir(p)
	e := &Exterior{
		process: p, executable: readLink(dir + "exe"), dir: readLink(dir + "cwd"),
		mappings: parseMappings(readFile(dir + "maps")),
	}
	if e.executable == "" || e.dir == "" {
		return nil, os.ErrPermission
	}
	return e, checkAwake(p)
}

// MayHoldSuspend is false only if the process is seen not to catch or ignore TSTP, nor to block it in any thread.
func MayHoldSuspend(p *Process) bool {
	threads, _ := numbersIn(procDir(p.PID) + "task")
	return len(threads) == 0 || len(threads) > maxThreads || slices.ContainsFunc(threads, func(thread int) bool {
		status := readFile(threadDir(p.PID, thread) + "status")
		caught, ignored, blocked := lineOf(status, "SigCgt"), lineOf(status, "SigIgn"), lineOf(status, "SigBlk")
		return caught == "" || blocked == "" ||
			Signals(hexNumber(caught)|hexNumber(ignored)|hexNumber(blocked)).Has(sys.Suspend)
	})
}

// InitialVariable is the value that a variable had in a process's environment when that started.
func InitialVariable(pid int, name string) string {
	for entry := range strings.SplitSeq(readFile(procDir(pid)+"environ"), "\x00") {
		value, found := strings.CutPrefix(entry, name+"=")
		if found {
			return value
		}
	}
	return ""
}

// ListeningAddresses reads afresh where a process listens for TCP. It fails for one in another
// network namespace, since its addresses would lead elsewhere from here.
func ListeningAddresses(pid int) ([]netip.AddrPort, error) {
	if readLink(procDir(pid)+"ns/net") != readLink("/proc/self/ns/net") {
		return nil, errors.New("the process is gone or has a network of its own")
	}
	processes := []Process{{PID: pid}}
	readFiles(&processes[0])
	blind := attachSockets(processes)
	if blind != "" {
		return nil, errors.New(blind)
	}
	var addresses []netip.AddrPort
	for _, file := range processes[0].Files {
		if s := file.Socket; s != nil && s.Protocol == TCP && s.State == Listening {
			addresses = append(addresses, s.Local)
		}
	}
	return addresses, nil
}
