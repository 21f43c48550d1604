// Package units reads and writes durations and sizes.
package units

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Longest is what larger durations are reduced to. It leaves room to add a grace without overflow.
const Longest = 100 * 365 * 24 * time.Hour

// ParseDuration reads "30", "1.5", "500ms", "1m30s" or "30 sec". A bare number is seconds.
// Only a text that says zero gives zero.
func ParseDuration(text string) (time.Duration, error) {
	rest := strings.ToLower(strings.TrimSpace(text))
	switch {
	case rest == "":
		return 0, errors.New("the duration is empty; write 0 for no limit")
	case rest[0] == '-':
		return 0, fmt.Errorf("duration %q is negative", text)
	case strings.Contains(rest, ","):
		return 0, fmt.Errorf("duration %q has a comma; write decimals with a point, as in 1.5", text)
	}
	rest = strings.TrimPrefix(rest, "+")
	total, positive := 0.0, false
	for first := true; first || rest != ""; first = false {
		number, unitName, after := nextTerm(rest)
		value, err := strconv.ParseFloat(number, 64)
		if err != nil && !errors.Is(err, strconv.ErrRange) {
			return 0, fmt.Errorf("duration %q is not a number with a unit, such as 30s, 1.5m or 1m30s", text)
		}
		if unitName == "" && (!first || after != "") {
			return 0, fmt.Errorf("duration %q has a part without a unit", text)
		}
		unit := durationUnit(unitName)
		if unit == 0 {
			return 0, fmt.Errorf("duration %q has the unknown unit %q; use ms, s, m, h or d", text, unitName)
		}
		total += value * float64(unit)
		positive = positive || strings.ContainsAny(number, "123456789")
		rest = after
	}
	if !positive {
		return 0, nil
	}
	return max(1, time.Duration(math.Round(min(total, float64(Longest))))), nil
}

// nextTerm splits a number and its unit off the front of s.
func nextTerm(s string) (number, unit, rest string) {
	rest = strings.TrimLeft(s, "0123456789.")
	number = s[:len(s)-len(rest)]
	s = strings.TrimLeft(rest, " ")
	end := strings.IndexAny(s, "0123456789. ")
	if end < 0 {
		end = len(s)
	}
	return number, s[:end], strings.TrimLeft(s[end:], " ")
}

func durationUnit(name string) time.Duration {
	switch name {
	case "ms", "msec", "msecs", "millis", "millisecond", "milliseconds":
		return time.Millisecond
	case "", "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return 24 * time.Hour
	}
	return 0
}

// MeantAsDuration reports whether an operand is a duration, well-formed or not, rather than a command.
func MeantAsDuration(operand string) bool {
	if _, err := ParseDuration(operand); err == nil || strings.TrimSpace(operand) == "" {
		return true
	}
	_, err := ParseDuration(strings.NewReplacer(",", "", ".", "").Replace(strings.TrimPrefix(operand, "-")))
	return err == nil || strings.EqualFold(operand, "nan")
}

// LooksLikeMilliseconds reports whether text is a bare number too large to be meant as seconds.
func LooksLikeMilliseconds(text string) bool {
	value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return err == nil && value >= 10000
}

// Milliseconds rounds up, so that a tiny limit never reads as "no limit".
func Milliseconds(d time.Duration) int64 {
	return (d + time.Millisecond - 1).Milliseconds()
}

// Format writes a duration the way a person would: "500ms", "1.5s", "2m", "1h30m".
func Format(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// Rough writes a measured duration with no more precision than matters.
func Rough(d time.Duration) string {
	if d < 10*time.Second {
		return Format(d.Round(100 * time.Millisecond))
	}
	return Format(d.Round(time.Second))
}
