package proc

import (
	"runtime"
	"sync"
	"time"
)

// ReserveThreadsInTime is ReserveThreads at once if processes are scarce. Otherwise it follows after a
// moment, which spares a short call the cost.
func ReserveThreadsInTime(n int, scarce bool) {
	if scarce {
		ReserveThreads(n)
	} else {
		time.AfterFunc(25*time.Millisecond, func() { ReserveThreads(n) })
	}
}

// ReserveThreads makes this process able to go on without starting another thread. The Go runtime
// crashes if it cannot, as when a command has used up the user's or the cgroup's processes.
//
// The runtime needs a thread for each processor that it uses and for each goroutine that is in a
// system call, and never gives one up. So this limits the first, and has n threads wait at once.
func ReserveThreads(n int) {
	const processors = 2
	if runtime.GOMAXPROCS(0) > processors {
		runtime.GOMAXPROCS(processors)
	}
	var holding, freed sync.WaitGroup
	holding.Add(n)
	for range n {
		freed.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			holding.Done()
			holding.Wait()
		})
	}
	freed.Wait()
}
