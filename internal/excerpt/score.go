package excerpt

import (
	"bytes"
	"strings"
	"unicode"
)

// A verdict is what a line's own words say.
type verdict struct {
	// weight is how strongly it speaks of a failure, from 0 to about 2.
	weight float32
	// cue is the text of its strongest cue, or "" for a warning.
	cue string
	// warns means that it has a word of warning, whatever its strongest cue.
	warns bool
	// closes means that it reports a program's end, so that the reason is in the lines before it.
	closes bool
	// clears means that it reports a good end, so that the lines before it did no harm.
	clears bool
}

// judge takes a line and its body, which is the same or an end of it.
func (x *cueIndex) judge(line, body []byte) verdict {
	var v verdict
	var best, total float32
	onlyWarns := false
	margin := len(line) - len(body)
	for at, c := range x.matches(line) {
		var weight float32
		if at < margin {
			weight = weigh(c, line, at)
		} else {
			weight = weigh(c, body, at-margin)
		}
		if weight > best {
			best, v.cue = weight, c.text
		}
		total += weight
		if c.weight == faint && weight > 0 {
			v.warns, onlyWarns = true, onlyWarns || best == weight
		}
		if c.form == status {
			v.closes = v.closes || weight > 0
			v.clears = v.clears || exitStatus(line[at+len(c.text):]) == "0"
		}
	}
	v.weight = best + min(total-best, 1)/5
	switch {
	case v.clears && !v.closes:
		return verdict{clears: true}
	case v.weight == 0 || reportsSuccess(body) || quotesSource(body):
		return verdict{}
	case onlyWarns && !v.closes:
		v.weight, v.cue = min(v.weight, warning), ""
	}
	return v
}

// exitStatus returns the number that text starts with, or "". A status of HTTP is not one.
func exitStatus(text []byte) string {
	text = bytes.TrimLeft(text, " :(='\"[-")
	number := string(text[:len(text)-len(bytes.TrimLeft(text, "0123456789x"))])
	if number == "" || !isDigit(number[0]) || len(number) == 3 && number >= "200" && number != "255" {
		return ""
	}
	return number
}

const (
	// warning is the most that a line scores if it calls itself one.
	warning = 0.25
	// A word counts for more as a label ("error:", "[error]", "ERROR"), and for less inside a sentence.
	asLabel    = 1.7
	inSentence = 0.7
)

// weigh returns the weight of a cue, given what stands around it.
func weigh(c cue, line []byte, at int) float32 {
	before := line[:at]
	switch c.form {
	case symbol:
		return c.weight
	case opener:
		if len(bytes.Trim(before, " \t_")) > 0 {
			return 0
		}
		return c.weight
	case status:
		number := exitStatus(line[at+len(c.text):])
		if number == "" || number == "0" {
			return 0
		}
		return c.weight
	case extension:
		after := line[at+len(c.text):]
		if bytes.ContainsAny(before, " \t") || len(after) == 0 || !isDigit(after[0]) {
			return 0
		}
		return c.weight
	case position:
		return weighPosition(line[:at+gramSize-len(": ")])
	}
	return weighWord(c, line, at)
}

func weighWord(c cue, line []byte, at int) float32 {
	before, end := line[:at], at+len(c.text)
	for end < len(line) && isLetter(line[end-1]) && isLetter(line[end]) && isUpper(line[end]) == isUpper(line[end-1]) {
		end++
	}
	text, after := line[at:end], line[end:]
	labels := isLabel(before, after)
	switch {
	case isLetter(text[len(text)-1]) && continuesName(after), countsNone(before, after):
		return 0
	case endsInName(before) && (c.form != suffix || !isUpper(text[0])):
		return 0
	case endsInName(before) && !labels && c.weight < strong:
		return weak
	case c.weight == faint:
		return faint
	case labels, isUpper(text[1]) && isUpper(text[2]):
		return c.weight * asLabel
	case len(bytes.TrimSpace(before)) > 0 && !isUpper(text[0]):
		return c.weight * inSentence
	}
	return c.weight
}

// isLabel recognises "error:", "[error]", "error CS0103" and a column of its own.
func isLabel(before, after []byte) bool {
	if len(after) > 0 && strings.IndexByte(":]![", after[0]) >= 0 {
		return !bytes.HasPrefix(after, []byte("::"))
	}
	code, _ := bytes.CutPrefix(after, []byte(" "))
	number := bytes.TrimLeftFunc(code, unicode.IsUpper)
	return len(number) < len(code) && len(number) > 0 && isDigit(number[0]) ||
		bytes.HasSuffix(before, []byte(" ")) && bytes.HasPrefix(after, []byte("  "))
}

