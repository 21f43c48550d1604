package diagnose

import (
	"slices"
	"strings"
	"testing"

	"github.com/timebox/timebox/envelope"
)

func TestAFailureIsExplainedOnlyByItsFinalError(t *testing.T) {
	const traceback = "Traceback (most recent call last):\n  File \"a.py\", line 1\nModuleNotFoundError: No module named 'yaml'\n"
	missing, syntax := envelope.Diagnosis{Kind: envelope.KindMissingDependency}, envelope.Diagnosis{Kind: envelope.KindSyntaxError}
	port := func(n int) envelope.Diagnosis {
		return envelope.Diagnosis{Kind: envelope.KindPortInUse, Ports: []int{n}}
	}
	// A form feed divides the streams.
	for output, want := range map[string]envelope.Diagnosis{
		"Error: listen EADDRINUSE: address already in use :::3000":      port(3000),
		"listen tcp :8080: bind: address already in use\nshutting down": port(8080),
		"starting\fError: Port 5173 is already in use":                  port(5173),
		"listen tcp :81: bind: Only one usage of each socket address":   port(81),

		traceback: missing,
		"E   ModuleNotFoundError: No module named 'yaml'\n=== short test summary info ===\nERROR test_a.py\n1 error in 0.1s\n": missing,
		"'vite' is not recognized as an internal or external command,\noperable program or batch file.":                        missing,
		"Error: Cannot find module 'left-pad'\nRequire stack:\n- /a.js\n    at load (node:a:1:2) {\n}\n\nNode.js v22.1.0\n":    missing,
		"\n> a@1 build\n> vite\n\fsh: 1: vite: not found\nnpm error code 127\n":                                                missing,
		"./main.go:4:2: syntax error: unexpected }\fFAIL\ta [build failed]\nFAIL\n":                                            syntax,

		traceback + "FAILED test_a.py::test_sum - assert 2 == 3\n":                                 {},
		traceback + "==== 1 failed in 0.1s ====\n":                                                 {},
		"3 rows differ\n\f" + traceback:                                                            {},
		"Cannot find module 'fsevents'\n  1 failing\n":                                             {},
		"ci.sh: line 2: tput: command not found\n":                                                 {},
		"ModuleNotFoundError: No module named 'app.parsr'":                                         {},
		"Error: Cannot find module './utlis'":                                                      {},
		"Error [ERR_MODULE_NOT_FOUND]: Cannot find module '/app/utlis.js' imported from /app/a.js": {},
		"SyntaxError: Unexpected end of JSON input":                                                {},
		"FAIL: user not found; expected a syntax error":                                            {},
	} {
		var got envelope.Diagnosis
		if f := Failure(1, output, strings.Split(output, "\f")...); f != nil {
			got = f.Diagnosis
		}
		if got.Kind != want.Kind || !slices.Equal(got.Ports, want.Ports) {
			t.Errorf("%q: got %+v", output, got)
		}
	}
}
