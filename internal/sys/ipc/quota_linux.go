//go:build !standin

package ipc

import (
	"sync"

	"golang.org/x/sys/unix"
)

// largePipe is the most that Linux lets an ordinary user ask for by default.
const largePipe = 1 << 20

// spareQuota is how much of the user's quota of pipe memory, by default 64 MiB, is left to others. Past
// the quota every new pipe of that user's gets two pages, which slows some programs and deadlocks others.
const spareQuota = 24 << 20

// ReserveQuota takes enough of the user's quota for two large pipes, unless that is running out. Calling release
// gives it back, and does nothing the second time.
func ReserveQuota() (release func(), ok bool) {
	// The kernel does not show what is in use, so the spare part is taken for a moment too.
	const needed, spare = 2, spareQuota / largePipe
	held := holdLargePipes(needed + spare)
	if len(held) < needed+spare {
		closeAll(held)
		return func() {}, false
	}
	closeAll(held[needed:])
	return sync.OnceFunc(func() { closeAll(held[:needed]) }), true
}

// holdLargePipes makes as many as the system allows, up to count. An empty pipe holds no memory.
func holdLargePipes(count int) (held []File) {
	for range count {
		reader, writer, err := pipe()
		if err != nil {
			break
		}
		writer.Close()
		if resize(reader, largePipe) != nil {
			reader.Close()
			break
		}
		held = append(held, reader)
	}
	return held
}

func closeAll(files []File) {
	for _, f := range files {
		f.Close()
	}
}

// Enlarge gives each pipe room for 1 MiB. Call it only while [ReserveQuota] holds that for them.
func Enlarge(pipes ...File) {
	for _, f := range pipes {
		_ = resize(f, largePipe) // It keeps the size that it had.
	}
}

func resize(pipe File, size int) error {
	_, err := unix.FcntlInt(uintptr(pipe), unix.F_SETPIPE_SZ, size)
	return err
}
