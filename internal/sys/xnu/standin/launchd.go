//go:build linux && standin

package standin

import (
	"os"
	"strconv"
)

// parentOnMacOS gives pid 1 for the process that plays launchd, whose pid on Linux is in TIMEBOX_STANDIN_LAUNCHD.
func parentOnMacOS(parent int) int {
	if strconv.Itoa(parent) == os.Getenv("TIMEBOX_STANDIN_LAUNCHD") {
		return 1
	}
	return parent
}
