package testkit

import (
	"os"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

// Stall makes every open or exec of a file wait, as a mount does whose server is gone, until the returned
// function is called or the kernel's 45 s for breaking a lease are over.
func Stall(t testing.TB, path string) (release func()) {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	release = sync.OnceFunc(func() { _ = file.Close() })
	t.Cleanup(release)
	_, err = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_WRLCK)
	if err != nil {
		t.Skipf("needs file leases: %v", err)
	}
	return release
}
