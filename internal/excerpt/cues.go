package excerpt

import "strings"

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
	// Crashes, and what nothing can go on after.
	add(word, strong, "traceback", "panic", "fatal", "segmentation fault",
		"segfault", "core dumped", "undefined reference",
		"undefined symbol", "out of memory", "no space left", "command not found",
		"deadlock", "data race", "stack overflow", "caused by",
		"no rule to make", "execution halted", "emergency stop", "definitely lost", "bail out")
	add(word, fair, "abort", "crash", "killed", "critical", "severe:",
		"unhandled", "uncaught", "sigsegv", "sigabrt", "sigbus", "sigkill",
		"terminated", "timed out", "exceeded", "denied", "refused",
		"err!", "err_", "reason:", "went wrong", "died at", "giving up")
	// Tests, compilers, formatters and package managers.
	add(word, fair, "assert", "expected", "unexpected", "mismatch",
		"but got", "but was", "falsifi", "counterexample", "dubious",
		"undefined", "undeclared", "unresolved", "not in scope", "not defined", "unbound", "did you mean", "reformat",
		"cannot", "can't", "can not", "could not", "couldn't", "unable to",
		"not found", "no such", "no match", "unmet ", "unsatisf")
	add(word, weak, "invalid", "illegal", "missing", "unknown",
		"unrecogni", "unsupported", "incompatible", "incorrect", "conflict",
		"does not", "doesn't", "did not", "didn't", "is not", "are not",
		"was not", "has not", "not be", "not allowed", "not permitted",
		"not available", "unavailable", "unreachable", "must ", "should be",
		"should have", "should not", "actual", "received:", "want ",
		"want:", "got:", "expecting", "timeout", "broken", "dead link",
		"violat", "offense", "problem", "issues", "forbidden", "unauthorized",
		"rejected", "corrupt", "malformed", "duplicate", "ambiguous",
		"unused", "wrong", "misspel", "out of date", "non-zero", "stack trace",
		"stacktrace", "backtrace", "too many", "too long", "too large", "bad ", "differ", "leak", "usage:", "threshold")
	add(status, strong, "exit code", "exit status", "exit value",
		"exited with", "with code", "with status", "error code", "return code",
		"non-zero code", "exitfailure", "] error")
	add(word, faint, "warn", "deprecat")
	add(suffix, faint, "warning")
	// How the report of one failure starts.
	add(opener, strong, "not ok", "e   ", "** (")
	add(opener, fair, "@@ -", "diff -", "diff in ", " 1) ", " 2) ", " 3) ", "___ ", "^^^^", "^~~~", "^-- ")
	add(symbol, strong, "✗ ", "✘ ", "✖ ", "✕ ", "❌ ", "⨯ ", "*** [", ": *** ", " [e]\n")
	add(symbol, fair, " × ", "● ", "🚫")
	for _, text := range strings.Fields(".js: .ts: .tsx: .jsx: .vue: .css: scss: .py: .go: .rb: .rs: .md: .rst: .sh: java: .kt: cala: .clj: " +
		".php: .cpp: .cc: .hpp: .cs( wift: dart: .hs: .ex: .exs: .erl: .lua: .pl: .tex: .yml: yaml: json:") {
		add(extension, weak, text)
	}
	for last := '0'; last <= '9'; last++ {
		for _, before := range ":0123456789" {
			add(position, weak, string([]rune{before, last, ':', ' '}))
		}
	}
	return all
}
