package render

import (
	"bytes"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// maxDepth keeps a value within what common JSON readers accept; jq's limit is 256, with the
// envelope's own levels, and it counts an object as two.
const maxDepth = 250

// makeJSONReadable sees to it that no value from the output makes a reader refuse the whole envelope.
func (f *fitter) makeJSONReadable() {
	for _, field := range f.JSONFields() {
		if depth(*field.Value) > maxDepth {
			f.DropJSON(field, "it is nested too deeply")
		}
		readable := withoutHalfCharacters(*field.Value)
		if !utf8.Valid(readable) {
			readable = bytes.ToValidUTF8(readable, []byte("\uFFFD"))
		}
		f.replacedInJSON = f.replacedInJSON || !bytes.Equal(readable, *field.Value)
		*field.Value = readable
	}
}

func depth(value []byte) (deepest int) {
	level, inString := 0, false
	for i := 0; i < len(value); i++ {
		switch b := value[i]; {
		case b == '\\':
			i++
		case b == '"':
			inString = !inString
		case inString:
		case b == '[':
			level++
		case b == '{':
			level += 2
		case b == ']':
			level--
		case b == '}':
			level -= 2
		}
		deepest = max(deepest, level)
	}
	return deepest
}

// withoutHalfCharacters replaces each escaped surrogate that lacks its partner, as a cut emoji does,
// with U+FFFD. It changes a copy.
func withoutHalfCharacters(value []byte) []byte {
	const escapeSize = len(`\ud83d`)
	mended, copied := value, false
	for at := 0; at < len(value); {
		next := bytes.IndexByte(value[at:], '\\')
		if next < 0 {
			break
		}
		at += next
		first := escapedUnit(value[at:])
		switch {
		case !utf16.IsSurrogate(first):
			at += len(`\n`)
		case utf16.DecodeRune(first, escapedUnit(value[at+escapeSize:])) != '\uFFFD':
			at += 2 * escapeSize
		default:
			if !copied {
				mended, copied = bytes.Clone(value), true
			}
			at += copy(mended[at:], `\ufffd`)
		}
	}
	return mended
}

// escapedUnit reads a \u escape at the start of text, or returns 0.
func escapedUnit(text []byte) rune {
	if len(text) < len(`\ud83d`) || text[0] != '\\' || text[1] != 'u' {
		return 0
	}
	unit, _ := strconv.ParseUint(string(text[2:6]), 16, 16)
	return rune(unit)
}
