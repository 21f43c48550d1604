package heartbeat

import (
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

func TestDefaultScheduleBacksOff(t *testing.T) {
	var seconds []float64
	for at := Next(0, 0); len(seconds) < 5; at = Next(0, at) {
		seconds = append(seconds, at.Seconds())
	}
	if !slices.Equal(seconds, []float64{10, 30, 70, 130, 190}) {
		t.Errorf("got %v", seconds)
	}
}

func TestLineKeepsItsBoundAndItsFinding(t *testing.T) {
	line := Beat{Elapsed: 30 * time.Second, LastLine: strings.Repeat("é\x1b\xff\n", 99), Silent: 18 * time.Second, Waiting: "curl connecting"}.String()
	if len(line) >= 200 || !utf8.ValidString(line) || strings.ContainsAny(line, "\x1b\n") ||
		!strings.HasPrefix(line, "[ 30s] é") || !strings.HasSuffix(line, " | silent 18s, curl connecting") {
		t.Errorf("got %q", line)
	}
}
