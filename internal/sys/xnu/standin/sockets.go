//go:build linux && standin

package standin

import (
	"encoding/binary"
	"net/netip"
	"os"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/internal/sys/xnu/abi"
)

// socketInfo asks a copy of the socket.
func socketInfo(pid, fd int, inode uint64) ([]byte, error) {
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return nil, errno(err)
	}
	defer unix.Close(process)
	socket, err := unix.PidfdGetfd(process, fd, 0)
	if err != nil {
		return nil, errno(err)
	}
	defer unix.Close(socket)
	kind, _ := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_TYPE)
	local, _ := unix.Getsockname(socket)
	if _, isUnix := local.(*unix.SockaddrUnix); isUnix {
		return encode(unixSocket(pid, fd, socket, kind, inode)), nil
	}
	info := abi.InetSocketInfo{Handle: inode << 20, Generation: inode % 1000, Type: int32(kind)}
	switch local := local.(type) {
	case *unix.SockaddrInet4:
		info.Versions = abi.INI_IPV4
		copy(info.Local[12:], local.Addr[:])
		binary.BigEndian.PutUint16(info.LocalPort[:], uint16(local.Port))
	case *unix.SockaddrInet6:
		info.Versions, info.Local = abi.INI_IPV6, local.Addr
		binary.BigEndian.PutUint16(info.LocalPort[:], uint16(local.Port))
	default:
		return encode(info), nil
	}
	addRemote(&info, socket)
	info.Kind = abi.SOCKINFO_IN
	if tcp, err := unix.GetsockoptTCPInfo(socket, unix.IPPROTO_TCP, unix.TCP_INFO); err == nil {
		info.Kind, info.TCPState = abi.SOCKINFO_TCP, tcpState(tcp.State)
	}
	return encode(info), nil
}

// addRemote uses the socket option, which unlike getpeername answers during the handshake too.
func addRemote(info *abi.InetSocketInfo, socket int) {
	if info.Versions == abi.INI_IPV4 {
		name := peerName(socket, unix.SizeofSockaddrInet4)
		copy(info.RemotePort[:], name[2:4])
		copy(info.Remote[12:], name[4:8])
		return
	}
	name := peerName(socket, unix.SizeofSockaddrInet6)
	copy(info.RemotePort[:], name[2:4])
	copy(info.Remote[:], name[8:24])
	if netip.AddrFrom16(info.Remote).Is4In6() {
		info.Versions = abi.INI_IPV4
		clear(info.Remote[:12])
		clear(info.Local[:12])
	}
}

func tcpState(linux uint8) int32 {
	switch linux {
	case unix.BPF_TCP_LISTEN:
		return abi.TSI_S_LISTEN
	case unix.BPF_TCP_SYN_SENT:
		return abi.TSI_S_SYN_SENT
	case unix.BPF_TCP_ESTABLISHED:
		return abi.TSI_S_ESTABLISHED
	case unix.BPF_TCP_CLOSE_WAIT:
		return abi.TSI_S__CLOSE_WAIT
	case unix.BPF_TCP_FIN_WAIT1:
		return abi.TSI_S_FIN_WAIT_1
	case unix.BPF_TCP_FIN_WAIT2:
		return abi.TSI_S_FIN_WAIT_2
	}
	return 0
}

func unixSocket(pid, fd, socket, kind int, inode uint64) abi.UnixSocketInfo {
	info := abi.UnixSocketInfo{Handle: inode << 20, Kind: abi.SOCKINFO_UN, Type: int32(kind)}
	peer, err := unix.Getpeername(socket)
	named, connected := peer.(*unix.SockaddrUnix)
	if err != nil || !connected {
		return info
	}
	if named.Name != "@" {
		copy(info.PeerPath[:], named.Name)
	}
	// Only netlink names the other end. That of a pair within the process is the next socket in both orders.
	info.Peer = inode<<20 + 1
	for _, step := range []int{1, -1} {
		other := int(inode) + step
		if target, _ := os.Readlink(fdPath(pid, fd+step)); target == "socket:["+strconv.Itoa(other)+"]" {
			info.Peer = uint64(other) << 20
		}
	}
	return info
}

func peerName(socket, size int) []byte {
	name, length := make([]byte, size), uint32(size)
	_, _, _ = unix.Syscall6(unix.SYS_GETSOCKOPT, uintptr(socket), unix.SOL_SOCKET, unix.SO_PEERNAME,
		uintptr(unsafe.Pointer(&name[0])), uintptr(unsafe.Pointer(&length)), 0)
	return name
}
