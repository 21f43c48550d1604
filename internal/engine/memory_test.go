package engine

import (
	"testing"

	"github.com/timebox/timebox/internal/sys/inspect"
)

func TestOnlyMemoryThatCannotBeSharedIsCertain(t *testing.T) {
	type footprints = []inspect.Footprint
	const forked, started, orphaned = "forked", "started", "orphaned"
	for name, c := range map[string]struct {
		// The second and third processes have that relation to the first.
		relation   string
		footprints footprints
		want       int64
	}{
		"shares add up":                  {forked, footprints{{Share: 1}, {Share: 20}, {Share: 300}}, 321},
		"and so do those of orphans":     {orphaned, footprints{{Share: 1}, {Share: 20}, {Share: 300}}, 321},
		"guarded forks may have one set": {forked, footprints{{Inherited: 60}, {Inherited: 70}, {Inherited: 60}}, 70},
		"which may be their parent's":    {forked, footprints{{Share: 20}, {Inherited: 60}, {Inherited: 60}}, 60},
		"also once they are orphaned":    {orphaned, footprints{{Inherited: 60}, {Inherited: 60}, {Inherited: 60}}, 60},
		"programs share none of it":      {started, footprints{{Share: 1}, {Inherited: 20}, {Inherited: 300}}, 321},
		"but may share a mapping":        {started, footprints{{Share: 1}, {Inherited: 2, Mapped: 50}, {Mapped: 50}}, 52},
	} {
		other := inspect.Process{PID: 11, Parent: 10, Forked: c.relation != started}
		if c.relation == orphaned {
			other.Parent = 9
		}
		members := []inspect.Process{{PID: 10, Parent: 9}, other, other}
		members[2].PID = 12
		if got := certainMemory(members, c.footprints); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
