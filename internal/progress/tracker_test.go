package progress

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestSummary(t *testing.T) {
	flood := strings.Repeat("noise\n", pytestReach/5)
	for output, want := range map[string]string{
		"  ✓ closes (2/2)\nok 2 - is 50% full\n": `["closes (2/2)","is 50% full"] "" null`,
		"copied 42/100\n":                        `[] "" {"done":42,"total":100,"percent":42}`,
		"10%\n[ 67%] Building\n":                 `[] "" {"percent":67}`,
		"2026/12/25 and 12/25/2026, a/1/2, on 12/25, 12/2026, 12/25 10:30, 150%, %20\n":               `[] "" null`,
		"Step 1/7 : FROM a\nStep 2/7 : RUN b\n":                                                       `["FROM a"] "RUN b" null`,
		"Phase 1/3: fetch (1%)\nPhase 1/3: fetch 4/10 (40%)\nPhase 2/3: up\n":                         `["fetch"] "up" null`,
		"=== RUN   TestA\nno newline--- PASS: TestA (0.00s)\n=== RUN   TestB\nstep 1/2: dial\n":       `["TestA"] "TestB" null`,
		"=== RUN   TestA\n=== PAUSE TestA\n=== RUN   TestB\n--- FAIL: TestB (0s)\n=== CONT  TestA\n":  `["TestB"] "TestA" null`,
		"a.py::test_one PASSED [ 50%]\na.py::test_two[x y] ":                                          `["a.py::test_one"] "a.py::test_two[x y]" {"percent":50}`,
		"a.py::test_one printed\nFAILED\n":                                                            `["a.py::test_one"] "" null`,
		flood + "=== test session starts ===\nb.py::test_late ":                                       `[] "b.py::test_late" null`,
		`{"done":3,"total":4,"completed_steps":["a"],"current_step":"b"}` + "\n" + flood + `{"done":`: `["a"] "b" {"done":3,"total":4,"percent":75}`,
		`{"Action":"run","Package":"p","Test":"TestA"}` + "\n" + `{"Action":"run","Package":"q","Test":"TestA"}` + "\n" +
			`{"Action":"pass","Package":"q","Test":"TestA"}` + "\n": `["TestA"] "TestA" null`,
	} {
		tracker, err := New("")
		if err != nil {
			t.Fatal(err)
		}
		end := strings.LastIndex(output, "\n") + 1
		tracker.Stdout([]byte(output[:end]))
		summary := tracker.Summary([]byte(output[end:]), nil)
		completed, _ := json.Marshal(summary.Completed)
		meter, _ := json.Marshal(summary.Progress)
		if got := fmt.Sprintf("%s %q %s", completed, summary.Current, meter); got != want {
			t.Errorf("%.80q:\n got %s\nwant %s", output, got, want)
		}
	}
}

func TestFewerTestsAreListedThanOtherSteps(t *testing.T) {
	for format, want := range map[string]int{"✓ adds %d\n": 10, "=== RUN   T%[1]d\n--- PASS: T%[1]d (0s)\n": 10, "Step %d/200: build\n": 50} {
		tracker, _ := New("")
		for i := range 130 {
			tracker.Stdout(fmt.Appendf(nil, format, i))
		}
		if got := tracker.Summary(nil, nil).Completed; len(got) != want {
			t.Errorf("%q: got %q", format, got)
		}
	}
}

func TestStepsOfTestRunners(t *testing.T) {
	for output, want := range map[string]string{
		"running 3 tests\ntest a::one ... ok\ntest a::two - should panic ... FAILED\ntest a::three ... ": `["a::one" "a::two"] "a::three"`,
		"test a::slow has been running for over 60 seconds\ntest result: ok. 1 passed\n":                 `[] "a::slow"`,
		"test_a (m.Case.test_a) ... printed\nok\ntest_b (m.Case) ... skipped 'x'\ntest_c (m.Case) ... ":  `["m.Case.test_a" "m.Case.test_b"] "m.Case.test_c"`,
		"# Subtest: adds\nok 1 - adds\nnot ok 2 - divides # TODO\n    # Subtest: waits\n":                `["adds" "divides"] "waits"`,
		"✔ adds (1.25ms)\n✖ divides (3ms)\n✖ failing tests:\n":                                           `["adds" "divides"] ""`,
		"PASS src/a.test.js (5.1 s)\n  ✓ adds (2 ms)\nFAIL b.test.ts\n":                                  `["src/a.test.js" "adds" "b.test.ts"] ""`,
		" ✓ a.test.ts  (2 tests | 1 skipped) 3ms\n FAIL  b.test.ts > divides\n":                          `["a.test.ts"] ""`,
		"ok  \tshop/cart\t0.1s\nok then\nFAIL\tshop/pay\ntest the cable ... now\ntesting (a b) ... ok\n": `[] ""`,
	} {
		tracker, _ := New("")
		end := strings.LastIndex(output, "\n") + 1
		tracker.Stderr([]byte(output[:end]))
		summary := tracker.Summary(nil, []byte(output[end:]))
		if got := fmt.Sprintf("%q %q", summary.Completed, summary.Current); got != want {
			t.Errorf("%q:\n got %s\nwant %s", output, got, want)
		}
	}
}

