package text

import (
	"strings"
	"unicode/utf8"
)

// A CI system hides a secret only where all of it is shown, so a command's text is cut between words.

// maxWord is how far white space is looked for. A longer run without any is data, such as compact JSON
// or Chinese, and may also be cut at a mark or at a character beyond ASCII, which no token has.
const maxWord = 256

func isSpace(b byte) bool { return b <= ' ' }

func isMark(b byte) bool { return b >= utf8.RuneSelf || strings.IndexByte(`"',[]{}`, b) >= 0 }

// EndOfWords returns the length of s without the word that a cut at its end may have broken. s must
// end with a whole character.
func EndOfWords[T string | []byte](s T) int {
	for end := len(s); end > max(0, len(s)-maxWord); end-- {
		if isSpace(s[end-1]) {
			return end
		}
	}
	end := len(s)
	for end > 0 && !isSpace(s[end-1]) && !isMark(s[end-1]) {
		end--
	}
	return end
}

// StartOfWords returns where s starts without the word that a cut at its start may have broken.
func StartOfWords[T string | []byte](s T) int {
	for start := range min(len(s), maxWord) {
		if isSpace(s[start]) {
			return start + 1
		}
	}
	start := 0
	for start < len(s) && (!isSpace(s[start]) && !isMark(s[start]) || !utf8.RuneStart(s[start])) {
		start++
	}
	return start
}

const ellipsis = "..."

// Clip shortens s to at most limit bytes, between words, and marks the cut.
func Clip(s string, limit int) string {
	if len(s) <= limit || limit < len(ellipsis) {
		return ClipName(s, limit)
	}
	end := len(ClipName(s, limit)) - len(ellipsis)
	if !isSpace(s[end]) {
		end = EndOfWords(s[:end])
	}
	return s[:end] + ellipsis
}

// ClipName is Clip for the name of a file, a program or a function, which is cut at any character.
func ClipName(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	if limit < len(ellipsis) {
		return ""
	}
	end := limit - len(ellipsis)
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end] + ellipsis
}

// LastWords returns at most the last limit bytes of s, starting between words.
func LastWords(s []byte, limit int) []byte {
	if len(s) <= limit {
		return s
	}
	s = s[len(s)-limit-1:] // The byte before them tells whether they start a word.
	return s[max(1, StartOfWords(s)):]
}
