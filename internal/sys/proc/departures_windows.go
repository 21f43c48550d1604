package proc

import (
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/timebox/timebox/internal/sys"
)

var isProcessInJob = windows.NewLazySystemDLL("kernel32.dll").NewProc("IsProcessInJob")

// departures follows the processes that have been told to end, until each is gone. A job object stops
// counting a process as soon as it is terminated, while that still holds its files and ports.
type departures struct {
	mu sync.Mutex
	// awaited has the pids of the processes that are held open.
	awaited map[int]bool
}

// follow takes in the job's present processes, and has gone notified once they all are.
func (d *departures) follow(j *job, gone notifier) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.awaited == nil {
		d.awaited = make(map[int]bool)
	}
	pids, _ := j.pids()
	held := make(map[int]windows.Handle)
	for pid := range pids {
		if d.awaited[pid] {
			continue
		}
		process, isMember := j.openMember(pid)
		if isMember {
			held[pid], d.awaited[pid] = process, true
		}
	}
	if len(held) > 0 {
		go d.await(held, gone)
	}
}

func (d *departures) await(held map[int]windows.Handle, gone notifier) {
	for pid, process := range held {
		awaitEnd(process)
		d.mu.Lock()
		delete(d.awaited, pid)
		d.mu.Unlock()
		closeHandle(process)
	}
	gone.notify()
}

func (d *departures) over() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.awaited) == 0
}

func awaitEnd(process windows.Handle) {
	defer sys.BeforeBlocking().Stop()
	_, _ = windows.WaitForSingleObject(process, windows.INFINITE)
}

// openMember opens a process to wait for it, unless the pid has gone to one outside the job.
func (j *job) openMember(pid int) (process windows.Handle, isMember bool) {
	process, err := windows.OpenProcess(windows.SYNCHRONIZE|windows.PROCESS_QUERY_LIMITED_INFORMATION,
		false, uint32(pid))
	if err != nil {
		return 0, false
	}
	var inJob int32
	_ = j.use(func(handle windows.Handle) error {
		_, _, _ = isProcessInJob.Call(uintptr(process), uintptr(handle), uintptr(unsafe.Pointer(&inJob)))
		return nil
	})
	if inJob == 0 {
		closeHandle(process)
		return 0, false
	}
	return process, true
}
