//go:build unix

package gnu

import (
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// quote writes a word as GNU's messages do: in the locale's quotation marks, with C escapes.
func quote(word string) string {
	open, closing, wide := "'", "'", utf8Locale()
	if wide {
		open, closing = "‘", "’"
	}
	out := open
	for len(word) > 0 {
		r, size := utf8.DecodeRuneInString(word)
		switch control := strings.IndexRune("\a\b\f\n\r\t\v\\", r); {
		case control >= 0:
			out += `\` + `abfnrtv\`[control:control+1]
		case word[:size] == closing:
			out += `\` + closing
		case r >= ' ' && r <= '~', wide && size > 1 && !unicode.IsControl(r):
			out += word[:size]
		default:
			for _, b := range []byte(word[:size]) {
				out += `\` + strconv.FormatInt(0o1000+int64(b), 8)[1:]
			}
		}
		word = word[size:]
	}
	return out + closing
}

// utf8Locale goes by the locale's name, where C would ask whether it is installed.
func utf8Locale() bool {
	for _, variable := range []string{"LC_ALL", "LC_CTYPE", "LANG"} {
		if value := strings.ToLower(os.Getenv(variable)); value != "" {
			return strings.Contains(value, "utf-8") || strings.Contains(value, "utf8")
		}
	}
	return false
}
