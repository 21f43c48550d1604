package excerpt

// A cue is text that suggests a failure. Its first four bytes are what the search looks for.
type cue struct {
	// text is in lower case, and matches any case.
	text   string
	weight float32
	form   cueForm
}

type cueForm uint8

const (
	// word must start a word, and may go on: "fail" stands for "failed" and "failure".
	word cueForm = iota
	// suffix is a word that may also end the name of a type, as in "KeyError".
	suffix
	// opener counts only at the start of a line.
	opener
	// symbol counts anywhere.
	symbol
	// status counts before a number other than 0.
	status
	// extension counts in a "file.js:12" that starts a line.
	extension
	// position is the end of "file.c:12: " or "file.c:12:5: ".
	position
)

// The weights of cues. A line scores about as much as its strongest cue.
const (
	faint  = 0.15
	weak   = 0.35
	fair   = 0.6
	strong = 1
)

func cues() []cue {
	var all []cue
	add := func(form cueForm, weight float32, texts ...string) {
		for _, text := range texts {
			all = append(all, cue{text, weight, form})
		}
	}
	add(suffix, fair, "error", "exception", "fail")
	add(suffix, strong, "sanitizer:")
	add(word, strong, "traceback", "panic", "fatal", "segmentation fault", "segfault", "core dumped", "undefined reference",
		"undefined symbol", "out of memory", "no space left", "command not found", "deadlock", "data race", "stack overflow", "caused by")
	add(word, fair, "assert", "expected", "unexpected", "reason:", "timed out", "denied", "refused", "abort", "crash", "killed", "critical",
		"unhandled", "uncaught", "undefined", "undeclared", "unresolved", "mismatch", "exceeded", "err!", "err_", "sigsegv", "sigabrt",
		"sigkill", "cannot", "can't", "could not", "couldn't", "unable to", "went wrong", "would reformat", "not found", "no such", "terminated")
	add(word, weak, "invalid", "illegal", "missing", "unknown", "unrecogni", "unsupported", "incompatible", "incorrect", "conflict",
		"does not", "doesn't", "did not", "didn't", "is not", "not be", "must ", "should be", "should have", "actual", "received:", "want ", "want:", "got:",
		"timeout", "broken", "violat", "offense", "problem", "forbidden", "unauthorized", "rejected", "corrupt", "duplicate", "wrong",
		"non-zero", "stack trace", "backtrace", "too many", "too long", "bad ", "differ", "leak")
	add(status, strong, "exit code", "exit status", "exit value", "exited with", "with code", "with status", "non-zero code", "] error")
	add(word, faint, "warn")
	add(opener, strong, "not ok", "e   ")
	add(opener, fair, "@@ -", " 1) ", " 2) ", " 3) ")
	add(symbol, strong, "✗ ", "✘ ", "✖ ", "✕ ", "❌ ", "⨯ ", "*** [")
	add(symbol, fair, " × ", "● ")
	add(extension, weak, ".js:", ".ts:", ".tsx:", ".jsx:", ".py:", ".go:", ".rb:", ".rs:", ".md:", ".sh:", "java:", ".php:", ".cpp:")
	for last := '0'; last <= '9'; last++ {
		for _, before := range ":0123456789" {
			add(position, weak, string([]rune{before, last, ':', ' '}))
		}
	}
	return all
}
