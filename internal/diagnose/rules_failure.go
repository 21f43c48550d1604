package diagnose

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/text"
)

var (
	portTaken = lazyPattern(`(?i)EADDRINUSE|address (already )?in use|port \d+ (is|was) already in use|port is already allocated|only one usage of each socket address`)
	// An address's port is surer than a number after the word "port".
	addressPort = lazyPattern(`(?:\d+\.\d+\.\d+\.\d+:|localhost:|\]:|:::|\*:|tcp[46]? :|\('[^']*', )(\d{1,5})\b`)
	namedPort   = lazyPattern(`(?i)\bport:? (\d{1,5})\b`)

	dependencyComplaint = lazyPattern(`No module named |Cannot find (module|package) ['"]|ERR_MODULE_NOT_FOUND` +
		`|: command not found$|: \d+: \S+: not found$|^\S*env: .*: No such file or directory` +
		`|is not recognized as an internal or external command` +
		`|error while loading shared libraries|no required module provides package|missing go\.sum entry` +
		`|cannot load such file -- |Can't locate \S+\.pm in @INC|can't find crate for|use of (undeclared|unresolved) (crate|module)` +
		`|ClassNotFoundException|NoClassDefFoundError|error: package \S+ does not exist` +
		`|fatal error: \S+\.h(pp)?: No such file`)
	syntaxComplaint = lazyPattern(`^(E\s+|\S+: )?(SyntaxError|IndentationError|TabError)\b|\(SyntaxError\)$` +
		`|:\d+:(\d+:)? syntax error|: (line )?\d+: [Ss]yntax error|^syntax error at .* line \d+|Parse error: +syntax error` +
		`|error TS1\d{3}:|error: expected (one of|expression|identifier|['‘\x60])|error: '.' expected|unexpected EOF while looking for`)
)

// In these rules, a plain search spares most failures the cost of compiling the patterns.

func portInUse(lines []string, at int) *Finding {
	if !text.ContainsAny(strings.ToLower(lines[at]), "in use", "addrinuse", "allocated", "one usage") || !portTaken().MatchString(lines[at]) {
		return nil
	}
	f := found(envelope.KindPortInUse, nil)
	f.Ports = portNear(lines, at)
	return f
}

func missingDependency(lines []string, at int) *Finding {
	if !text.ContainsAny(strings.ToLower(lines[at]), "found", "module", "such file", "librar", "go.sum", "locate", "crate", "not exist", "recognized") ||
		!dependencyComplaint().MatchString(lines[at]) {
		return nil
	}
	return found(envelope.KindMissingDependency, nil)
}

func syntaxError(lines []string, at int) *Finding {
	// JSON.parse throws a SyntaxError too, about data rather than code.
	if !text.ContainsAny(strings.ToLower(lines[at]), "error", "unexpected") || !syntaxComplaint().MatchString(lines[at]) || strings.Contains(lines[at], "JSON") {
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
