package ops

import (
	"testing"
	"time"

	"github.com/timebox/timebox/internal/engine"
)

func TestARunMayOutlastItsCallByItsGrace(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		limit, killAfter, callLimit time.Duration
		want                        bool
	}{
		"all of it fits":      {limit: 40 * s, callLimit: 50 * s},
		"the call has no end": {limit: time.Hour},
		"the run has no end":  {callLimit: 50 * s, want: true},
		"the default grace":   {limit: 46 * s, callLimit: 50 * s, want: true},
		"a long grace":        {limit: s, killAfter: time.Minute, callLimit: 50 * s, want: true},
		"no KILL":             {limit: s, killAfter: engine.Never, callLimit: 50 * s, want: true},
		"a slow stack read":   {limit: 48 * s, killAfter: s, callLimit: 50 * s, want: true},
	} {
		p := plan{limit: c.limit}
		p.Spec.KillAfter = c.killAfter
		if got := p.mayOutlast(c.callLimit); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
