package diagnose

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys/inspect"
)

const maxRelated = 8

// interest orders the places of a tree, the most telling first.
type interest uint8

const (
	atLock interest = iota
	atWork
	// inTest is the line of the test that is under way, and underTest the deepest of the user's that it has led to.
	underTest
	inTest
	atBlockedWait
	atOutsideWait
	// atRoutine is a ticker, a server, or a script that only waits for its program.
	atRoutine
)

type relatedPlace struct {
	envelope.Place
	interest interest
}

// relate lists the places where the threads stand, other than the one whose stack the finding shows.
func (v *view) relate(f *Finding, shown *stack.Thread) {
	var places []relatedPlace
	indexOf := map[string]int{}
	add := func(p *inspect.Process, at stack.Frame, rank interest) {
		location := v.locationOf(at)
		if i, seen := indexOf[location]; seen {
			places[i].Count++
			places[i].interest = min(places[i].interest, rank)
		} else if location != "" {
			place := envelope.Place{Location: location, Function: tidy(at.Function, maxName/2), Count: 1}
			if p.PID != f.PID {
				place.PID = p.PID
			}
			indexOf[location], places = len(places), append(places, relatedPlace{place, rank})
		}
	}
	for _, p := range v.namedFirst(f.PID) {
		threads := v.threadsOf(p)
		for i, t := range threads {
			if !hasOwn(t) || &threads[i] == shown {
				continue
			}
			innermost, outermost := t.Frames[t.InnermostOwn()], t.Frames[t.OutermostOwn()]
			rank := v.interestOf(p, t)
			switch isTest := f.Test != "" && t.RunsTest && tidy(t.Test, maxName) == f.Test; {
			case isTest && innermost != outermost:
				add(p, innermost, min(rank, underTest))
				add(p, outermost, inTest)
			case isTest:
				add(p, innermost, min(rank, inTest))
			default:
				add(p, innermost, rank)
			}
		}
	}
	slices.SortStableFunc(places, func(a, b relatedPlace) int { return cmp.Compare(a.interest, b.interest) })
	if test := slices.IndexFunc(places, func(p relatedPlace) bool { return p.interest == inTest }); test >= maxRelated {
		places[maxRelated-1] = places[test]
	}
	for _, place := range places[:min(len(places), maxRelated)] {
		f.Related = append(f.Related, place.Place)
	}
	if f.Kind == envelope.KindThreads && shown != nil && !f.InCaller && awaitsLock(v.byPID[f.PID], *shown) {
		f.OtherSide = otherSide(places, f.Location)
	}
}

// otherSide returns the only other place in the same process at which a lock is awaited, or "".
func otherSide(places []relatedPlace, location string) string {
	places = slices.DeleteFunc(places, func(p relatedPlace) bool {
		return p.interest != atLock || p.PID != 0 || p.Location == location
	})
	if len(places) != 1 {
		return ""
	}
	return places[0].Location
}

func (v *view) namedFirst(pid int) []*inspect.Process {
	others := slices.DeleteFunc(v.all(), func(p *inspect.Process) bool { return p.PID == pid })
	return slices.Insert(others, 0, v.byPID[pid])
}

func (v *view) interestOf(p *inspect.Process, t stack.Thread) interest {
	switch wait := waitOf(p, t); {
	case v.history.stacks.ByPID[p.PID].Shell, wait == stack.Timed, wait == stack.ForClient:
		return atRoutine
	case awaitsLock(p, t):
		return atLock
	case wait == stack.Running:
		return atWork
	case wait == stack.Blocked:
		return atBlockedWait
	}
	return atOutsideWait
}

// locationOf returns "" for a frame without a line.
func (v *view) locationOf(at stack.Frame) string {
	if at.Line == 0 {
		return ""
	}
	return v.shownPath(at.File) + ":" + strconv.Itoa(at.Line)
}
