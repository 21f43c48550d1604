package java

import (
	"slices"
	"strconv"
	"strings"

	"github.com/timebox/timebox/internal/stack"
)

// thread is one entry of a thread dump.
type thread struct {
	name string
	// id is the thread's id in the JVM's own pid namespace.
	id                 int
	daemon, deadlocked bool
	state              string
	calls              []call
}

// call is one "at" line.
type call struct {
	// method has its package and class, and file is a base name.
	method, file string
	line         int
	inJDK        bool
}

// parseDump reads the text of a thread dump, and skips what it does not know.
func parseDump(text string) []*thread {
	listing, deadlocks, _ := strings.Cut(text, "\nFound one Java-level deadlock:")
	deadlocked := make(map[string]bool)
	for line := range strings.Lines(deadlocks) {
		if strings.HasPrefix(line, `"`) {
			deadlocked[strings.TrimSuffix(line[1:], "\":\n")] = true
		}
	}
	var threads []*thread
	current := new(thread)
	for line := range strings.Lines(listing) {
		line = strings.TrimSuffix(line, "\n")
		state, isState := strings.CutPrefix(line, "   java.lang.Thread.State: ")
		place, isCall := strings.CutPrefix(line, "\tat ")
		switch {
		case strings.HasPrefix(line, `"`):
			current = parseHeader(line[1:])
			threads = append(threads, current)
		case line == "":
			current = new(thread)
		case isState:
			current.state, _, _ = strings.Cut(state, " ")
			// Names need not be unique.
			current.deadlocked = deadlocked[current.name] &&
				(current.state == "BLOCKED" || strings.HasSuffix(state, "(parking)"))
		case isCall:
			current.calls = append(current.calls, parseCall(place))
		}
	}
	return threads
}

// parseHeader reads `main" #1 daemon prio=5 tid=0x7f nid=0x3039 runnable`.
func parseHeader(header string) *thread {
	name, rest, _ := cutLast(header, `"`)
	fields := strings.Fields(rest)
	t := &thread{name: name, daemon: slices.Contains(fields, "daemon")}
	for _, field := range fields {
		digits, isID := strings.CutPrefix(field, "nid=")
		if isID {
			id, _ := strconv.ParseUint(digits, 0, 31)
			t.id = int(id)
		}
	}
	return t
}

// parseCall reads "a.B.run(B.java:12)" and "java.lang.Thread.run(java.base@17/Thread.java:840)".
func parseCall(place string) call {
	method, source, _ := cutLast(strings.TrimSuffix(place, ")"), "(")
	module, file, inModule := cutLast(source, "/")
	if !inModule {
		module, file = "", source
	}
	c := call{method: method, inJDK: stack.HasPrefix(module, "java.", "jdk.") ||
		stack.HasPrefix(method, "java.", "javax.", "jdk.", "sun.", "com.sun.")}
	file, digits, _ := strings.Cut(file, ":")
	// Anything else is "Native Method" or "Unknown Source".
	if strings.Contains(file, ".") {
		line, err := strconv.ParseUint(digits, 10, 31)
		c.file = file
		if err == nil {
			c.line = int(line)
		}
	}
	return c
}

// sourcePath is where the file lies below a root of sources, by convention.
func (c call) sourcePath() string {
	class, _, _ := cutLast(c.method, ".")
	pkg, _, inPackage := cutLast(class, ".")
	if !inPackage || c.file == "" {
		return c.file
	}
	return strings.ReplaceAll(pkg, ".", "/") + "/" + c.file
}

func cutLast(text, separator string) (before, after string, found bool) {
	i := strings.LastIndex(text, separator)
	if i < 0 {
		return text, "", false
	}
	return text[:i], text[i+len(separator):], true
}
