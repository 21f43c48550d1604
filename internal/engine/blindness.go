package engine

import (
	"cmp"
	"sync/atomic"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// warnOfBlindness names each limit that may have missed something, since the system would not show it.
func (r *Run) warnOfBlindness(rep *report.Report) {
	why := loadText(&r.watcher.opaque)
	memoryWhy := loadText(&r.memoryDoubt)
	if (r.spec.ConnectTimeout+r.spec.StallTimeout > 0 || r.spec.MaxMemory > 0) && !inspect.Available() {
		const unseen = "processes cannot be seen"
		why, memoryWhy = cmp.Or(why, unseen), cmp.Or(memoryWhy, unseen)
	}
	warn := func(set bool, flag, why string) {
		if set && why != "" {
			rep.Warn(envelope.WarnDetectionUnavailable, r.spec.Caller.Say(flag+" could not see everything: ")+why, nil)
		}
	}
	warn(r.spec.ConnectTimeout > 0, "--connect-timeout",
		cmp.Or(why, loadText(&r.watcher.connectDoubt), r.finding.ConnectDoubt()))
	warn(r.spec.MaxMemory > 0, "--max-memory", memoryWhy)
	warn(r.spec.StallTimeout > 0, "--stall-timeout", cmp.Or(why, loadText(&r.watcher.stallDoubt)))
	if r.forced() && inspect.LosesOrphans && !inspect.Available() {
		rep.Warn(envelope.WarnDetectionUnavailable,
			"only the command's process group was ended, since processes cannot be seen", nil)
	}
}

func loadText(stored *atomic.Pointer[string]) string {
	if text := stored.Load(); text != nil {
		return *text
	}
	return ""
}
