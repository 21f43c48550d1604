//go:build darwin || standin

package inspect

import (
	"hash/fnv"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// SeesFileTraffic says whether this back end can tell that a process reads or writes.
const SeesFileTraffic = false

// Inspect fills in the processes' network sockets, which is all that this back end sees.
func Inspect(processes []Process, _ Depth) Snapshot { return Sockets(processes) }

// Identify returns "", since this back end does not see descriptors other than sockets.
func Identify(int) string { return "" }

// Sockets fills in Files with the processes' network sockets.
func Sockets(processes []Process) Snapshot {
	if len(processes) == 0 {
		return Snapshot{}
	}
	pids := make([]string, len(processes))
	for i, p := range processes {
		pids[i] = strconv.Itoa(p.PID)
	}
	files, err := lsof("-a", "-i", "-p", strings.Join(pids, ","))
	if err != nil {
		return Snapshot{Processes: processes, Blind: err.Error()}
	}
	for i := range processes {
		processes[i].Files = files[processes[i].PID]
	}
	return Snapshot{Processes: processes}
}

// Listeners returns the processes that listen on a TCP port, and whether any was seen to.
func Listeners(port int) (holders []Process, busy bool, err error) {
	files, err := lsof("-iTCP:"+strconv.Itoa(port), "-sTCP:LISTEN")
	if err != nil || len(files) == 0 {
		return nil, false, err
	}
	all, err := All()
	return slices.DeleteFunc(all, func(p Process) bool { return files[p.PID] == nil }), true, err
}

// lsof returns sockets by pid.
func lsof(selection ...string) (map[int][]File, error) {
	output, err := toolOutput("lsof", append([]string{"-nPw", "-F", "pfPnT"}, selection...)...)
	return parseLsof(output), err
}

// parseLsof reads field output, in which each line starts with a letter that says what it holds.
func parseLsof(output string) map[int][]File {
	files := make(map[int][]File)
	pid, socket := 0, &Socket{}
	for line := range strings.SplitSeq(output, "\n") {
		if line == "" {
			continue
		}
		switch value := line[1:]; line[0] {
		case 'p':
			pid, _ = strconv.Atoi(value)
		case 'f':
			fd, _ := strconv.Atoi(value)
			socket = &Socket{}
			files[pid] = append(files[pid], File{FD: fd, Kind: FileSocket})
		case 'P':
			if value != "TCP" {
				socket.Protocol = UDP
			}
		case 'n':
			local, remote, _ := strings.Cut(value, "->")
			hash := fnv.New64a()
			_, _ = hash.Write([]byte(value))
			socket.ID, socket.Local, socket.Remote = hash.Sum64(), lsofAddress(local), lsofAddress(remote)
			if socket.Protocol == UDP && remote != "" {
				attachLast(files[pid], socket)
			}
		case 'T':
			if state, ok := lsofState(value); ok && socket.Protocol == TCP {
				socket.State = state
				attachLast(files[pid], socket)
			}
		}
	}
	return files
}

func attachLast(files []File, socket *Socket) {
	if len(files) > 0 {
		files[len(files)-1].Socket = socket
	}
}

func lsofState(value string) (SocketState, bool) {
	switch value {
	case "ST=ESTABLISHED":
		return Connected, true
	case "ST=SYN_SENT":
		return Connecting, true
	case "ST=LISTEN":
		return Listening, true
	}
	return 0, false
}

func lsofAddress(text string) netip.AddrPort {
	address, _ := netip.ParseAddrPort(strings.Replace(text, "*:", "0.0.0.0:", 1))
	return netip.AddrPortFrom(address.Addr().Unmap(), address.Port())
}