func TestAnOverlongLineHidesOnlyItselfFromTheSteps(t *testing.T) {
	for long := range 2 {
		tracker, _ := New(`^step (\w+)`)
		streams := [2]func([]byte){tracker.Stdout, tracker.Stderr}
		streams[long]([]byte("the start of a long line, "))
		streams[1-long]([]byte("step other\n"))
		streams[long]([]byte("step inside\nstep after\n"))
		summary := tracker.Summary(nil, nil)
		if got := fmt.Sprintf("%q %q", summary.Completed, summary.Current); got != `["other" "after"] ""` {
			t.Errorf("in stream %d: got %s", long, got)
		}
	}
}

func TestASlowStepPatternIsAbandoned(t *testing.T) {
	abandon := make(chan struct{})
	close(abandon)
	// The second pattern matches at once, and is slow only in finding its group.
	for _, pattern := range []string{`\w{1000}\d`, `^(x(?:.*\w{1000}\d)?)`} {
		tracker, _ := New(pattern)
		tracker.AbandonOn(abandon)
		tracker.Stdout([]byte(strings.Repeat("x", 900_000) + "\n"))
		if steps := tracker.Summary(nil, nil).Completed; !tracker.Abandoned() || len(steps) > 0 {
			t.Errorf("%s: abandoned %v, steps %.20q", pattern, tracker.Abandoned(), steps)
		}
	}
}

func TestARunOfTestsIsKnownByItsPassingSummary(t *testing.T) {
	for output, want := range map[string]bool{
		"===== 300 passed, 2 skipped, 1 warning in 61.2s (0:01:01) =====\n":                                   true,
		"Ran 3 tests in 0.001s\n\nOK (skipped=1)\n":                                                           true,
		"ok  \tshop/cart\t0.004s\n?   \tshop/cmd\t[no test files]\n":                                          true,
		"Tests:       1 skipped, 9 passed, 10 total\nSnapshots:   0 total\nTime: 1 s\nRan all test suites.\n": true,
		"      Tests  9 passed (9)\n" + strings.Repeat(" a.js | 75 | 50 | 100 | 100 | 2-8 \n", 40):            true,
		"  300 passing (79ms)\n  2 pending\n\n":                                                               true,
		"test result: ok. 3 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.1s\n":      true,
		"# pass 4\n# fail 0\n# cancelled 0\n# duration_ms 52\n":                                               true,
		"# fail 0\nexit=0\n":                   true,
		"12 examples, 0 failures, 1 pending\n": true,

		"===== 1 failed, 299 passed in 0.5s =====\n":                    false,
		"Ran 3 tests in 0.001s\n\nFAILED (errors=1)\n":                  false,
		"  298 passing (85ms)\n  2 failing\n":                           false,
		"# fail 0\nexit=1\n":                                            false,
		"ok  \tshop/cart\t0.004s\nFAIL\n":                               false,
		"3 passed in 0.1s\n" + strings.Repeat("7,a row of data\n", 12):  false,
		"BenchmarkSum-2 \t100\t12 ns/op\nPASS\nok  \tshop/cart\t1.2s\n": false,
		"abc123 Make sure that 3 passed in 0.1s\n":                      false,
	} {
		tracker, _ := New("")
		tracker.Stdout([]byte(output))
		if got := tracker.TestsPassed(0); got != want {
			t.Errorf("%.80q: got %v", output, got)
		}
	}
}
