package proc

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/timebox/timebox/internal/sys"
)

// job is a job object that lets no process break away. Its methods may be called from any goroutine,
// and fail once it is closed.
type job struct {
	mu sync.RWMutex
	// handle is 0 once it is closed. To the system, that stands for the job that this process is in.
	handle windows.Handle
	// forgotten closes a job that is no longer in use.
	forgotten runtime.Cleanup
}

func newJob() (*job, error) {
	handle, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNoJob, err)
	}
	j := &job{handle: handle}
	j.forgotten = runtime.AddCleanup(j, closeHandle, handle)
	return j, nil
}

func closeHandle(handle windows.Handle) { _ = windows.CloseHandle(handle) }

var errNoJob = errors.New("no job object could be made for it")

func (j *job) use(action func(windows.Handle) error) error {
	j.mu.RLock()
	defer j.mu.RUnlock()
	if j.handle == 0 {
		return os.ErrClosed
	}
	return action(j.handle)
}

func (j *job) close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.handle != 0 {
		j.forgotten.Stop()
		closeHandle(j.handle)
		j.handle = 0
	}
}

// withAddress pins info, since the calls on jobs take its address as a number.
func (j *job) withAddress(info unsafe.Pointer, call func(handle windows.Handle, address uintptr) error) error {
	var pin runtime.Pinner
	pin.Pin(info)
	defer pin.Unpin()
	return j.use(func(handle windows.Handle) error { return call(handle, uintptr(info)) })
}

func (j *job) set(class uint32, info unsafe.Pointer, size uintptr) error {
	return j.withAddress(info, func(handle windows.Handle, address uintptr) error {
		_, err := windows.SetInformationJobObject(handle, class, address, uint32(size))
		return err
	})
}

func (j *job) query(class int32, info unsafe.Pointer, size uintptr) error {
	return j.withAddress(info, func(handle windows.Handle, address uintptr) error {
		return windows.QueryInformationJobObject(handle, class, address, uint32(size), nil)
	})
}

// endWithUs says whether the system ends the job's processes when this process dies. Either way one
// that crashes ends at once, and does not wait behind a dialog.
func (j *job) endWithUs(end bool) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION
	if end {
		limits.BasicLimitInformation.LimitFlags |= windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	}
	return j.set(windows.JobObjectExtendedLimitInformation, unsafe.Pointer(&limits), unsafe.Sizeof(limits))
}

// accounts is JOBOBJECT_BASIC_ACCOUNTING_INFORMATION.
type accounts struct {
	userTime, kernelTime int64
	_                    [2]int64
	_                    uint32
	total, active        uint32
	_                    uint32
}

func (j *job) accounts() (a accounts, err error) {
	err = j.query(windows.JobObjectBasicAccountingInformation, unsafe.Pointer(&a), unsafe.Sizeof(a))
	return a, err
}

// cpu includes the processes that have ended.
func (j *job) cpu() time.Duration {
	a, _ := j.accounts()
	return time.Duration(a.userTime+a.kernelTime) * 100
}

func (j *job) empty() bool {
	a, err := j.accounts()
	return err == nil && a.active == 0
}

// pids includes those of the jobs that are nested in this one.
func (j *job) pids() (map[int]bool, error) {
	// The list starts with two 32-bit counts: of all the processes, and of those that it had room for.
	const header = 8 / unsafe.Sizeof(uintptr(0))
	for budget := 64; ; budget *= 4 {
		list := make([]uintptr, budget)
		err := j.query(windows.JobObjectBasicProcessIdList,
			unsafe.Pointer(&list[0]), uintptr(budget)*unsafe.Sizeof(list[0]))
		counts := (*[2]uint32)(unsafe.Pointer(&list[0]))
		if errors.Is(err, windows.ERROR_MORE_DATA) || int(counts[0]) > budget-int(header) {
			continue
		}
		pids := make(map[int]bool, counts[1])
		for _, pid := range list[header:][:counts[1]] {
			pids[int(pid)] = true
		}
		return pids, err
	}
}

func (j *job) terminate(sig sys.Signal) {
	_ = j.use(func(handle windows.Handle) error { return windows.TerminateJobObject(handle, statusFor(sig)) })
}

// watch has emptied notified when the job's last process has ended.
func (j *job) watch(emptied notifier) error {
	port, err := windows.CreateIoCompletionPort(windows.InvalidHandle, 0, 0, 1)
	if err != nil {
		return err
	}
	association := struct {
		key  uintptr
		port windows.Handle
	}{port: port}
	err = j.set(windows.JobObjectAssociateCompletionPortInformation,
		unsafe.Pointer(&association), unsafe.Sizeof(association))
	if err != nil {
		closeHandle(port)
		return err
	}
	go j.relay(port, emptied)
	return nil
}

// relay also looks now and then, since the system does not promise to deliver a job's messages.
func (j *job) relay(port windows.Handle, emptied notifier) {
	const timeoutMS = 1000
	defer closeHandle(port)
	for {
		// The third result is a pid rather than the pointer that x/sys takes it for.
		var message uint32
		var key, pid uintptr
		timer := sys.BeforeBlocking()
		_ = windows.GetQueuedCompletionStatus(port, &message, &key,
			(**windows.Overlapped)(unsafe.Pointer(&pid)), timeoutMS)
		timer.Stop()
		a, err := j.accounts()
		if err != nil {
			return
		} else if a.active == 0 && a.total > 0 {
			emptied.notify()
			return
		}
	}
}
