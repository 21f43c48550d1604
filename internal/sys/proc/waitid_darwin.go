package proc

import (
	"syscall"
	"unsafe"
)

// waitid traps directly, since x/sys does not offer it here.
func waitid(idType, id, options int) (news, error) {
	var info struct {
		_, _, code, pid, _, status int32
		_                          [10]uint64
	}
	_, _, errno := syscall.Syscall6(syscall.SYS_WAITID, uintptr(idType), uintptr(id), uintptr(unsafe.Pointer(&info)), uintptr(options), 0, 0)
	if errno != 0 {
		return news{}, errno
	}
	return news{pid: int(info.pid), code: int(info.code), status: int(info.status)}, nil
}
