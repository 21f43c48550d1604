package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/text"
)

// textRenderer is for those who read rather than parse. The command's streams go to ours, and timebox
// speaks only on stderr, and only if there is something to say.
type textRenderer struct{ live bool }

func (t textRenderer) render(e envelope.Envelope) Page {
	page := Page{IsText: true, Verdict: verdict(e, t.live)}
	data := e.Data
	if data == nil {
		return page
	}
	var result bytes.Buffer
	describe(&result, data)
	if data.JSON != nil {
		_ = json.Compact(&result, data.JSON) // It was validated where it was taken from the output.
		result.WriteByte('\n')
	}
	for _, output := range []*string{data.Stdout, data.Output} {
		if output != nil {
			result.WriteString(*output)
		}
	}
	page.Result = harmless(result.Bytes())
	if data.Stderr != nil {
		page.Stderr = harmless([]byte(*data.Stderr))
	}
	return page
}

func (textRenderer) cost(r rune) int {
	if steers(r) {
		return len(`\u0000`)
	}
	return utf8.RuneLen(r)
}

func steers(r rune) bool { return r != '\n' && r != '\t' && text.IsControl(r) }

// harmless spells out the characters that would steer a terminal, as the envelope does.
func harmless(output []byte) []byte {
	var out []byte
	for {
		at := bytes.IndexFunc(output, steers)
		if at < 0 && out == nil {
			return output
		} else if at < 0 {
			return append(out, output...)
		}
		r, size := utf8.DecodeRune(output[at:])
		out, output = fmt.Appendf(append(out, output[:at]...), `\u%04x`, r), output[at+size:]
	}
}

// verdict returns timebox's own lines about a call: none for a clean success. live means that the output
// of every attempt has been shown.
func verdict(e envelope.Envelope, live bool) []byte {
	var lines bytes.Buffer
	say := func(line string) {
		if line != "" {
			lines.WriteString("timebox: " + strings.TrimSuffix(text.OneLine(line), ":") + "\n")
		}
	}
	if failure := e.Error; failure != nil {
		say(string(failure.Code) + ": " + failure.Message)
		say(failure.Suggestion)
		for _, line := range whereabouts(failure.Diagnosis) {
			say(line)
		}
	}
	if data := e.Data; data != nil && data.CurrentStep != "" {
		say("it had got to " + data.CurrentStep)
	}
	if data := e.Data; data != nil {
		for _, attempt := range data.EarlierAttempts {
			say(fmt.Sprintf("attempt %d: %s: %s", attempt.Number, attempt.Code, attempt.Message))
			for line := range strings.Lines(attempt.Output) {
				if !live {
					say("| " + line)
				}
			}
		}
	}
	for _, warning := range e.Warnings {
		say("warning " + string(warning.Code) + ": " + warning.Message)
		if warning.Context != nil {
			for _, line := range warning.Context.LastLines {
				say("| " + line)
			}
		}
	}
	if e.ResumeToken != "" {
		say("resume token: " + e.ResumeToken)
	}
	return lines.Bytes()
}

// whereabouts returns the lines that say where a tree stood.
func whereabouts(d *envelope.Diagnosis) (lines []string) {
	if d == nil {
		return nil
	}
	if len(d.Parents) > 1 {
		lines = append(lines, "in "+strings.Join(d.Parents, " > "))
	}
	if d.Location != "" {
		for _, frame := range d.Stack {
			lines = append(lines, "| "+describeFrame(frame))
		}
	}
	for _, place := range d.Related {
		lines = append(lines, "also "+describePlace(place))
	}
	return lines
}

func describePlace(place envelope.Place) string {
	line := strings.TrimSpace(place.Function + " " + place.Location)
	if place.Count > 1 {
		line += fmt.Sprintf(" (%d there)", place.Count)
	}
	if place.PID != 0 {
		line += fmt.Sprintf(" (pid %d)", place.PID)
	}
	return line
}

func describeFrame(frame envelope.Frame) string {
	if frame.Line == 0 {
		return strings.TrimSpace(frame.Function + " " + frame.File)
	}
	return strings.TrimSpace(fmt.Sprintf("%s %s:%d", frame.Function, frame.File, frame.Line))
}
