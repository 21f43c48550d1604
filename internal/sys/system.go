package sys

import "runtime"

// OnWindows is for the few rules and words that differ there above the system layer.
const OnWindows = runtime.GOOS == "windows"
