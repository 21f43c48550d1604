package inspect

import "github.com/timebox/timebox/internal/sys"

// Wakers is what may wake a process, beyond what its threads' calls show.
type Wakers struct {
	// Caught are the signals for which it has a handler, without those of the C library's own.
	Caught []sys.Signal
	// WaitsInSharedMemory means that a thread waits on a futex that another process may be able to reach.
	WaitsInSharedMemory bool
	// HasRing means that it may have asynchronous I/O under way, whose end the kernel can announce on an eventfd.
	HasRing bool
	// OwnNamespace means that it has other clocks or other pids than this process.
	OwnNamespace bool
}
