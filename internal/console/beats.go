package console

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/timebox/timebox/heartbeat"
	"github.com/timebox/timebox/internal/sys/ipc"
	"github.com/timebox/timebox/internal/text"
)

// Schedule says when heartbeats come.
type Schedule struct {
	Off bool
	// Interval is the fixed rate, or 0 to back off.
	Interval time.Duration
	// AfterSilence counts from the latest output rather than the start, as suits output that is on show.
	AfterSilence bool
}

// Source is what heartbeats are about.
type Source interface {
	// Beat returns the present state, gap after the previous beat.
	Beat(gap time.Duration) heartbeat.Beat
	SilentSince() time.Time
	// Terminal says whether a status line may be drawn, or else what the command may be asking.
	Terminal() (free bool, prompt string)
}

// Run passes emit each beat that falls due, until stop is closed.
func (s Schedule) Run(stop <-chan struct{}, began time.Time, source Source, emit func(heartbeat.Beat)) {
	origin := func() time.Time {
		if s.AfterSilence && source.SilentSince().After(began) {
			return source.SilentSince()
		}
		return began
	}
	for !s.Off {
		from, gap := origin(), s.Interval
		select {
		case <-stop:
			return
		case <-time.After(time.Until(from.Add(heartbeat.Next(s.Interval, time.Since(from))))):
		}
		if gap == 0 {
			gap = heartbeat.Next(0, 0)
		}
		if !origin().Equal(from) {
			continue
		}
		beat := source.Beat(gap)
		select {
		case <-stop: // It may have come meanwhile, and the beat would then be about its effect.
			return
		default:
			emit(beat)
		}
	}
}

// Show prints heartbeats until stop is closed: as lines or, on a terminal, as one status line.
func (c *Console) Show(s Schedule, stop <-chan struct{}, began time.Time, source Source) {
	if s.Off {
		return
	}
	if s.AfterSilence || os.Getenv("TERM") == "dumb" || !ipc.Stderr.IsTerminal() {
		s.Run(stop, began, source, func(beat heartbeat.Beat) { c.Line(beat.String()) })
		return
	}
	if s.Interval == 0 {
		s.Interval = 500 * time.Millisecond
	}
	asked := ""
	s.Run(stop, began, source, func(beat heartbeat.Beat) {
		free, prompt := source.Terminal()
		if free {
			asked = ""
			c.offer(entry{
				status, []byte("\r" + statusLine(beat, ipc.Stderr.Width(), os.Getenv("NO_COLOR") == "") + "\x1b[K"),
			})
			return
		}
		// The command's output is captured, so this is the only way for a person to see its question.
		if prompt != asked && prompt != "" {
			c.Live([]byte(text.OneLine(prompt) + " "))
			asked = prompt
		} else {
			c.offer(entry{kind: keepStatus})
		}
	})
}

// statusLine stays narrower than the terminal, since a wrapped line cannot be redrawn.
// It ends with a space, which sets it off from a prompt that the command may add.
func statusLine(beat heartbeat.Beat, width int, colour bool) string {
	if width <= 0 {
		width = 80
	}
	clock, rest, _ := strings.Cut(beat.String(), "] ")
	clock, bar := clock+"] ", ""
	if beat.Progress != nil && beat.Progress.Percent != nil && width >= 50 {
		const cells = 20
		percent := int(*beat.Progress.Percent)
		bar = fmt.Sprintf("[%-*s] %d%% ", cells, strings.Repeat("#", percent*cells/100), percent)
	}
	// No character takes more columns than bytes. What the command waits on matters more than its line.
	budget := width - 2 - len(clock) - len(bar)
	if at := strings.LastIndex(rest, " | "); at >= 0 && len(rest) > budget {
		rest = strings.TrimPrefix(text.Clip(rest[:at], budget-len(rest[at:]))+rest[at:], " | ")
	}
	rest = text.Clip(rest, budget)
	if colour {
		return "\x1b[2m" + clock + "\x1b[0;32m" + bar + "\x1b[0m" + rest + " "
	}
	return clock + bar + rest + " "
}
