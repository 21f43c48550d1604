package xnu

import (
	"syscall"
	"unsafe"

	"github.com/timebox/timebox/internal/sys/xnu/abi"
)

// System returns the kernel that this process runs on.
func System() Kernel { return Kernel{Calls: libSystem{}, HighestPID: abi.PID_MAX} }

// libSystem reaches the system's library as x/sys does, through the jumps in calls_darwin.s.
// It uses __proc_info, since libproc's wrappers give 0 both for a refusal and for an empty list.
type libSystem struct{}

//go:cgo_import_dynamic libc_sysctl sysctl "/usr/lib/libSystem.B.dylib"
//go:cgo_import_dynamic libc_proc_info __proc_info "/usr/lib/libSystem.B.dylib"
//go:cgo_import_dynamic libc_mach_timebase_info mach_timebase_info "/usr/lib/libSystem.B.dylib"
//go:cgo_import_dynamic libc_waitid waitid "/usr/lib/libSystem.B.dylib"
//go:cgo_import_dynamic libc_kevent kevent "/usr/lib/libSystem.B.dylib"

var sysctlJump, procInfoJump, timebaseJump, waitidJump, keventJump uintptr

// call needs each pointer converted in its own argument list, which keeps that alive and in place.
//
//go:linkname call syscall.syscall6
func call(function, a1, a2, a3, a4, a5, a6 uintptr) (r1, r2 uintptr, errno syscall.Errno)

func start(buffer []byte) unsafe.Pointer {
	if len(buffer) == 0 {
		return nil
	}
	return unsafe.Pointer(&buffer[0])
}

func result(count uintptr, errno syscall.Errno) (int, error) {
	if errno != 0 {
		return 0, errno
	}
	return int(int32(count)), nil
}

func (libSystem) Sysctl(name []int32, buffer []byte) (int, error) {
	size := uintptr(len(buffer))
	_, _, errno := call(sysctlJump, uintptr(unsafe.Pointer(&name[0])),
		uintptr(len(name)), uintptr(start(buffer)), uintptr(unsafe.Pointer(&size)), 0, 0)
	return result(size, errno)
}

func (libSystem) ProcInfo(number, pid, flavor int, argument uint64, buffer []byte) (int, error) {
	count, _, errno := call(procInfoJump, uintptr(number), uintptr(pid),
		uintptr(flavor), uintptr(argument), uintptr(start(buffer)), uintptr(len(buffer)))
	return result(count, errno)
}

func (libSystem) MachTimebaseInfo(buffer []byte) {
	_, _, _ = call(timebaseJump, uintptr(start(buffer)), 0, 0, 0, 0, 0)
}

func (libSystem) Waitid(idType, id int, buffer []byte, options int) error {
	_, _, errno := call(waitidJump, uintptr(idType), uintptr(id), uintptr(start(buffer)), uintptr(options), 0, 0)
	_, err := result(0, errno)
	return err
}

func (libSystem) Kevent(queue int, changes, events []byte) (int, error) {
	const size = unsafe.Sizeof(abi.Kevent{})
	count, _, errno := call(keventJump, uintptr(queue), uintptr(start(changes)),
		uintptr(len(changes))/size, uintptr(start(events)), uintptr(len(events))/size, 0)
	return result(count, errno)
}

func (libSystem) Getpgid(pid int) (int, error) { return syscall.Getpgid(pid) }
func (libSystem) Kqueue() (int, error)         { return syscall.Kqueue() }
func (libSystem) Close(queue int)              { _ = syscall.Close(queue) }
