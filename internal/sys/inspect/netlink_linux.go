//go:build !standin

package inspect

import (
	"encoding/binary"
	"errors"
	"iter"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The offsets in this file follow linux/inet_diag.h and linux/unix_diag.h.

var host = binary.NativeEndian

// dump sends a sock_diag request and passes each reply to visit.
func dump(request []byte, visit func(reply []byte)) error {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	message := make([]byte, unix.NLMSG_HDRLEN, unix.NLMSG_HDRLEN+len(request))
	host.PutUint32(message, uint32(cap(message)))
	host.PutUint16(message[4:], unix.SOCK_DIAG_BY_FAMILY)
	host.PutUint16(message[6:], unix.NLM_F_REQUEST|unix.NLM_F_DUMP)
	if _, err := unix.Write(fd, append(message, request...)); err != nil {
		return err
	}
	var buffer [32 << 10]byte
	for {
		// The kernel prepares each part before we ask, so there is never a reason to block.
		n, _, err := unix.Recvfrom(fd, buffer[:], unix.MSG_DONTWAIT)
		if err != nil {
			return err
		}
		replies, err := syscall.ParseNetlinkMessage(buffer[:n])
		if err != nil {
			return err
		}
		for _, reply := range replies {
			done := reply.Header.Type == unix.NLMSG_DONE
			switch {
			case reply.Header.Type == unix.NLMSG_ERROR, done && len(reply.Data) >= 4 && host.Uint32(reply.Data) != 0:
				return errors.New("sock_diag is not supported")
			case done:
				return nil
			}
			visit(reply.Data)
		}
	}
}

func attributes(raw []byte) iter.Seq2[uint16, []byte] {
	return func(yield func(uint16, []byte) bool) {
		for len(raw) >= 4 {
			length := int(host.Uint16(raw))
			if length < 4 || length > len(raw) || !yield(host.Uint16(raw[2:]), raw[4:length]) {
				return
			}
			raw = raw[min(len(raw), (length+3)&^3):]
		}
	}
}

const attributeTCPInfo = 2

func (t socketTable) addFromNetlink(protocol Protocol) error {
	request := make([]byte, 56)
	request[1], request[2] = unix.IPPROTO_TCP, 1<<(attributeTCPInfo-1)
	if protocol == UDP {
		request[1] = unix.IPPROTO_UDP
	}
	host.PutUint32(request[4:], 1<<stateEstablished|1<<stateSynSent|1<<stateFinWait2|1<<stateListen)
	visit := func(reply []byte) { t.addInet(reply, protocol) }
	request[0] = unix.AF_INET
	if err := dump(request, visit); err != nil {
		return err
	}
	request[0] = unix.AF_INET6
	_ = dump(request, visit) // IPv6 may be switched off.
	return nil
}

func (t socketTable) addInet(reply []byte, protocol Protocol) {
	const size = 72
	if len(reply) < size {
		return
	}
	length := 16
	if reply[0] == unix.AF_INET {
		length = 4
	}
	state, _ := socketState(uint64(reply[1]))
	s := &Socket{
		ID: uint64(host.Uint32(reply[68:])), Protocol: protocol, State: state,
		Local:  addressPort(reply[8:8+length], binary.BigEndian.Uint16(reply[4:])),
		Remote: addressPort(reply[24:24+length], binary.BigEndian.Uint16(reply[6:])),
	}
	var info unix.TCPInfo
	for kind, value := range attributes(reply[size:]) {
		if kind == attributeTCPInfo && protocol == TCP && len(value) >= int(unsafe.Offsetof(info.Segs_out)) {
			copy(unsafe.Slice((*byte)(unsafe.Pointer(&info)), unsafe.Sizeof(info)), value)
			// The SYN of an outgoing connection counts as one acknowledged byte.
			s.Counted, s.Sent, s.Received = true, max(1, info.Bytes_acked)-1, info.Bytes_received
			s.SinceSend = time.Duration(info.Last_data_sent) * time.Millisecond
			s.SinceRecv = time.Duration(info.Last_data_recv) * time.Millisecond
			s.SegmentsOut, s.SegmentsIn = info.Data_segs_out, info.Data_segs_in
			s.AckedLater = info.Last_ack_recv < info.Last_data_recv
		}
	}
	t[s.ID] = s
}

func (t socketTable) addUnixFromNetlink() error {
	const showName, showPeer, showPending = 1, 4, 8
	const attributeName, attributePeer, attributePending = 0, 2, 3
	request := make([]byte, 24)
	request[0] = unix.AF_UNIX
	host.PutUint32(request[4:], 1<<stateEstablished|1<<stateListen)
	host.PutUint32(request[12:], showName|showPeer|showPending)

	// A client that has not been accepted yet has no peer, but its listener knows of it.
	names, peers := make(map[uint64]string), make(map[uint64]uint64)
	err := dump(request, func(reply []byte) {
		if len(reply) < 16 || reply[1] == unix.SOCK_DGRAM {
			return
		}
		id := uint64(host.Uint32(reply[4:]))
		state, _ := socketState(uint64(reply[2]))
		t[id] = &Socket{ID: id, Protocol: Unix, State: state}
		for kind, value := range attributes(reply[16:]) {
			switch {
			case kind == attributeName && len(value) > 0 && value[0] == 0:
				names[id] = "@" + strings.TrimRight(string(value[1:]), "\x00")
			case kind == attributeName:
				names[id] = cString(value)
			case kind == attributePeer && len(value) == 4 && host.Uint32(value) != 0:
				peers[id] = uint64(host.Uint32(value))
			case kind == attributePending:
				for ; len(value) >= 4; value = value[4:] {
					peers[uint64(host.Uint32(value))] = id
				}
			}
		}
	})
	for id, peer := range peers {
		if s := t[id]; s != nil {
			s.Peer, s.PeerID = names[peer], peer
		}
	}
	return err
}
