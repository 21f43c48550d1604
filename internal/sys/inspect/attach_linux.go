//go:build !standin

package inspect

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// ReadStatus reads a process afresh. It fails if that has ended, or is stopped and so would act on
// a signal only at some later time.
func ReadStatus(p *Process) (Status, error) {
	status := Status{InnerPID: p.PID, Root: procDir(p.PID) + "root"}
	for line := range strings.Lines(readFile(procDir(p.PID) + "status")) {
		key, rest, _ := strings.Cut(line, ":")
		values := strings.Fields(rest)
		switch {
		case key == "NSpid" && len(values) > 0:
			status.InnerPID = int(number(values[len(values)-1]))
		case key == "Uid" && len(values) > 1:
			status.User = int(number(values[1]))
		case key == "SigCgt" && len(values) > 0:
			caught := hexNumber(values[0])
			status.CatchesQUIT, status.CatchesUSR1 = caught&(1<<(unix.SIGQUIT-1)) != 0, caught&(1<<(unix.SIGUSR1-1)) != 0
		}
	}
	now, found := Get(p.PID)
	switch {
	case !found || !now.Same(p) || now.State == Zombie:
		return Status{}, os.ErrProcessDone
	case now.State == Stopped || now.State == 't':
		return Status{}, errors.New("the process is stopped")
	}
	return status, nil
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

// PeerPID is the process that listens at the other end of a connection.
func PeerPID(conn *net.UnixConn) (int, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var peer *unix.Ucred
	var refused error
	err = raw.Control(func(fd uintptr) { peer, refused = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	err = cmp.Or(err, refused)
	if err != nil {
		return 0, err
	}
	return int(peer.Pid), nil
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
