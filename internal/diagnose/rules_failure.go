package diagnose

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/exitcodes"
	"github.com/timebox/timebox/internal/text"
)

var (
	portTaken = lazyPattern(`(?i)EADDRINUSE|address (already )?in use|port \d+ (is|was) already in use|port is already allocated|only one usage of each socket address`)
	// An address's port is surer than a number after the word "port".
	addressPort = lazyPattern(`(?:\d+\.\d+\.\d+\.\d+:|localhost:|\]:|:::|\*:|tcp[46]? :|\('[^']*', )(\d{1,5})\b`)
	namedPort   = lazyPattern(`(?i)\bport:? (\d{1,5})\b`)

	// A relative path, or a part of a package that exists, is more likely a typo.
	dependencyComplaint = lazyPattern(`No module named '?\w+'?$|Cannot find (module|package) ['"][@\w][^:'"]*['"]` +
		`|: command not found$|: \d+: \S+: not found$|^\S*env: .*: No such file or directory` +
		`|is not recognized as an internal or external command` +
		`|error while loading shared libraries|no required module provides package|missing go\.sum entry` +
		`|cannot load such file -- \w|Can't locate \S+\.pm in @INC|can't find crate for` +
		`|NoClassDefFoundError|error: package \S+ does not exist` +
		`|fatal error: \S+\.h(pp)?: No such file`)
	syntaxComplaint = lazyPattern(`^(E\s+|\S+: )?(SyntaxError|IndentationError|TabError)\b|\(SyntaxError\)$` +
		`|:\d+:(\d+:)? syntax error|: (line )?\d+: [Ss]yntax error|^syntax error at .* line \d+|Parse error: +syntax error` +
		`|error TS1\d{3}:|error: expected (one of|expression|identifier|['‘\x60])|error: '.' expected|unexpected EOF while looking for`)

	// epilogue matches what follows an error and adds no other: its stack and source, and the tools that pass it on.
	epilogue = lazyPattern(`^(\s.*|\PL*|[=!]{3,} [^=!]+ [=!]{3,}|ERROR \S+|\d+ (warnings?, \d+ )?errors?( generated\.| in .*)?|Found \d+ errors?.*` +
		`|FAIL|FAIL\t.*\[(setup|build) failed\]|exit status \d+|Require stack:|- /.*|Node\.js v.*|compilation terminated\.|Caused by: java.lang.ClassNotFound.*)$` +
		`|^(> |npm (ERR!|error)|g?make(\[\d+\])?: |ninja: |error Command failed|info Visit|Did you mean|BEGIN failed|Execution of |operable program` +
		`|error: (could not compile|aborting due)|For more information|\S+: (-c: )?line \d+: \x60)`)
	// otherFailure matches those of the same lines that do, such as a test runner's count.
	otherFailure = lazyPattern(`(?i)\b\d+ fail(ed|ing)\b|^\s+(\w*error|assert\w*|expected)\b[: ]`)
)

// Failure returns the well-known cause that a failed command's output shows, or nil. recent is the latest of that
// output, and ends has the end of each stream, as cleaned text.
//
// A port that is taken counts wherever it is named of late, since servers say much as they give up. Any other
// cause must be the run's final error. The order between the streams is not known, so each must end with it, or be
// empty.
func Failure(status int, recent string, ends ...string) *Finding {
	var cause *Finding
	for _, end := range ends {
		final, explained := finalError(status, end)
		if cause = cmp.Or(final, cause); !explained {
			cause = nil
			break
		}
	}
	lines := lastLines(recent, 60)
	for at := 0; at < len(lines) && cause == nil; at++ {
		cause = portInUse(lines, at)
	}
	return cause
}

// finalError returns the cause with which a stream ends, if any, and whether nothing else follows that.
func finalError(status int, end string) (cause *Finding, explained bool) {
	lines := strings.Split(strings.TrimRight(end, "\n"), "\n")
	slices.Reverse(lines)
	for at, line := range lines {
		// A script goes on after a command that is not found, so it takes that status, or a tool's word, to blame it.
		wentOn := at == 0 && strings.HasSuffix(line, "not found") && status != exitcodes.NotFound
		for _, r := range rankedRules() {
			if r.inLine != nil && cause == nil && !wentOn {
				cause = r.inLine(lines, at)
			}
		}
		if cause != nil {
			return cause, true
		} else if line != "" && (!epilogue().MatchString(line) || otherFailure().MatchString(line)) {
			return nil, false
		}
	}
	return nil, true
}

// In these rules, a plain search spares most failures the cost of compiling the patterns.

func portInUse(lines []string, at int) *Finding {
	if !text.ContainsAny(strings.ToLower(lines[at]), "in use", "addrinuse", "allocated", "one usage") ||
		!portTaken().MatchString(lines[at]) {
		return nil
	}
	f := found(envelope.KindPortInUse, nil)
	f.Ports = portNear(lines, at)
	return f
}

func missingDependency(lines []string, at int) *Finding {
	if !text.ContainsAny(strings.ToLower(lines[at]), "found", "module",
		"such file", "librar", "go.sum", "locate", "crate", "not exist", "recognized") ||
		!dependencyComplaint().MatchString(lines[at]) {
		return nil
	}
	return found(envelope.KindMissingDependency, nil)
}

func syntaxError(lines []string, at int) *Finding {
	// JSON.parse throws a SyntaxError too, about data rather than code.
	if !text.ContainsAny(strings.ToLower(lines[at]), "error", "unexpected") ||
		!syntaxComplaint().MatchString(lines[at]) || strings.Contains(lines[at], "JSON") {
		return nil
	}
	return found(envelope.KindSyntaxError, nil)
}

// portNear reads the port from a line that reports the clash, or else from a line next to one.
func portNear(lines []string, at int) []int {
	var candidates []string
	for _, line := range lines[at:] {
		if portTaken().MatchString(line) {
			candidates = append(candidates, line)
		}
	}
	candidates = slices.Concat(candidates, lines[max(0, at-2):min(len(lines), at+2)])
	for _, line := range candidates {
		for _, pattern := range []*regexp.Regexp{addressPort(), namedPort()} {
			if match := pattern.FindStringSubmatch(line); match != nil {
				if port, _ := strconv.Atoi(match[1]); port > 0 && port <= 65535 {
					return []int{port}
				}
			}
		}
	}
	return []int{}
}
