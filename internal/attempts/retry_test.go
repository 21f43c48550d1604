package attempts

import (
	"testing"
	"time"
)

func TestPausesDoubleUpToACapAndAreUpToAQuarterLonger(t *testing.T) {
	const s = time.Second
	for _, delays := range [][]time.Duration{
		{s, 2 * s, 4 * s, 8 * s, 16 * s, 30 * s, 30 * s},
		{time.Minute, time.Minute}, // The cap does not shorten what the caller asked for.
		{0, 0},
	} {
		jittered := false
		for range 100 {
			pauses := backoff{delays[0]}
			for i, least := range delays {
				pause, most := pauses.next(), least+least/4
				if pause < least || pause > most {
					t.Fatalf("from %v, pause %d is %v, want %v to %v", delays[0], i+1, pause, least, most)
				}
				jittered = jittered || pause > least
			}
		}
		if delays[0] > 0 && !jittered {
			t.Errorf("from %v, no pause has any jitter", delays[0])
		}
	}
}
