package ops

import (
	"os"

	"github.com/timebox/timebox/internal/console"
	"github.com/timebox/timebox/internal/option"
	"github.com/timebox/timebox/internal/render"
	"github.com/timebox/timebox/internal/units"
)

// Prepare sets where and how the call's envelope goes. That is usable even after an error.
func (c *Call) Prepare(o option.Envelope) error {
	check, d := c.checker(), &c.Delivery
	d.Stable, d.File = o.Stable, check.text("--envelope-file", o.EnvelopeFile)
	if d.File != "" {
		if err := console.CheckFile(d.File); err != nil {
			check.reject("--envelope-file: cannot write %q: %v", d.File, err)
			d.File = ""
		}
	}
	if c.Console != nil {
		d.Text = check.oneOf("--format", setting{"--format", o.Format}.orVariable("TIMEBOX_FORMAT")) == "text"
	}
	d.MaxOutput = check.bound(setting{"--max-output", o.MaxOutput}.orVariable("TIMEBOX_MAX_OUTPUT"))
	return check.err
}

// showLive has a failure's verdict follow the live output of a command that runs in dir.
func (c *Call) showLive(dir string) {
	c.Delivery.Live, c.Delivery.Annotate, c.Delivery.Dir = true, os.Getenv("GITHUB_ACTIONS") == "true", dir
	c.Console.Prepare(c.Delivery)
}

// bound is 0 if it is wrong or not given.
func (c *checker) bound(s setting) int {
	if s.text == nil {
		return 0
	}
	size, err := units.ParseSize(*s.text)
	switch {
	case err != nil:
		c.reject(s.name+": %v", err)
	case size < render.SmallestBound || size > render.LargestBound:
		c.reject(s.name+": %s is not between 1k and 64M", *s.text)
	default:
		return int(size)
	}
	return 0
}
