package render

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/excerpt"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/text"
)

// annotation returns the workflow command with which GitHub Actions shows a failure beside its line.
// dir is the command's folder, if that is not ours.
func annotation(failure *envelope.Error, r *report.Report, dir string) []byte {
	// The runner undoes these escapes, so that no text can end the command or start another.
	inMessage := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	inProperty := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")

	properties, lines := "title="+inProperty.Replace("timebox: "+string(failure.Code)), []string{failure.Message}
	place, known := placeOf(failure, r)
	if known {
		if !filepath.IsAbs(place.File) {
			place.File = filepath.Join(dir, place.File)
		}
		properties = fmt.Sprintf("file=%s,line=%d,%s",
			inProperty.Replace(text.OneLine(place.File)), place.Line, properties)
		lines = append(lines, text.Clip(place.Message, 500))
	}
	var message []string
	for _, line := range append(lines, failure.Suggestion) {
		if line != "" {
			message = append(message, text.OneLine(line))
		}
	}
	return []byte("::error " + properties + "::" + inMessage.Replace(strings.Join(message, "\n")) + "\n")
}

// placeOf looks in the output only where the command failed by itself: a hang need not be where an error was.
func placeOf(failure *envelope.Error, r *report.Report) (place excerpt.Location, known bool) {
	if d := failure.Diagnosis; d != nil && strings.Contains(d.Location, ":") {
		colon := strings.LastIndex(d.Location, ":")
		line, err := strconv.Atoi(d.Location[colon+1:])
		return excerpt.Location{File: d.Location[:colon], Line: line}, err == nil
	}
	if failure.Code != envelope.CommandFailed && failure.Code != envelope.CommandKilled {
		return place, false
	}
	strongest := 0.0
	for _, kept := range []*excerpt.Excerpt{r.Stdout, r.Stderr} {
		if kept == nil {
			continue
		}
		searched := kept.Searched()
		candidate, named := searched.Location()
		evidence := searched.Evidence()
		if named && (!known || evidence > strongest) {
			place, known, strongest = candidate, true, evidence
		}
	}
	return place, known
}
