package excerpt

// The weights of the choice. A "half" is the amount of something that halves a score or a value.
// A distance is in about bytes. The values were fitted together, on logs of real builds.
const (
	// A failure counts for less after lines of its shape, of its cue and opening, and of its cue.
	halfByCopies = 1.15
	halfByKind   = 4.5
	halfByCue    = 11
	// It counts for less if it is long.
	halfByLength = 1600
	// It counts for less the further the command went on, but never less than farShare.
	halfByWayToExit = 44_000
	farShare        = 0.7
	// earlierStepShare is left of it if another step started, or one ended well, before the next bad exit.
	earlierStepShare = 0.55
	// The report of the first bad exit keeps this much of its weight, and a later one less.
	firstExitShare = 0.9
	laterExitShare = 0.55

	// A reach is the distance at which context is worth half as much as what it explains.
	reachAfter      = 1000
	reachBefore     = 480
	reachAfterExit  = 100
	reachBeforeExit = 1300
	// tailStrength is what the last lines are worth beside failures. They reach back a quarter of the room.
	tailStrength = 0.5
	// ownClaim is what a failure's own line is worth, for each point of its score.
	ownClaim = 1.15
	// aloneShare is what is left of the value of context that needs a marker of its own.
	aloneShare = 0.6

	// Context is less new after lines of its shape, and far into a run, but a run leaves at least runShare.
	halfNewByCopies = 4
	halfNewByRun    = 18
	runShare        = 0.3
	// lineDistance is added to the length of each line, and stepDistance between two steps.
	lineDistance = 33
	stepDistance = 1250
	// The distance is shorter across indented lines, and longer across those of passing tests.
	acrossIndented = 0.2
	acrossSuccess  = 5
)

// fade falls from 1 as the amount grows.
func fade[T int | int64 | float32](amount T, half float32) float32 {
	return half / (half + float32(amount))
}
