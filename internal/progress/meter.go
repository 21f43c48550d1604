package progress

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/timebox/timebox/envelope"
)

func meterInJSON(object []byte) *envelope.Progress {
	number := func(keys ...string) *float64 {
		for _, key := range keys {
			value := gjson.GetBytes(object, key)
			if value.Type == gjson.Number && value.Num >= 0 && !math.IsInf(value.Num, 0) {
				return &value.Num
			}
		}
		return nil
	}
	return meter(number("processed", "done", "completed"), number("total"), number("percent"))
}

// meter works out the percentage if it is missing, and returns nil if nothing is known.
func meter(done, total, percent *float64) *envelope.Progress {
	if percent != nil && *percent > 100 {
		percent = nil
	}
	if percent == nil && done != nil && total != nil && *total > 0 && *done <= *total {
		percent = new(math.Floor(*done / *total * 1000 + 1e-9) / 10)
	}
	if done == nil && total == nil && percent == nil {
		return nil
	}
	return &envelope.Progress{Done: done, Total: total, Percent: percent}
}

// meterInLine reads the last "42/100" and the last "67%" that stand as words of their own.
// Dates, paths and URLs fail that test, since they have more parts.
func meterInLine(line []byte) *envelope.Progress {
	if len(line) > recentSize || !bytes.ContainsAny(line, "/%") ||
		bytes.HasPrefix(bytes.TrimSpace(line), []byte(`{"`)) {
		return nil
	}
	// "Phase 2/3" numbers a step that is under way; it does not say that two are done.
	if _, name, ok := phaseLine(line); ok {
		line = name
	}
	// The name of a test may have numbers too, as in "✓ closes (1/2)".
	if name, _ := runnerLine(bytes.TrimSpace(line)); len(name) > 0 {
		return nil
	}
	words := strings.FieldsFunc(string(line), func(r rune) bool { return strings.ContainsRune(" \t()[]|", r) })
	var done, total, percent *float64
	for i, word := range words {
		word = strings.TrimRight(word, ".,:;")
		if digits, ok := strings.CutSuffix(word, "%"); ok {
			if value, ok := decimal(digits); ok && value <= 100 {
				percent = &value
			}
		} else if left, right, ok := fraction(word); ok && !isDate(words[:i], words[i+1:], left, right) {
			done, total = &left, &right
		}
	}
	return meter(done, total, percent)
}

func fraction(word string) (done, total float64, ok bool) {
	left, right, _ := strings.Cut(word, "/")
	done, leftOK := decimal(left)
	total, rightOK := decimal(right)
	// Counters may pad the left number with zeros, but only dates pad the right one.
	return done, total, leftOK && rightOK && done <= total && right[0] != '0' && !strings.Contains(word, ".")
}

// isDate recognises "12/2026", "12/25 10:30" and "on 12/25".
func isDate(before, after []string, month, day float64) bool {
	if month < 1 || month > 12 || day > 31 {
		return month >= 1 && month <= 12 && day > 2020 && day < 2040
	}
	if len(after) > 0 {
		if hour, _, found := strings.Cut(after[0], ":"); found && !strings.Contains(after[0], "<") {
			_, isTime := decimal(hour)
			return isTime
		}
	}
	if len(before) == 0 {
		return false
	}
	switch strings.ToLower(strings.TrimSuffix(before[len(before)-1], ":")) {
	case "on", "date", "due", "since", "until", "expires":
		return true
	}
	return false
}

func decimal(digits string) (float64, bool) {
	value, err := strconv.ParseFloat(digits, 64)
	return value, err == nil && strings.Trim(digits, "0123456789.") == ""
}
