package excerpt

import "math"

// valueUnits values each scored unit as a failure, as the context of others, and as a part of the head or the tail.
func valueUnits(units []unit, textSize int64, budget int, brief bool) {
	budget = min(budget, chosenBudget)
	measureUnits(units)
	for i := range units {
		units[i].value = ownClaim * units[i].score
	}
	spread(units, true, func(u *unit) glow {
		if u.closes {
			return glow{strength: u.score, reach: reachAfterExit}
		}
		return glow{strength: u.score, reach: reachAfter}
	})
	spread(units, false, func(u *unit) glow {
		if u.closes {
			return glow{strength: u.score, reach: reachBeforeExit}
		}
		return glow{strength: u.score, reach: reachBefore}
	})
	spread(units, false, func(u *unit) glow {
		if u.to.offset < textSize && !u.bulk {
			return glow{}
		}
		return glow{strength: tailStrength, reach: float32(budget) / 4}
	})
	for i := range units {
		u := &units[i]
		switch {
		case u.bulk:
			u.value, u.pinned = math.MaxFloat32, true
		case !brief && (u.to.offset == textSize || u.to.offset <= int64(budget/32)):
			// The short head and the last line are kept before any failure, in their order.
			u.value, u.pinned = 20*strong-float32(i)/float32(len(units)), true
		}
	}
}

// measureUnits says how new each unit is, and how far it takes a reader from what came before. What is
// not new is likely to be left out, so it is short: context reaches across a long stack or list to its start.
func measureUnits(units []unit) {
	const shortRun = 3
	novelty := float32(1)
	for i := range units {
		u := &units[i]
		if !isBlank(u.body) {
			novelty = (runShare + (1-runShare)*fade(max(0, u.run-shortRun), halfNewByRun)) * fade(u.copies,
				halfNewByCopies)
		}
		u.novelty, u.distance = novelty, lineDistance+float32(len(u.body))
		switch {
		case u.endsStep:
			u.distance += stepDistance
		case u.succeeds:
			u.distance *= acrossSuccess
		case continues(u.body) && !u.from.midLine:
			u.distance *= novelty * acrossIndented
		default:
			u.distance *= novelty
		}
	}
}

// A glow is the claim that a unit has to be kept as the context of another. It falls with distance.
type glow struct {
	strength, reach, distance float32
	// passed counts the units between the two.
	passed int
}

func (g glow) value() float32 { return g.strength * fade(g.distance, g.reach) }

// spread adds to the value of each unit the strongest glow that reaches it from one direction.
// source returns the glow that starts at a unit.
func spread(units []unit, forward bool, source func(*unit) glow) {
	var g glow
	var previous *unit
	for i := range units {
		u := &units[i]
		if !forward {
			u = &units[len(units)-1-i]
		}
		if previous == nil || previous.to != u.from && previous.from != u.to {
			g = glow{reach: 1}
		}
		g.distance += u.distance
		// The lines right beside a failure belong to it, however often their like has come.
		const halfBeside = 3
		u.value += g.value() * max(u.novelty, fade(g.passed*g.passed, halfBeside))
		g.passed, previous = g.passed+1, u
		own := source(u)
		if own.strength > g.value() {
			g = own
		}
	}
}
