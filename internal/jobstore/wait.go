package jobstore

import (
	"errors"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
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
	if ended, ok := waits.byRun[r.Run]; ok {
		return ended
	}
	ended := make(chan struct{})
	waits.byRun[r.Run] = ended
	go func() {
		r.awaitUnlock()
		waits.Lock()
		defer waits.Unlock()
		delete(waits.byRun, r.Run)
		close(ended)
	}()
	return ended
}

func (r *Record) awaitUnlock() {
	fd, err := unix.Open(r.path(lockFile), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	// The lock that was opened may be that of a later run with the same id.
	if fresh, err := r.Reload(); err != nil || !fresh.Live {
		return
	}
	for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
		err = unix.Flock(fd, unix.LOCK_SH)
	}
}
