package units

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/timebox/timebox/internal/testkit"
)

func init() { testkit.FixSeed() }

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"30": 30 * time.Second, "1.5": 1500 * time.Millisecond, ".5s": 500 * time.Millisecond, "500MS": 500 * time.Millisecond,
		"1m30s": 90 * time.Second, "1 min 30 sec": 90 * time.Second, "2h": 2 * time.Hour, "1d": 24 * time.Hour,
		"0": 0, "0.0ms": 0, "0.00000000000001": 1, strings.Repeat("9", 400): Longest,
	} {
		if got, err := ParseDuration(text); got != want || err != nil {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
	for text, cause := range map[string]string{
		"": "empty", "-1": "negative", "1,5": "comma", "nan": "not a number", "5x": `unit "x"`, "1m30": "without a unit", "1.2.3": "not a number",
	} {
		if _, err := ParseDuration(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want an error about %q", text, err, cause)
		}
	}
}

func TestMeantAsDuration(t *testing.T) {
	for operand, want := range map[string]bool{
		"5": true, "5s": true, "": true, "1,5": true, "-5": true, "7z": false, "2to3": false, "./5": false, "sh": false, "-s": false, ".": false,
	} {
		if MeantAsDuration(operand) != want {
			t.Errorf("%q: want %v", operand, want)
		}
	}
}

func TestParseSize(t *testing.T) {
	for text, want := range map[string]int64{"4096": 4096, "64k": 64 << 10, "256KB": 256 << 10, "1 MiB": 1 << 20, "1.5k": 1536} {
		if got, err := ParseSize(text); got != want || err != nil {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestMillisecondsRoundsUp(t *testing.T) {
	for d, want := range map[time.Duration]int64{0: 0, 1: 1, time.Millisecond: 1, time.Millisecond + 1: 2} {
		if got := Milliseconds(d); got != want {
			t.Errorf("%v: got %d, want %d", d, got, want)
		}
	}
}

func TestRoughSize(t *testing.T) {
	for size, want := range map[int64]string{
		1536: "1.5 KiB", 640<<10 + 300: "640 KiB", 1023 << 10: "1023 KiB", 1 << 20: "1 MiB", 1 << 30: "1 GiB",
	} {
		if got := RoughSize(size); got != want {
			t.Errorf("%d: got %q, want %q", size, got, want)
		}
	}
}

func checkAnyText(t rapid.TB, text string) {
	d, err := ParseDuration(text)
	switch {
	case err != nil && !strings.Contains(err.Error(), "duration"):
		t.Fatalf("%q: unclear error %v", text, err)
	case err == nil && (d < 0 || d > Longest || d == 0 && strings.ContainsAny(text, "123456789")):
		t.Fatalf("%q gave %v", text, d)
	}
	if size, err := ParseSize(text); size < 0 || err != nil && !strings.Contains(err.Error(), "size") {
		t.Fatalf("%q gave %v, %v", text, size, err)
	}
}

func TestAnyTextGivesAValueOrAClearError(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		checkAnyText(t, rapid.OneOf(rapid.String(), rapid.StringMatching(`[-+]?([0-9.,]{0,25} ?(ms|s|m|h|d|k|MiB|e|x)?){1,3}`)).Draw(t, "text"))
	})
}

func FuzzParseDuration(f *testing.F) {
	for _, seed := range []string{"1m30s", "0", "1,5", "30 sec"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) { checkAnyText(t, text) })
}
