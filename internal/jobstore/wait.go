package jobstore

import (
	"sync"

	"github.com/timebox/timebox/internal/sys/ipc"
)

// waits shares one blocked thread among all who wait for a run. A blocked flock cannot be cancelled,
// so a server that waited again and again would otherwise pile them up.
var waits = struct {
	sync.Mutex
	byRun map[string]chan struct{}
}{byRun: make(map[string]chan struct{})}

// Ended returns a channel that is closed when the job no longer lives.
func (r *Record) Ended() <-chan struct{} {
	waits.Lock()
	defer waits.Unlock()
	if ended, ok := waits.byRun[r.Token()]; ok {
		return ended
	}
	ended := make(chan struct{})
	waits.byRun[r.Token()] = ended
	go func() {
		r.awaitUnlock()
		waits.Lock()
		defer waits.Unlock()
		delete(waits.byRun, r.Token())
		close(ended)
	}()
	return ended
}

func (r *Record) awaitUnlock() {
	lock, err := ipc.OpenLock(ipc.LockIn(r.Path, lockFile))
	if err != nil {
		return
	}
	defer lock.Close()
	// The lock that was opened may be that of a later run with the same id. Damage does not end a job.
	fresh, err := r.Reload()
	if err == nil && fresh.Live || err != nil && !isNotFound(err) {
		lock.AwaitFree()
	}
}
