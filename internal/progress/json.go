package progress

import (
	"bytes"
	"encoding/json"
	"iter"

	"github.com/tidwall/gjson"
)

// linesBackward yields the lines of text, last first, without their newlines.
func linesBackward(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for len(text) > 0 {
			text = bytes.TrimSuffix(text, []byte{'\n'})
			start := bytes.LastIndexByte(text, '\n') + 1
			if !yield(text[start:]) {
				return
			}
			text = text[:start]
		}
	}
}

// bracedLine returns a line without its margins if it has the outline of a JSON object.
func bracedLine(line []byte) ([]byte, bool) {
	line = bytes.TrimSpace(line)
	return line, len(line) >= 2 && line[0] == '{' && line[len(line)-1] == '}'
}

// objectsBackward yields the JSON object lines that contain key, last first, each with the number
// of bytes that follow it. Only the latest counts, so a flood is rarely parsed.
func objectsBackward(lines []byte, key string) iter.Seq2[[]byte, int] {
	return func(yield func([]byte, int) bool) {
		needle := []byte(key)
		if !bytes.Contains(lines, needle) {
			return
		}
		after := 0
		for line := range linesBackward(lines) {
			// Unlike gjson's, this validator does not recurse, so deep nesting costs no stack.
			object, ok := bracedLine(line)
			if ok && bytes.Contains(object, needle) && json.Valid(object) && !yield(object, after) {
				return
			}
			after += len(line) + 1
		}
	}
}

func (t *Tracker) scanJSON(lines []byte, stdout bool) {
	// The keys are searched for from their rarest byte, which is where the search is fastest.
	for object := range objectsBackward(lines, `_token"`) {
		if token := gjson.GetBytes(object, "resume_token"); token.Type == gjson.String && token.Str != "" {
			t.resumeToken = token.Str
			break
		}
	}
	if !stdout {
		return
	}
	for object, after := range objectsBackward(lines, "{") {
		t.lastJSON = append(t.lastJSON[:0], object...)
		t.jsonMeter, t.jsonMeterAt = meterInJSON(object), t.seen-int64(after)
		break
	}
}
