//go:build linux && !amd64 && !standin

package inspect

import "golang.org/x/sys/unix"

// decodeLegacy has nothing to add: arm64 has only the calls that decode knows.
func (*call) decodeLegacy(uint64) bool { return false }

// callIn fails: on arm64, gVisor has put the interrupted call's result in the place of its first argument.
func callIn(*unix.PtraceRegs) (n uint64, args [6]uint64, ok bool) { return 0, args, false }
