// Package version says which build this is.
package version

import (
	"runtime/debug"
	"strings"
)

// stamped is set by the linker in a release build.
var stamped string

// String returns the release's version, else the module's as "go install" recorded it, else "devel".
func String() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return "devel"
}
