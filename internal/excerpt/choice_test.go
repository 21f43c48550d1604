package excerpt

import (
	"fmt"
	"strings"
	"testing"
)

// name returns a different word for each number, so that lines with it differ in shape.
func name(n int) string {
	return strings.Map(func(digit rune) rune { return 'k' + digit - '0' }, fmt.Sprintf("%04d", n))
}

func named(format string, count int) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(strings.ReplaceAll(format, "%", name(i)))
	}
	return text.String()
}

func withMargin(margin, text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(margin + line)
	}
	return out.String()
}

func TestWhatExplainsAFailureIsKept(t *testing.T) {
	setUp := named("fetching % from the mirror\n", 3000)
	cleanUp := "$ ./clean-up\n" + named("removing /var/cache/%\n", 3000)
	exit := "Process completed with exit code 1.\n"
	wordless := "the following pages lack a title\n" + named("  docs/%.html\n", 60)
	longMessage := "Error: the plans differ\n" + named("  step % runs twice\n", 15)
	warnings := named("WARNING: % is deprecated, and could not be cached\n", 900)
	traceback := "Traceback (most recent call last):\n" + named("  File \"%.py\", line 3, in %\n    %()\n", 25) + "KeyError: 'port'\n"
	for _, c := range []struct{ name, text, want string }{
		{"a reason without a cue, before an exit", setUp + wordless + exit + cleanUp, wordless[:100]},
		{"the message above a deep stack", setUp + "no tenant was given\n" + named("    at app.%(Main.java)\n", 100) + exit + cleanUp, "no tenant"},
		{"the first of many failures", setUp + named("FAIL %\n  the total is off by one\n"+strings.Repeat(".", 900)+"\n", 400), "FAIL kkkk\n  the total"},
		{
			"a new message among copies of another",
			numbered("a%d.py:2: error: no annotation\n", 500) + "a.py:4: error: a str is no int\n" + numbered("a%d.py:2: error: no annotation\n", 500),
			"a str is no int",
		},
		{
			"the file above a row",
			numbered("\nsrc/m%d.js\n  1:7  warning  spare\n", 900) + "\nsrc/m5.js\n  1:7  warning  spare\n  3:1  error  no such name\n" + cleanUp,
			"src/m5.js\n  1:7  warning  spare\n  3:1  error",
		},
		{
			"a failure after harmless errors in earlier steps",
			named("$ probe %\nerror: % is absent, going on\n"+strings.Repeat("waiting\n", 20), 60) + "$ plan\n" + longMessage + exit + cleanUp,
			longMessage,
		},
		{"a long traceback among warnings", warnings + traceback + warnings, traceback},
		{"a failure among passing tests that speak of errors", named("  ✓ Error: % is rejected\n", 900) + longMessage + cleanUp, longMessage},
	} {
		for _, margin := range []string{"", "2026-01-02T03:04:05.1234567Z ", "[ci/test] | ", "web:test: ", "api-1  | 2026-01-02 03:04:05 "} {
			cut := excerptOf(withMargin(margin, c.text), 8000, 4096).CutToFailures(7000, escapedNewlines, CutOptions{})
			if !strings.Contains(strings.ReplaceAll("\n"+cut.Text, "\n"+margin, "\n"), c.want) {
				t.Errorf("%s, with the margin %q:\n%.1000s", c.name, margin, cut.Text)
			}
		}
	}
}

func TestEachOfSeveralLongFailuresIsNamed(t *testing.T) {
	const count = 12
	report := "  ● %\n\n    TypeError: % is no function\n\n" + named("      at lib.%(lib/%.js)\n", 60)
	text := named(report, count) + "Tests: 12 failed\n"
	cut := excerptOf(text, 8000, 4096).CutToFailures(7000, escapedNewlines, CutOptions{})
	for i := range count {
		if !strings.Contains(cut.Text, name(i)+" is no function") {
			t.Fatalf("failure %d is not in\n%s", i, cut.Text)
		}
	}
}

func TestNoBlankLineStandsBetweenTwoMarkers(t *testing.T) {
	text := numbered("\nsrc/m%d.js\n  1:7  warning  'spare' is assigned a value that nothing reads\n", 900)
	cut := excerptOf(text, 8000, 4096).CutToFailures(7000, escapedNewlines, CutOptions{})
	if strings.Contains(cut.Text, "...]\n\n[...") {
		t.Errorf("got\n%s", cut.Text)
	}
}

func TestWithoutStamp(t *testing.T) {
	for line, want := range map[string]string{
		"2026-01-02T03:04:05.678Z   at f\n": "  at f\n",
		"2026-01-02T03:04:05.678Z\n":        "\n",
		"#12 3.456 E: no package\n":         "E: no package\n",
		"[12:30:45] done\n":                 "done\n",
		"1. first\n":                        "1. first\n",
		"005+ added\n":                      "005+ added\n",
		"404 page\n":                        "404 page\n",
	} {
		if got := string(withoutStamp([]byte(line))); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}
