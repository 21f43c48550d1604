// Package text shapes strings for messages.
package text

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// IsControl reports whether r steers a terminal rather than shows: a control character, a line or
// paragraph separator, or one that overrides the direction of the text after it.
func IsControl(r rune) bool {
	return unicode.IsControl(r) || r >= '\u2028' && r <= '\u202e' || r >= '\u2066' && r <= '\u2069'
}

// OneLine makes s safe to show within a line on a terminal: valid UTF-8, no control characters.
func OneLine(s string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if IsControl(r) {
			return ' '
		}
		return r
	}, s))
}

// Process names a process by its base name and, if known, its pid.
func Process(program string, pid int) string {
	if pid == 0 {
		return program
	}
	return program + " (pid " + strconv.Itoa(pid) + ")"
}

// Count writes n with the right form of a noun.
func Count[N int | int64](n N, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return strconv.FormatInt(int64(n), 10) + " " + many
}

// List joins the first limit items with commas and counts the rest.
func List(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return strings.Join(items[:limit], ", ") + " and " + strconv.Itoa(len(items)-limit) + " more"
}

// ShellJoin writes words so that a POSIX shell reads them back as the same words.
func ShellJoin(words []string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-+=.,:/@%", r)
	}
	quoted := make([]string, len(words))
	for i, word := range words {
		if word == "" || strings.ContainsFunc(word, special) || i == 0 && strings.Contains(word, "=") {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		quoted[i] = word
	}
	return strings.Join(quoted, " ")
}

// ContainsAny reports whether s contains one of the parts.
func ContainsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}
