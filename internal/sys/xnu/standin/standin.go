//go:build linux && standin

// Package standin answers the calls of macOS's kernel from Linux's, in macOS's layouts, so that the
// back end for macOS can be run without a Mac. It is only for tests.
//
// It keeps the habits that xnu's source shows: lists are cut to the buffer in silence, times are in
// the ticks of Apple silicon, a zombie has no task, and a pipe shows its sleepers at the reading end.
package standin

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/internal/sys/xnu/abi"
)

// Calls implements the interface of that name in the package xnu.
type Calls struct{}

// HighestPID is as near to macOS's as Linux's pids allow, since a sweep of four million takes seconds.
func HighestPID() int { return min(pidMax()-1, max(abi.PID_MAX, os.Getpid()+abi.PID_MAX/2)) }

var pidMax = sync.OnceValue(func() int {
	limit, err := strconv.Atoi(read("/proc/sys/kernel/pid_max"))
	if err != nil {
		return abi.PID_MAX
	}
	return limit
})

func read(path string) string {
	content, _ := os.ReadFile(path)
	return strings.TrimSpace(string(content))
}

func procPath(pid int, rest string) string { return "/proc/" + strconv.Itoa(pid) + "/" + rest }

// numbersIn lists the entries of a folder that are numbers.
func numbersIn(dir string) (numbers []int, err error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	names, err := file.Readdirnames(-1)
	for _, name := range names {
		if number, err := strconv.Atoi(name); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers, err
}

// errno turns a failure to read /proc into what xnu says of a process that is another user's, or gone.
func errno(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return unix.EPERM
	}
	return unix.ESRCH
}

func encode[Layout comparable](entries ...Layout) []byte {
	encoded, err := binary.Append(nil, binary.LittleEndian, entries)
	if err != nil {
		panic(err)
	}
	return encoded
}

const tickNumerator, tickDenominator = 125, 3

func ticks(d time.Duration) uint64 { return uint64(d) * tickDenominator / tickNumerator }

// MachTimebaseInfo gives that of Apple silicon.
func (Calls) MachTimebaseInfo(buffer []byte) {
	copy(buffer, encode(abi.Timebase{Numerator: tickNumerator, Denominator: tickDenominator}))
}

// Getpgid knows no zombies.
func (Calls) Getpgid(pid int) (int, error) {
	group, err := unix.Getpgid(pid)
	if err == nil && !isLiveProcess(pid) {
		return 0, unix.ESRCH
	}
	return group, err
}

// Sysctl knows kern.proc and kern.procargs2.
func (Calls) Sysctl(name []int32, buffer []byte) (int, error) {
	if err := sandbox().checkSysctl(name); err != nil {
		return 0, err
	}
	if name[1] == abi.KERN_PROC {
		return kernProc(name[2], name[3:], buffer)
	}
	answer, err := procArgs(int(name[2]))
	if err != nil || len(buffer) == 0 {
		return len(answer), err
	}
	return fill(buffer, answer)
}

func fill(buffer, answer []byte) (int, error) {
	if len(answer) > len(buffer) {
		return 0, unix.ENOMEM
	}
	return copy(buffer, answer), nil
}

// ProcInfo knows the flavours that the package abi names.
func (Calls) ProcInfo(call, pid, flavor int, argument uint64, buffer []byte) (int, error) {
	if call != abi.PROC_INFO_CALL_LISTPIDS && !isLiveProcess(pid) {
		return 0, unix.ESRCH
	}
	if err := sandbox().checkProcInfo(call, pid); err != nil {
		return 0, err
	}
	var answer []byte
	err := error(unix.EINVAL)
	switch call {
	case abi.PROC_INFO_CALL_LISTPIDS:
		answer, err = listPIDs(pid, flavor), nil
	case abi.PROC_INFO_CALL_PIDINFO:
		answer, err = pidInfo(pid, flavor, argument)
	case abi.PROC_INFO_CALL_PIDFDINFO:
		answer, err = fdInfo(pid, int(argument), flavor)
	case abi.PROC_INFO_CALL_PIDRUSAGE:
		answer, err = rusage(pid)
		copy(buffer, answer)
		return 0, err
	}
	return copy(buffer, answer), err
}
