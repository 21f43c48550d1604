package ops

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/capture"
	"github.com/timebox/timebox/internal/console"
	"github.com/timebox/timebox/internal/option"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/units"
)

// checker turns option texts into values, and remembers the first thing that was wrong.
type checker struct {
	caller   option.Dialect
	err      error
	warnings []envelope.Warning
}

func (c *Call) checker() checker { return checker{caller: c.Delivery.Caller} }

// reject takes a format that names options as the command line does.
func (c *checker) reject(format string, args ...any) {
	if c.err == nil {
		c.err = report.Invalid(c.caller.Say(format), args...)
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
		c.reject(s.name+": %v", err)
	} else if units.LooksLikeMilliseconds(*s.text) && strings.Contains(strings.ToLower(s.name), "timeout") {
		number := strings.TrimSpace(*s.text)
		c.warnings = append(c.warnings, envelope.Warning{
			Code: envelope.WarnDurationLooksLikeMS,
			Message: c.caller.Say(s.name) + ": a bare number is seconds, so " + number +
				" is " + units.Format(d) + "; write " + number + "ms for milliseconds",
		})
	}
	return d
}

// choice returns one of the values that the option's definition lists, or "" if it is not given.
func (c *checker) choice(flag string, text *string) string { return c.oneOf(flag, setting{flag, text}) }

// oneOf is choice for a setting that may come from elsewhere than the flag.
func (c *checker) oneOf(flag string, s setting) string {
	if s.text == nil {
		return ""
	}
	definition, _ := option.Find(flag)
	if !slices.Contains(definition.Values, strings.ToLower(*s.text)) {
		c.reject(s.name+": %q is not one of %s", *s.text, strings.Join(definition.Values, ", "))
	}
	return strings.ToLower(*s.text)
}

func (c *checker) number(name string, value *int, least, most, fallback int) int {
	if value == nil {
		return fallback
	}
	if *value < least || *value > most {
		c.reject(name+": %d is not between %d and %d", *value, least, most)
	}
	return *value
}

// text returns "" for an option that is not given, and rejects one that is given empty.
func (c *checker) text(name string, text *string) string {
	if text == nil {
		return ""
	}
	if *text == "" {
		c.reject(name + ": the value is empty")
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
		c.reject(name+": %v (patterns use RE2 syntax)", err)
	}
	return matcher
}

// conflict rejects the first of the named options that is in use, if the condition holds.
func (c *checker) conflict(condition bool, why string, options ...usage) {
	for _, u := range options {
		if condition && u.used {
			c.reject(u.name + " " + why)
		}
	}
}

// usage says whether an option is in use.
type usage struct {
	name string
	used bool
}

func (c *checker) warn(r *report.Report) {
	r.Envelope.Warnings = append(r.Envelope.Warnings, c.warnings...)
}

func (c *checker) filter(o option.Filter) capture.Filter {
	const most = 1<<31 - 1
	c.number("--head", o.Head, 0, most, 0)
	c.number("--tail", o.Tail, 0, most, 0)
	c.conflict(o.Grep == nil, "needs --grep",
		usage{"--invert-match", o.InvertMatch}, usage{"--context", o.Context != nil})
	filter := capture.Filter{
		Invert: o.InvertMatch, Context: c.number("--context", o.Context, 0, most, 0), Head: o.Head, Tail: o.Tail,
	}
	c.pattern("--grep", o.Grep)
	if o.Grep != nil {
		filter.Grep = cmp.Or(*o.Grep, "^") // As in grep, an empty pattern matches every line.
	}
	return filter
}

func (c *checker) beats(o option.Waiting, stable bool) console.Schedule {
	const fastest = 50 * time.Millisecond
	s := setting{"--heartbeat-interval", o.HeartbeatInterval}.orVariable("TIMEBOX_HEARTBEAT_INTERVAL")
	interval := c.duration(s, 0)
	if interval > 0 && interval < fastest {
		c.reject(s.name+": %s is less than 50ms; 0 turns heartbeats off", units.Format(interval))
	}
	if s.text == nil && c.caller == option.MCP {
		interval = 10 * time.Second // Clients give up on a call that is silent for long.
	}
	return console.Schedule{
		Off: o.Quiet || stable || s.text != nil && interval == 0, Interval: interval, AfterSilence: o.Live,
	}
}

// memory returns 0 for no limit.
func (c *checker) memory(text *string) int64 {
	if text == nil {
		return 0
	}
	size, err := units.ParseSize(*text)
	if err != nil {
		c.reject("--max-memory: %q is not a size such as 500M or 1.5G", *text)
	} else if size > 0 && size < 1<<20 {
		c.reject("--max-memory: %s is less than 1M; a bare number is bytes, so write 500M or 2G", *text)
	}
	return size
}

// lines reads "A-B", "A-" or "A". last is 0 for an open end.
func (c *checker) lines(text string) (first, last int64) {
	from, to, isRange := strings.Cut(strings.TrimSpace(text), "-")
	first, err := strconv.ParseInt(from, 10, 62)
	switch {
	case !isRange:
		last = first
	case to != "" && err == nil:
		last, err = strconv.ParseInt(to, 10, 62)
	}
	if err != nil || first < 1 || to != "" && last < first {
		c.reject("--lines: %q is not a range such as 41-60, counted from 1", text)
	}
	return first, last
}
