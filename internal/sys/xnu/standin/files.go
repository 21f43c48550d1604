//go:build linux && standin

package standin

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/internal/sys/xnu/abi"
)

func fdPath(pid, fd int) string { return procPath(pid, "fd/"+strconv.Itoa(fd)) }

func fdType(target string) uint32 {
	switch kind, _, _ := strings.Cut(target, ":"); kind {
	case "socket":
		return abi.PROX_FDTYPE_SOCKET
	case "pipe":
		return abi.PROX_FDTYPE_PIPE
	case "anon_inode":
		return abi.PROX_FDTYPE_KQUEUE
	}
	return abi.PROX_FDTYPE_VNODE
}

func listFDs(pid int) ([]byte, error) {
	fds, err := numbersIn(procPath(pid, "fd"))
	if err != nil {
		return nil, unix.ESRCH
	}
	slices.Sort(fds)
	var entries []abi.FDInfo
	for _, fd := range fds {
		if target, err := os.Readlink(fdPath(pid, fd)); err == nil {
			entries = append(entries, abi.FDInfo{FD: int32(fd), Type: fdType(target)})
		}
	}
	return encode(entries...), nil
}

func fdInfo(pid, fd, flavor int) ([]byte, error) {
	p, _, err := ownProcess(pid)
	if err != nil {
		return nil, err
	}
	var file unix.Stat_t
	target, _ := os.Readlink(fdPath(pid, fd))
	details, err := p.FDInfo(strconv.Itoa(fd))
	if err != nil || unix.Stat(fdPath(pid, fd), &file) != nil {
		return nil, unix.EBADF
	}
	switch kind := fdType(target); {
	case flavor == abi.PROC_PIDFDVNODEPATHINFO && kind == abi.PROX_FDTYPE_VNODE:
		info := abi.VnodeInfo{Mode: uint16(file.Mode)}
		info.Offset, _ = strconv.ParseInt(details.Pos, 10, 64)
		copy(info.Path[:len(info.Path)-1], strings.Replace(target, "/dev/pts/", "/dev/ttys", 1))
		return encode(info), nil
	case flavor == abi.PROC_PIDFDPIPEINFO && kind == abi.PROX_FDTYPE_PIPE:
		flags, _ := strconv.ParseUint(details.Flags, 8, 32)
		return encode(pipeInfo(pid, fd, target, file.Ino, flags&unix.O_ACCMODE == unix.O_RDONLY)), nil
	case flavor == abi.PROC_PIDFDSOCKETINFO && kind == abi.PROX_FDTYPE_SOCKET:
		return socketInfo(pid, fd, file.Ino)
	}
	return nil, unix.EBADF
}

func pipeInfo(pid, fd int, target string, inode uint64, reads bool) abi.PipeInfo {
	readingEnd, writingEnd := 2*inode, 2*inode+1
	if !reads {
		return abi.PipeInfo{OpenFlags: abi.FWRITE, Handle: writingEnd, Peer: readingEnd}
	}
	info := abi.PipeInfo{OpenFlags: abi.FREAD, Handle: readingEnd, Peer: writingEnd}
	if writersAreGone(fdPath(pid, fd)) {
		info.Peer = 0
	}
	group, _ := unix.Getpgid(pid)
	for _, member := range groupMembers(group) {
		info.Status |= sleepsOn(member, target)
	}
	return info
}

func writersAreGone(pipe string) bool {
	fd, err := unix.Open(pipe, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	asked := []unix.PollFd{{Fd: int32(fd)}}
	_, err = unix.Poll(asked, 0)
	return err == nil && asked[0].Revents&unix.POLLHUP != 0
}

// sleepsOn returns the flags that a process's threads would have set on a pipe.
func sleepsOn(pid int, pipe string) (flags uint32) {
	threads, _ := numbersIn(procPath(pid, "task"))
	for _, thread := range threads {
		call := strings.Fields(read(procPath(pid, "task/"+strconv.Itoa(thread)+"/syscall")))
		if len(call) < 2 {
			continue
		}
		number, _ := strconv.Atoi(call[0])
		fd, _ := strconv.ParseInt(call[1], 0, 32)
		if target, _ := os.Readlink(fdPath(pid, int(fd))); target != pipe {
			continue
		}
		switch number {
		case unix.SYS_READ, unix.SYS_READV:
			flags |= abi.PIPE_WANTR
		case unix.SYS_WRITE, unix.SYS_WRITEV:
			flags |= abi.PIPE_WANTW
		}
	}
	return flags
}
