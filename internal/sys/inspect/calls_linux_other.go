//go:build linux && !amd64 && !standin

package inspect

// decodeLegacy has nothing to add: arm64 has only the calls that decode knows.
func (*call) decodeLegacy(uint64) bool { return false }
