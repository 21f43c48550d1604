package project

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"unicode"
)

// justScripts reads the public recipes and aliases.
func justScripts(f file) (Project, error) {
	var found Project
	var attributes []string
	for rest := string(f.text); rest != "" && len(found.Scripts) <= maxNames; {
		var item string
		var size int
		if strings.ContainsAny(rest[:1], " \t\n") {
			size = justBodyLineSize(rest)
		} else {
			item, size = justItem(rest)
		}
		if size == 0 {
			line := f.lineAt(len(f.text) - len(rest))
			found.Unread = append(found.Unread,
				fmt.Sprintf("%s from line %d (a quote or bracket is not closed)", f.name, line))
			break
		}
		written := rest[:size]
		rest = rest[size:]
		if strings.TrimSpace(item) == "" {
			continue
		} else if strings.HasPrefix(item, "[") {
			attributes = slices.AppendSeq(attributes,
				strings.FieldsFuncSeq(item, func(r rune) bool { return strings.ContainsRune("[], \t", r) }))
			continue
		}
		name, isInclude := justName(item)
		if isInclude {
			found.Unread = append(found.Unread, f.statement(written))
		} else if name != "" && name[0] != '_' && isOffered(attributes) {
			found.Scripts = append(found.Scripts, named(name, "just"))
		}
		attributes = attributes[:0]
	}
	return found, nil
}

// justItem reads a line, and as many more as a string, a bracket or a backslash joins to it. It returns them without
// comments and with one quote for each string, and the size of what it read, which is 0 if the text ended too soon.
func justItem(text string) (item string, size int) {
	var kept strings.Builder
	depth := 0
	for size < len(text) {
		c, step := text[size], 1
		switch c {
		case '\n', '#':
			// A comment at the very start is read as an item with nothing in it.
			if depth <= 0 && size > 0 {
				return kept.String(), size
			}
			line, _, _ := strings.Cut(text[size:], "\n")
			c, step = ' ', max(1, len(line))
		case '\\':
			c, step = ' ', min(2, len(text)-size)
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth--
		case '"', '\'', '`':
			c, step = '"', justStringSize(text[size:])
		}
		if step == 0 {
			return "", 0
		}
		kept.WriteByte(c)
		size += step
	}
	if depth > 0 {
		return "", 0
	}
	return kept.String(), size
}

// justBodyLineSize measures a line of a recipe's body, where a quote starts a string only between {{ and }}.
// It gives 0 if that string has no end.
func justBodyLineSize(text string) (size int) {
	for interpolating := false; size < len(text); {
		rest, step := text[size:], 1
		switch {
		case rest[0] == '\n':
			return size + 1
		case strings.HasPrefix(rest, "{{{{"):
			step = 4
		case strings.HasPrefix(rest, "{{"), strings.HasPrefix(rest, "}}"):
			interpolating, step = rest[0] == '{', 2
		case interpolating && strings.ContainsAny(rest[:1], "\"'`"):
			step = justStringSize(rest)
		}
		if step == 0 {
			return 0
		}
		size += step
	}
	return size
}

// justStringSize measures the string or backtick that text starts with, and gives 0 if it has no end.
func justStringSize(text string) int {
	quote := text[:1]
	if len(text) >= 3 && text[1] == text[0] && text[2] == text[0] {
		quote = text[:3]
	}
	for i := len(quote); i < len(text); i++ {
		if strings.HasPrefix(text[i:], quote) {
			return i + len(quote)
		} else if text[i] == '\\' && quote[0] == '"' {
			i++
		}
	}
	return 0
}

// justName returns the name of the recipe or alias that an item defines, if any. just reserves no words,
// so only a colon tells a recipe called "import" from the statement.
func justName(item string) (name string, isInclude bool) {
	head, tail, hasColon := strings.Cut(strings.TrimLeft(item, "@ \t"), ":")
	rest := strings.TrimLeftFunc(head, func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-'
	})
	first := head[:len(head)-len(rest)]
	switch {
	case !hasColon:
		return "", first == "import" || first == "mod"
	case !strings.HasPrefix(tail, "="):
		return first, false
	case first == "alias":
		return strings.TrimSpace(rest), false
	}
	return "", false
}

// isOffered reports whether a recipe with these attributes is public, and exists on this system.
func isOffered(attributes []string) bool {
	has := func(names ...string) bool {
		return slices.ContainsFunc(attributes, func(attribute string) bool { return slices.Contains(names, attribute) })
	}
	here := strings.Replace(runtime.GOOS, "darwin", "macos", 1)
	return !has("private") && (has(here) || has("unix") && here != "windows" ||
		!has("unix", "linux", "macos", "windows", "openbsd", "freebsd", "netbsd", "dragonfly", "android"))
}
