package engine

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/timebox/timebox/internal/sys/inspect"
)

// busyWithOneSlowSample is a process that never rests, of which the nth sample is held up before it reads anything.
func busyWithOneSlowSample(nth int, delay time.Duration) func([]inspect.Process) {
	began, taken := time.Now(), 0
	return func(processes []inspect.Process) {
		if taken++; taken == nth {
			time.Sleep(delay)
		}
		for i := range processes {
			processes[i].CPU = time.Since(began)
		}
	}
}

func TestASlowSampleMakesNoStall(t *testing.T) {
	for nth := 1; nth <= 4; nth++ {
		for _, delay := range []time.Duration{300 * ms, 690 * ms, 700 * ms, 1500 * ms} {
			t.Run(fmt.Sprint(nth, " by ", delay), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					tree := &fakeTree{measure: busyWithOneSlowSample(nth, delay)}
					s := startScene(t, Spec{Timeout: 5 * second, StallTimeout: 700 * ms}, Host{}, tree)
					if got, want := s.story(), "[TERM at 5s] TIMEOUT 124 at 5s"; got != want {
						t.Errorf("\n got %s\nwant %s", got, want)
					}
				})
			})
		}
	}
}
