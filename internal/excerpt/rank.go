package excerpt

import (
	"bytes"
	"math"
)

// Reaches are distances, in about bytes, at which context is worth half as much as what it explains.
const (
	reachAfter  = 800
	reachBefore = 650
	// reachBeforeExit is for the lines before a report that a program ended badly.
	reachBeforeExit = 1100
	// tailStrength is what the last lines are worth beside failures. They reach back a quarter of the room.
	tailStrength = 0.65
	// nearEnd is the distance from the end within which failures count for more.
	nearEnd = 20_000
)

// scoreUnits gives each unit its shape and score. A failure counts for less the more often its like
// has come, the longer its line is, and the further it is from the end, since the command went on.
func scoreUnits(units []unit, textSize int64) {
	index := sharedIndex()
	shapes, cues := map[shape]int{}, map[string]int{}
	for i := range units {
		u := &units[i]
		if u.bulk {
			continue
		}
		u.shape, u.verdict = shapeOf(u.text), index.judge(u.text)
		if u.score == 0 {
			continue
		}
		shapes[u.shape]++
		cues[u.cue]++
		if u.score < weak {
			u.score /= power(cues[u.cue], 0.5)
		}
		u.score /= power(shapes[u.shape], 0.5) * power(cues[u.cue], 0.2) * (1 + float32(cues[u.cue]-1)/50)
		u.score /= power(1+len(u.text)/200, 0.2)
		u.score *= 0.75 + 0.25*nearEnd/(nearEnd+float32(textSize-u.to.offset))
		if u.from.midLine && !u.closes {
			u.score /= 3
		}
	}
}

func power(count int, exponent float64) float32 { return float32(math.Pow(float64(count), exponent)) }

// measureUnits says how far each unit takes a reader from what came before: further if it is long,
// routine or a success, and less far if it is indented, as tracebacks, source and differences are.
func measureUnits(units []unit) {
	openings := map[shape]int{}
	for _, u := range units {
		if !u.bulk {
			openings[openingOf(u.text)]++
		}
	}
	for i := range units {
		u := &units[i]
		if u.bulk {
			continue
		}
		const perLine = 20
		text := withoutStamp(u.text)
		u.distance = perLine
		if length := len(bytes.TrimSpace(text)); length > 0 {
			u.distance = float32(perLine+length) * power(openings[openingOf(text)], 0.1)
		}
		if reportsSuccess(text) {
			u.distance *= 4
		} else if continues(text) && !u.from.midLine {
			u.distance /= 3
		}
	}
}

// A glow is the claim that a unit has to be kept as the context of another. It falls with distance.
type glow struct{ strength, reach, distance float32 }

func (g glow) value() float32 { return g.strength / (1 + g.distance/g.reach) }

// spread raises the value of each unit to the glow that reaches it from one direction.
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
		if own := source(u); own.strength > g.value() {
			g = own
		}
		u.value, previous = max(u.value, g.value()), u
	}
}

// valueUnits values each scored unit as a failure, as the context of one, or as a part of the head or the tail.
func valueUnits(units []unit, textSize int64, room int, brief bool) {
	measureUnits(units)
	spread(units, true, func(u *unit) glow { return glow{strength: u.score, reach: reachAfter} })
	spread(units, false, func(u *unit) glow { return glow{strength: u.score, reach: reachBefore} })
	spread(units, false, func(u *unit) glow {
		if !u.closes {
			return glow{}
		}
		return glow{strength: u.score, reach: reachBeforeExit}
	})
	spread(units, false, func(u *unit) glow {
		if u.to.offset < textSize && !u.bulk {
			return glow{}
		}
		return glow{strength: tailStrength, reach: float32(min(room, chosenRoom)) / 4}
	})
	for i := range units {
		u := &units[i]
		switch {
		case u.bulk:
			u.value = math.MaxFloat32
		case !brief && (u.to.offset == textSize || u.to.offset <= int64(min(room, chosenRoom)/32)):
			// The short head and the last line are always kept, in their order.
			u.value = 3*strong - float32(i)/float32(len(units))/2
		}
	}
}
