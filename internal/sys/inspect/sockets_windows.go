package inspect

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"net/netip"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// SeesFileTraffic says whether this back end can tell that a process reads or writes.
const SeesFileTraffic = false

var getExtendedTCPTable = windows.NewLazySystemDLL("iphlpapi.dll").NewProc("GetExtendedTcpTable")

// tcpRow is a socket and the process that bound it, which may have handed it on and ended since.
type tcpRow struct {
	Socket
	pid int
	// bound is in the units of Process.Start, or 0 if it is unknown.
	bound uint64
}

// heldBy is false for a later process that has the pid of the one that bound the socket.
func (r *tcpRow) heldBy(p *Process) bool {
	// The two times may come from different clocks, of which one moves only every 16 ms.
	const twoTicks = uint64(32 * time.Millisecond / 100)
	return r.pid != 0 && r.pid == p.PID && (r.bound == 0 || r.bound+twoTicks >= p.Start)
}

// name is the socket's identity, as File.Path has it.
func (r *tcpRow) name() string { return fmt.Sprintf("socket:[%d]", r.ID) }

// rowLayout has the offsets in MIB_TCPROW_OWNER_MODULE, or in its twin for IPv6.
type rowLayout struct {
	family, size, addressSize            int
	local, localPort, remote, remotePort int
	state, pid, bound                    int
}

func tcpTable() ([]tcpRow, error) {
	var rows []tcpRow
	for _, layout := range []rowLayout{
		{
			family: windows.AF_INET, size: 160, addressSize: 4, state: 0, local: 4, localPort: 8, remote: 12,
			remotePort: 16, pid: 20, bound: 24,
		},
		{
			family: windows.AF_INET6, size: 192, addressSize: 16, local: 0, localPort: 20, remote: 24,
			remotePort: 44, state: 48, pid: 52, bound: 56,
		},
	} {
		table, err := readTCPTable(layout.family)
		if err != nil {
			return nil, fmt.Errorf("the TCP table could not be read: %w", err)
		}
		const header = 8
		count := int(binary.LittleEndian.Uint32(table))
		for raw := range slices.Chunk(table[header:header+count*layout.size], layout.size) {
			if row, inUse := layout.parse(raw); inUse {
				rows = append(rows, row)
			}
		}
	}
	return rows, nil
}

func readTCPTable(family int) ([]byte, error) {
	const withOwnerModules, maxChanges = 8, 5
	for size, changes := uint32(32<<10), 0; ; size += size / 2 {
		table := make([]byte, size)
		result, _, _ := getExtendedTCPTable.Call(uintptr(unsafe.Pointer(&table[0])),
			uintptr(unsafe.Pointer(&size)), 0, uintptr(family), withOwnerModules, 0)
		switch failure := windows.Errno(result); failure {
		case windows.ERROR_SUCCESS:
			return table, nil
		case windows.ERROR_NOT_SUPPORTED: // This machine does not have that family.
			return make([]byte, 8), nil
		case windows.ERROR_INSUFFICIENT_BUFFER:
		case windows.Errno(windows.STATUS_UNSUCCESSFUL): // The table has changed while it was read.
			changes++
			if changes > maxChanges {
				return nil, failure
			}
		default:
			return nil, failure
		}
	}
}

// parse reports false for a socket that is closing.
func (l rowLayout) parse(raw []byte) (row tcpRow, inUse bool) {
	const listen, synSent, established = 2, 3, 5
	switch binary.LittleEndian.Uint32(raw[l.state:]) {
	case listen:
		row.State = Listening
	case synSent:
		row.State = Connecting
	case established:
		row.State = Connected
	default:
		return row, false
	}
	endpoint := func(addressAt, portAt int) netip.AddrPort {
		address, _ := netip.AddrFromSlice(raw[addressAt:][:l.addressSize])
		return netip.AddrPortFrom(address.Unmap(), binary.BigEndian.Uint16(raw[portAt:]))
	}
	row.Local, row.Remote = endpoint(l.local, l.localPort), endpoint(l.remote, l.remotePort)
	row.pid, row.bound = int(binary.LittleEndian.Uint32(raw[l.pid:])), binary.LittleEndian.Uint64(raw[l.bound:])
	identity := fnv.New64a()
	_, _ = fmt.Fprintln(identity, row.Local, row.Remote)
	row.ID = identity.Sum64()
	return row, true
}

// Inspect fills in the processes' TCP sockets, and that neither their traffic nor any call can be seen.
func Inspect(processes []Process, _ Depth) Snapshot {
	snapshot := Sockets(processes)
	for i := range processes {
		p := &processes[i]
		p.Threads, p.IO = []Thread{{ID: p.PID, State: p.State, Call: CallHidden}}, &IO{}
		if hasPeer(p) {
			p.IO.Uncounted = ThroughNetwork
		}
	}
	return snapshot
}

// hasPeer leaves out a connection within the process, which is how event loops wake themselves here.
func hasPeer(p *Process) bool {
	return slices.ContainsFunc(p.Files, func(end File) bool {
		isOtherEnd := func(other File) bool {
			return other.Socket.Local == end.Socket.Remote && other.Socket.Remote == end.Socket.Local
		}
		return end.Socket.State == Connected && !slices.ContainsFunc(p.Files, isOtherEnd)
	})
}

// Identify returns "", since this back end sees no other files.
func Identify(int) string { return "" }

// Sockets fills in Files with the processes' TCP sockets, under numbers that are no more than their order.
func Sockets(processes []Process) Snapshot {
	const firstNumber = 3
	rows, err := tcpTable()
	if err != nil {
		return Snapshot{Processes: processes, Blind: err.Error()}
	}
	for i := range processes {
		p := &processes[i]
		p.Files = nil
		for j := range rows {
			if rows[j].heldBy(p) {
				p.Files = append(p.Files, File{
					FD: firstNumber + len(p.Files), Kind: FileSocket, Path: rows[j].name(), Socket: &rows[j].Socket,
				})
			}
		}
	}
	return Snapshot{Processes: processes}
}

// Listeners returns the processes that listen on a TCP port, and whether any was seen to.
func Listeners(port int) (holders []Process, busy bool, err error) {
	rows, err := tcpTable()
	rows = slices.DeleteFunc(rows, func(r tcpRow) bool { return r.State != Listening || int(r.Local.Port()) != port })
	if len(rows) == 0 {
		return nil, false, err
	}
	all, err := All()
	return slices.DeleteFunc(all, func(p Process) bool {
		return !slices.ContainsFunc(rows, func(r tcpRow) bool { return r.heldBy(&p) })
	}), true, err
}
