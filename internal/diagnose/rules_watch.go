package diagnose

import (
	"slices"
	"strings"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/text"
)

// This file holds the rules for a tree that waits for files to change.

func (v *view) watcher() *inspect.Process {
	for _, p := range v.all() {
		if slices.ContainsFunc(p.Files, func(f inspect.File) bool {
			return f.Kind == inspect.FileWatcher && waitedFor(p, f.FD)
		}) {
			return p
		}
	}
	return nil
}

// saysWatching is for watchers that poll, which look like any sleep loop from outside.
func (v *view) saysWatching() bool {
	latest := strings.ToLower(strings.Join(lastLines(v.Recent+v.Pending, 8), "\n"))
	return text.ContainsAny(latest, "watching for file changes", "waiting for file changes", "watching for changes",
		"waiting for changes", "watch usage", "press w to show more")
}

func (v *view) watching() *Finding {
	if p := v.watcher(); p != nil {
		return found(envelope.KindWatching, p)
	}
	if (v.saysWatching() || v.rerunsTests()) && len(v.leaves) > 0 && !anyRunning(v.Sample) {
		return found(envelope.KindWatching, v.leaves[0])
	}
	return nil
}

var (
	// crashNotice is how nodemon, node --watch, watchexec, cargo watch and air say that their program has failed.
	crashNotice = lazyPattern(`app crashed|^Failed running |^\[Command (exited with [1-9]|killed)|Exit status: [1-9]|Process Exit with Code:? [1-9]|^failed to build`)
	// crashEnding is the last line of an uncaught error in Python or Node, or of go run.
	crashEnding = lazyPattern(`^[\w.]*(Error|Exception)(: |$)|^Node\.js v\d+|^exit status [1-9]`)
)

// crashedUnderWatcher goes by the very last lines, since a restart or a request would have added more.
func (v *view) crashedUnderWatcher() *Finding {
	output := v.Recent + v.Pending
	lines, watcher := lastLines(output, 2), v.watcher()
	reloads := text.ContainsAny(output, "Started reloader process", "Restarting with ", "with StatReloader")
	watches := watcher != nil || reloads || v.saysWatching()
	if !watches || len(lines) == 0 || len(v.leaves) == 0 {
		return nil
	}
	// A server that logs an error goes on serving.
	serves := slices.ContainsFunc(v.leaves, listens)
	if !slices.ContainsFunc(lines, crashNotice().MatchString) && (serves || !crashEnding().MatchString(lines[0])) {
		return nil
	}
	if watcher == nil {
		watcher = v.all()[len(v.Processes)-1]
	}
	// A log that is being followed may hold any error.
	if watcher.Name == "tail" {
		return nil
	}
	f := found(envelope.KindWatching, watcher)
	f.Variant = Crashed
	return f
}
