//go:build !standin

package inspect

import (
	"encoding/binary"
	"maps"
	"net/netip"
	"slices"
	"strings"
)

// addFromProc reads /proc/PID/net, and reports whether it could.
func (t socketTable) addFromProc(pid int, protocol Protocol) bool {
	path := procDir(pid) + "net/tcp"
	if protocol == UDP {
		path = procDir(pid) + "net/udp"
	}
	content := readFile(path) + readFile(path+"6")
	t.addProcLines(content, protocol)
	return content != ""
}

func (t socketTable) addProcLines(content string, protocol Protocol) {
	for line := range strings.Lines(content) {
		fields := strings.Fields(line)
		if len(fields) < 10 {
			continue
		}
		if state, ok := socketState(hexNumber(fields[3])); ok {
			id := number(fields[9])
			t[id] = &Socket{
				ID: id, Protocol: protocol, State: state, Local: procAddress(fields[1]), Remote: procAddress(fields[2]),
			}
		}
	}
}

// addUnixLines reads /proc/PID/net/unix, which names no peers. The two ends of a pair are known by their
// inodes, which follow each other. So do those of two clients, but then the server's ends come next.
func (t socketTable) addUnixLines(content string) {
	const datagram, connected, accepting = "0002", "03", 0x10000
	unnamed, accepted := make(map[uint64]bool), make(map[uint64]bool)
	for line := range strings.Lines(content) {
		fields := strings.Fields(line)
		if len(fields) < 7 || fields[4] == datagram {
			continue
		}
		switch id := number(fields[6]); {
		case id == 0: // This is the heading, or a connection that has not been accepted.
		case hexNumber(fields[3])&accepting != 0:
			t[id] = &Socket{ID: id, Protocol: Unix, State: Listening}
		case fields[5] != connected:
		case len(fields) > 7:
			accepted[id] = true
		default:
			unnamed[id] = true
		}
	}
	for _, id := range slices.Sorted(maps.Keys(unnamed)) {
		switch {
		case t[id] != nil:
		case unnamed[id+1] && !accepted[id+2]:
			t[id] = &Socket{ID: id, Protocol: Unix, PeerID: id + 1}
			t[id+1] = &Socket{ID: id + 1, Protocol: Unix, PeerID: id}
		default:
			t[id] = &Socket{ID: id, Protocol: Unix, State: PeerUnknown}
		}
	}
}

// procAddress reads "0100007F:1F90", in which each 32-bit word of the address is in host order.
func procAddress(text string) netip.AddrPort {
	host, port, _ := strings.Cut(text, ":")
	var raw []byte
	for ; len(host) >= 8; host = host[8:] {
		raw = binary.NativeEndian.AppendUint32(raw, uint32(hexNumber(host[:8])))
	}
	return addressPort(raw, uint16(hexNumber(port)))
}

// addressPort shows an IPv4 address as such even on an IPv6 socket, which is what Java uses.
func addressPort(raw []byte, port uint16) netip.AddrPort {
	address, _ := netip.AddrFromSlice(raw)
	return netip.AddrPortFrom(address.Unmap(), port)
}
