package excerpt

import "bytes"

// precedents count the units before one that are like it.
type precedents struct {
	// copies have its shape. run have its opening, with no long break between them.
	copies, run int
	// sameCue have its strongest cue, and sameKind have its opening too. They count each shape once.
	sameCue, sameKind int
}

// readUnits finds what each unit says, and how much of that has been said before.
func readUnits(units []unit) {
	const longestBreak = 4
	type kind struct {
		cue     string
		opening shape
	}
	type run struct{ last, length int }
	index := sharedIndex()
	shapes, runs, cues, kinds := map[shape]int{}, map[shape]run{}, map[string]int{}, map[kind]int{}
	findBodies(units)
	for i := range units {
		u := &units[i]
		if u.bulk || isBlank(u.body) {
			continue
		}
		u.shape, u.verdict = shapeOf(u.text), index.judge(withoutStamp(u.text), u.body)
		u.succeeds, u.endsStep = reportsSuccess(u.body), u.clears || startsStep(u.body)
		opening := openingOf(u.body)
		if i-runs[opening].last <= longestBreak {
			u.run = runs[opening].length
		}
		runs[opening] = run{i, u.run + 1}
		u.copies = shapes[u.shape]
		shapes[u.shape]++
		if u.weight > 0 {
			u.sameCue, u.sameKind = cues[u.cue], kinds[kind{u.cue, opening}]
		}
		if u.weight > 0 && u.copies == 0 {
			cues[u.cue]++
			kinds[kind{u.cue, opening}]++
		}
	}
}

// startsStep recognises a command that a script runner or a CI system echoes before it runs it.
func startsStep(body []byte) bool {
	return bytes.HasPrefix(body, []byte("$ ")) || bytes.HasPrefix(body, []byte("##[group]"))
}

// scoreUnits turns the weight that each unit has by itself into the score that it has in its place.
func scoreUnits(units []unit, textSize int64) {
	exit, stepShare := textSize, float32(1)
	var firstExit *unit
	for i := len(units) - 1; i >= 0; i-- {
		u := &units[i]
		if u.closes {
			exit, stepShare, firstExit = u.to.offset, 1, u
		} else if u.endsStep {
			stepShare = earlierStepShare
		}
		// Several cues in one line are less than the sum of their weights.
		u.score = min(u.weight, (u.weight+strong)/2)
		u.score *= fade(u.copies, halfByCopies) * fade(u.sameKind, halfByKind) * fade(u.sameCue, halfByCue)
		u.score *= fade(len(u.body), halfByLength)
		u.score *= stepShare * (farShare + (1-farShare)*fade(exit-u.to.offset, halfByWayToExit))
		if u.closes {
			u.score *= laterExitShare
		} else if u.from.midLine {
			u.score /= 3
		}
	}
	if firstExit != nil {
		firstExit.score *= firstExitShare / laterExitShare
	}
}
