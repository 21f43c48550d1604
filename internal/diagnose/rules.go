package diagnose

import (
	"slices"
	"sync"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// row panics for a kind that is not in the table, which a test rules out.
func (f Finding) row() kind {
	all := kinds()
	return all[slices.IndexFunc(all, func(k kind) bool { return k.name == f.Kind })]
}

// rankedRules returns the rules of every kind, the lowest rank first.
var rankedRules = sync.OnceValue(func() (rules []rule) {
	for _, k := range kinds() {
		rules = append(rules, k.rules...)
	}
	slices.SortFunc(rules, func(a, b rule) int { return a.rank - b.rank })
	return rules
})

// Diagnose says what the tree was doing at the last sample.
func (h *History) Diagnose() Finding { return h.DiagnoseWith(Stacks{}) }

// DiagnoseWith is Diagnose with the stacks that were read just after that sample.
func (h *History) DiagnoseWith(stacks Stacks) Finding {
	if len(h.samples) == 0 {
		return Unknown("there was no time to look")
	}
	informed := *h
	informed.stacks = stacks
	return informed.diagnose()
}

func (h *History) diagnose() Finding {
	f := h.firstOverTime(0, firstAtRest)
	if f == nil {
		f = h.firstAtRest()
	}
	if f == nil {
		f = h.firstOverTime(lastAtRest+1, 1000)
	}
	if f.Kind == envelope.KindLock &&
		slices.ContainsFunc(h.last().Processes, func(p inspect.Process) bool { return p.PID == f.HolderPID }) {
		f.Variant = OwnLock
	}
	v := newView(h, h.last())
	f.Swallower = v.swallower()
	v.entitle(f)
	v.locate(f)
	v.addCircumstances(f)
	return *f
}

func (h *History) firstOverTime(fromRank, belowRank int) *Finding {
	for _, r := range rankedRules() {
		if r.overTime == nil || r.rank < fromRank || r.rank >= belowRank {
			continue
		}
		if f := r.overTime(h); f != nil {
			return f
		}
	}
	return nil
}

// firstAtRest falls back on the samples just before, since a loop may be caught between two waits.
func (h *History) firstAtRest() *Finding {
	const mostSamples, maxAge = 3, 1500 * time.Millisecond
	for i := len(h.samples) - 1; i >= max(0, len(h.samples)-mostSamples) && h.last().At-h.samples[i].At < maxAge; i-- {
		v := newView(h, &h.samples[i])
		f := v.firstFinding()
		switch {
		case f != nil && f.Kind == envelope.KindSleeping && h.findLightWork() != nil:
			return nil
		case f != nil:
			return f
		case !anyRunning(v.Sample) && !v.betweenChildren():
			return nil
		}
	}
	return nil
}

func (v *view) firstFinding() *Finding {
	for _, r := range rankedRules() {
		if r.atRest == nil {
			continue
		}
		if f := r.atRest(v); f != nil {
			return f
		}
	}
	return nil
}