// endsInName and continuesName tell a word from a part of a name, a path or an option.
func endsInName(before []byte) bool {
	if len(before) == 0 {
		return false
	}
	last := before[len(before)-1]
	return isLetter(last) || strings.IndexByte("_-/\\=$", last) >= 0 && !bytes.HasSuffix(before, []byte("level=")) ||
		last == '.' && len(before) > 1 && isLetter(before[len(before)-2])
}

func continuesName(after []byte) bool {
	if len(after) == 0 {
		return false
	}
	return isLetter(after[0]) || strings.IndexByte("_/\\@=", after[0]) >= 0 ||
		len(after) > 1 && (after[0] == '.' || after[0] == '-') && isLetter(after[1])
}

// countsNone recognises "0 errors", "no failures" and "Failed: 0".
func countsNone(before, after []byte) bool {
	previous := bytes.TrimSuffix(before, []byte(" "))
	previous = previous[bytes.LastIndexAny(previous, " ([")+1:]
	if string(previous) == "0" || bytes.EqualFold(previous, []byte("no")) || string(previous) == "without" {
		return true
	}
	count, isCount := bytes.CutPrefix(bytes.TrimLeft(after, ": "), []byte("0"))
	return isCount && (len(count) == 0 || count[0] == ',' || count[0] <= ' ')
}

// weighPosition takes text that may end in "file.c:12" or "file.c:12:5". Loggers give a line; a column
// comes from a compiler or a linter.
func weighPosition(text []byte) float32 {
	numbers := 0
	for {
		rest := bytes.TrimRight(text, "0123456789")
		if len(rest) == len(text) || !bytes.HasSuffix(rest, []byte(":")) {
			break
		}
		text, numbers = rest[:len(rest)-1], numbers+1
	}
	switch {
	case numbers == 0 || !hasExtension(text):
		return 0
	case numbers == 1:
		return weak
	}
	return fair
}

func hasExtension(path []byte) bool {
	extension := path[bytes.LastIndexAny(path, ". /")+1:]
	dot := len(path) - len(extension) - 1
	return dot > 0 && path[dot] == '.' && len(extension) > 0 && len(extension) <= 6 && isLetter(extension[0])
}

// quotesSource recognises a numbered line of source, as in "> 12 | fail()".
func quotesSource(line []byte) bool {
	number := bytes.TrimLeft(line, " >")
	rest := bytes.TrimLeft(number, "0123456789")
	return len(rest) < len(number) && bytes.HasPrefix(bytes.TrimLeft(rest, " "), []byte("|"))
}

// reportsSuccess recognises the lines of passing tests, whose names often speak of failure.
func reportsSuccess(line []byte) bool {
	line = bytes.TrimSpace(line)
	// The marks of go test and GoogleTest. A single "-" is that of a diff.
	marked := false
	for _, mark := range [...]string{"--- ", "=== ", "["} {
		if rest, found := bytes.CutPrefix(line, []byte(mark)); found {
			line, marked = bytes.TrimLeft(rest, " "), true
		}
	}
	for _, start := range [...]string{
		"✓", "✔", "√", "✅", "ok ", "ok\t", "OK ", "PASS ", "PASS:", "PASS]", "PASSED", "Passed ", "SKIP",
	} {
		if bytes.HasPrefix(line, []byte(start)) {
			return true
		}
	}
	for _, end := range [...]string{" ok", " OK", " OK]"} {
		if before, found := bytes.CutSuffix(line, []byte(end)); found && leadsToOutcome(before) {
			return true
		}
	}
	for _, part := range [...]string{" PASSED", " SKIPPED", " XFAIL", " Passed "} {
		before, _, found := bytes.Cut(line, []byte(part))
		// Gradle puts " > " between a class and its test.
		if found && (leadsToOutcome(before) || bytes.Contains(before, []byte(" > "))) {
			return true
		}
	}
	return marked && bytes.HasPrefix(line, []byte("RUN ")) || bytes.Contains(line, []byte("' passed ("))
}

// leadsToOutcome tells the name of a test from a message, which may end in "got 200 OK" or "want PASSED". A name is
// one word, has pytest's "::", or is followed by dots, a bracket or a column's spaces.
func leadsToOutcome(before []byte) bool {
	first, _, several := bytes.Cut(before, []byte(" "))
	switch {
	case bytes.HasSuffix(first, []byte(":")) && !bytes.Contains(first, []byte("::")):
		return bytes.HasSuffix(before, []byte(".."))
	case string(first) == "E" || string(first) == "-" || string(first) == "+":
		return false
	}
	return !several || bytes.Contains(first, []byte("::")) || bytes.HasSuffix(before, []byte("..")) ||
		strings.IndexByte("[] ", before[len(before)-1]) >= 0
}
