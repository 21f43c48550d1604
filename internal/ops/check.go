package ops

import (
	"os"
	"slices"
	"strings"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/capture"
	"github.com/timebox/timebox/internal/console"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/supervisor"
	"github.com/timebox/timebox/internal/units"
)

// checker turns option texts into values, and remembers the first thing that was wrong.
type checker struct {
	err      error
	warnings []supervisor.Warning
}

func (c *checker) reject(format string, args ...any) {
	if c.err == nil {
		c.err = report.Invalid(format, args...)
	}
}

// setting is an option's text, or nil, with the name to blame for it.
type setting struct {
	name string
	text *string
}

// orVariable falls back on an environment variable. An empty one counts as unset.
func (s setting) orVariable(name string) setting {
	if value := os.Getenv(name); s.text == nil && value != "" {
		return setting{name, &value}
	}
	return s
}

func (c *checker) duration(s setting, fallback time.Duration) time.Duration {
	if s.text == nil {
		return fallback
	}
	d, err := units.ParseDuration(*s.text)
	if err != nil {
		c.reject("%s: %v", s.name, err)
	} else if units.LooksLikeMilliseconds(*s.text) && strings.Contains(strings.ToLower(s.name), "timeout") {
		number := strings.TrimSpace(*s.text)
		c.warnings = append(c.warnings, supervisor.Warning{
			Code:    envelope.WarnDurationLooksLikeMS,
			Message: s.name + ": a bare number is seconds, so " + number + " is " + units.Format(d) + "; write " + number + "ms for milliseconds",
		})
	}
	return d
}

// choice returns the first of the values if the option is not given.
func (c *checker) choice(name string, text *string, values ...string) string {
	if text == nil {
		return values[0]
	}
	if !slices.Contains(values, strings.ToLower(*text)) {
		c.reject("%s: %q is not one of %s", name, *text, strings.Join(values, ", "))
	}
	return strings.ToLower(*text)
}

func (c *checker) number(name string, value *int, least, most, fallback int) int {
	if value == nil {
		return fallback
	}
	if *value < least || *value > most {
		c.reject("%s: %d is not between %d and %d", name, *value, least, most)
	}
	return *value
}

// text returns "" for an option that is not given, and rejects one that is given empty.
func (c *checker) text(name string, text *string) string {
	if text == nil {
		return ""
	}
	if *text == "" {
		c.reject("%s: the value is empty", name)
	}
	return *text
}

// pattern returns nil for an option that is not given.
func (c *checker) pattern(name string, text *string) *capture.Matcher {
	if text == nil {
		return nil
	}
	matcher, err := capture.NewMatcher(*text)
	if err != nil {
		c.reject("%s: %v (patterns use RE2 syntax)", name, err)
	}
	return matcher
}

// conflict rejects the first of the named options that is in use, if the condition holds.
func (c *checker) conflict(condition bool, why string, options ...usage) {
	for _, option := range options {
		if condition && option.used {
			c.reject("%s %s", option.name, why)
		}
	}
}

// usage says whether an option is in use.
type usage struct {
	name string
	used bool
}

func (c *checker) warn(r *report.Report) {
	for _, warning := range c.warnings {
		r.Warn(warning.Code, warning.Message, nil)
	}
}

func (c *checker) filter(o FilterOptions) capture.Filter {
	const most = 1<<31 - 1
	c.number("--head", o.Head, 0, most, 0)
	c.number("--tail", o.Tail, 0, most, 0)
	c.conflict(o.Grep == nil, "needs --grep", usage{"--invert-match", o.InvertMatch})
	filter := capture.Filter{Invert: o.InvertMatch, Head: o.Head, Tail: o.Tail}
	if c.pattern("--grep", o.Grep) != nil {
		if filter.Grep = *o.Grep; filter.Grep == "" {
			filter.Grep = "^" // As in grep, an empty pattern matches every line.
		}
	}
	return filter
}

func (c *checker) pulse(o WaitingOptions, stable bool) console.Pulse {
	const fastest = 50 * time.Millisecond
	s := setting{"--heartbeat-interval", o.HeartbeatInterval}.orVariable("TIMEBOX_HEARTBEAT_INTERVAL")
	interval := c.duration(s, 0)
	if interval > 0 && interval < fastest {
		c.reject("%s: %s is less than 50ms; 0 turns heartbeats off", s.name, units.Format(interval))
	}
	return console.Pulse{Off: o.Quiet || stable || s.text != nil && interval == 0, Interval: interval, AfterSilence: o.Live}
}

// Delivery returns where and how the envelope goes. What it returns is usable even with an error.
func (o EnvelopeOptions) Delivery() (console.Delivery, error) {
	var c checker
	d := console.Delivery{Format: report.Format{Stable: o.Stable}, File: c.text("--envelope-file", o.EnvelopeFile)}
	if d.File != "" {
		if err := console.CheckFile(d.File); err != nil {
			c.reject("--envelope-file: cannot write %q: %v", d.File, err)
			d.File = ""
		}
	}
	if s := (setting{"--max-output", o.MaxOutput}).orVariable("TIMEBOX_MAX_OUTPUT"); s.text != nil {
		switch size, err := units.ParseSize(*s.text); {
		case err != nil:
			c.reject("%s: %v", s.name, err)
		case size < report.SmallestBound || size > report.LargestBound:
			c.reject("%s: %s is not between 1k and 64M", s.name, *s.text)
		default:
			d.MaxOutput = int(size)
		}
	}
	return d, c.err
}
