package excerpt

import "testing"

func TestAFailureCountsForLessOnceItsStepIsOver(t *testing.T) {
	const failure = "error: the cache is corrupt\n"
	evidence := func(text string) float64 { return float64(Excerpt{Head: []byte(text)}.Evidence()) }
	full := evidence(failure + "going on\n")
	for _, boundary := range []string{"$ make upload\n", "##[group]Run make upload\n", "the process exited with 0\n"} {
		if share := evidence(failure+boundary) / full; !(share > 0.25 && share < 0.75) {
			t.Errorf("before %q it keeps %.2f of its weight, want about half", boundary, share)
		}
		if share := evidence(boundary+failure) / full; !(share > 0.99) {
			t.Errorf("after %q it keeps %.2f of its weight, want all", boundary, share)
		}
	}
}
