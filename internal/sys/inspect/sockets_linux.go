//go:build !standin

package inspect

import (
	"errors"
	"os"
	"slices"
	"strings"
)

// socketTable maps an inode to its socket.
type socketTable map[uint64]*Socket

func socketInode(file *File) uint64 {
	return number(strings.TrimSuffix(strings.TrimPrefix(file.Path, "socket:["), "]"))
}

// attachSockets fills in File.Socket, and returns why it could not, or "".
func attachSockets(processes []Process) (blind string) {
	tables := make(map[string]socketTable)
	ours := ""
	for i := range processes {
		p := &processes[i]
		if !slices.ContainsFunc(p.Files, func(f File) bool { return f.Kind == FileSocket }) {
			continue
		}
		if ours == "" {
			ours = readLink("/proc/self/ns/net")
		}
		namespace := readLink(procDir(p.PID) + "ns/net")
		table, loaded := tables[namespace]
		if !loaded {
			var err error
			table, err = loadSockets(p.PID, namespace == ours)
			if err != nil && stillAlive(p) {
				blind = err.Error()
			} else if err == nil {
				tables[namespace] = table
			}
		}
		for j := range p.Files {
			if file := &p.Files[j]; file.Kind == FileSocket {
				file.Socket = table[socketInode(file)]
			}
		}
	}
	return blind
}

// loadSockets prefers netlink, which is faster and has byte counts but sees only our own namespace.
func loadSockets(pid int, ourNamespace bool) (socketTable, error) {
	table := make(socketTable)
	viaNetlink := ourNamespace && table.addFromNetlink(TCP) == nil
	if !viaNetlink && !table.addFromProc(pid, TCP) {
		return nil, errors.New("the system does not show sockets")
	}
	// The kernel modules that describe these are often missing.
	if !viaNetlink || table.addFromNetlink(UDP) != nil {
		table.addFromProc(pid, UDP)
	}
	if !viaNetlink || table.addUnixFromNetlink() != nil {
		table.addUnixLines(readFile(procDir(pid) + "net/unix"))
	}
	return table, nil
}

// The kernel's numbers for socket states.
const (
	stateEstablished = 1
	stateSynSent     = 2
	stateFinWait2    = 5
	stateListen      = 10
)

func socketState(kernel uint64) (SocketState, bool) {
	switch kernel {
	case stateEstablished, stateFinWait2: // The second has sent all that it will and awaits the reply.
		return Connected, true
	case stateSynSent:
		return Connecting, true
	case stateListen:
		return Listening, true
	}
	return 0, false
}

// Listeners returns the processes that listen on a TCP port, and whether anything does.
// The two differ when the listener belongs to another user.
func Listeners(port int) (holders []Process, busy bool, err error) {
	if !Available() {
		return nil, false, errNoProc
	}
	table := make(socketTable)
	if table.addFromNetlink(TCP) != nil && !table.addFromProc(os.Getpid(), TCP) {
		return nil, false, errors.New("the system does not show sockets")
	}
	listens := func(s *Socket) bool { return s != nil && s.State == Listening && int(s.Local.Port()) == port }
	for _, s := range table {
		busy = busy || listens(s)
	}
	if !busy {
		return nil, false, nil
	}
	all, err := All()
	for _, p := range all {
		readFiles(&p)
		if slices.ContainsFunc(p.Files, func(f File) bool {
			return f.Kind == FileSocket && listens(table[socketInode(&f)])
		}) {
			holders = append(holders, p)
		}
	}
	return holders, true, err
}
