//go:build !standin

package ipc

import "golang.org/x/sys/unix"

// largePipe is the most that Linux lets an ordinary user ask for by default.
const largePipe = 1 << 20

// spareQuota is how much of the user's quota of pipe memory, by default 64 MiB, is left to others. Past
// the quota every new pipe of that user's gets two pages, which slows some programs and deadlocks others.
const spareQuota = 24 << 20

// Enlarge gives each pipe room for 1 MiB, unless the user's quota is running out.
func Enlarge(pipes ...File) {
	if len(pipes) == 0 || !quotaAllows(len(pipes)*largePipe+spareQuota) {
		return
	}
	for _, f := range pipes {
		_ = resize(f, largePipe) // It keeps the size that it had.
	}
}

// quotaAllows finds out by taking that much for a moment, since the kernel does not show what is in use.
// An empty pipe holds no memory.
func quotaAllows(size int) bool {
	for ; size > 0; size -= largePipe {
		reader, writer, err := pipe()
		if err != nil {
			return false
		}
		writer.Close()
		defer reader.Close()
		if resize(reader, largePipe) != nil {
			return false
		}
	}
	return true
}

func resize(pipe File, size int) error {
	_, err := unix.FcntlInt(uintptr(pipe), unix.F_SETPIPE_SZ, size)
	return err
}
