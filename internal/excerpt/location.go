package excerpt

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"sync"
)

// Location is a place in a source file, as a failure names it.
type Location struct {
	// File is as the command printed it, and so may be relative to a folder that only the command knows.
	File string
	// Column is 0 if it is not given.
	Line, Column int
	// Message is the line that speaks of the failure, as valid text.
	Message string
}

// The lines around a failure in which its place is looked for.
const (
	linesBefore = 6
	linesAfter  = 40
	// failuresTried is how many of the strongest failures may be passed over for naming no place.
	failuresTried = 6
)

// locationPattern matches `File "a.py", line 3`, "a.c:3", "a.c:3:5" and "a.ts(3,5)".
var locationPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`File "([^"<]+)", line (\d{1,7})\b|` +
		`(?:^|[\s('"\[]|file://)([\w.~/@+-]*[\w-]\.[A-Za-z]\w{0,5})(?::(\d{1,7})(?::(\d{1,5}))?(?:$|[\s:,)'"\]])|\((\d{1,7}),(\d{1,5})\))`)
})

// Location returns the file and line that the strongest failure names, if it plainly names one.
// Places in installed libraries are passed over.
func (e Excerpt) Location() (Location, bool) {
	units := e.scored()
	var failures []int
	for i, u := range units {
		isHeading := len(bytes.TrimSpace(u.body)) <= len(u.cue)+len(":")
		if u.weight >= weak && !u.closes && !isHeading {
			failures = append(failures, i)
		}
	}
	slices.SortStableFunc(failures, func(a, b int) int { return cmp.Compare(units[b].score, units[a].score) })
	for _, i := range failures[:min(len(failures), failuresTried)] {
		location, found := locationNear(units, i)
		if found {
			return location, true
		}
	}
	return Location{}, false
}

// locationNear looks in a failure's own line, then in the lines that belong to it, then just before it.
func locationNear(units []unit, failure int) (Location, bool) {
	row, found := locationOfRow(units, failure)
	if found {
		return row, true
	}
	at := []int{failure}
	for i := failure + 1; i < min(len(units), failure+linesAfter) && units[i-1].to == units[i].from; i++ {
		if !continues(units[i].body) && units[i].weight == 0 && i > failure+linesBefore {
			break
		}
		at = append(at, i)
	}
	for i := failure - 1; i >= max(0, failure-linesBefore) && units[i].to == units[i+1].from; i-- {
		at = append(at, i)
	}
	// An indented message just before a verdict is that verdict's, and what follows is the next test's.
	if failure > 0 && continues(units[failure-1].body) && !continues(units[min(failure+1, len(units)-1)].body) {
		slices.SortStableFunc(at[1:], func(a, b int) int {
			return cmp.Compare(min(max(a-failure, 0), 1), min(max(b-failure, 0), 1))
		})
	}
	for _, i := range at {
		location, found := locationIn(units[i].body)
		if !found {
			continue
		}
		message := units[failure].words()
		if isPythonFrame(units[i].text) {
			location, message = innermostFrame(units, i, location)
		} else if units[i].weight > 0 && !continues(units[failure].body) && i < failure {
			message = units[i].words()
		}
		location.Message, _ = joinValid(bytes.TrimSpace(withoutStamp(message)))
		return location, true
	}
	return Location{}, false
}

// rowPattern matches a row such as "  3:7  error", which linters list under the name of a file.
var rowPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s+(\d{1,7}):(\d{1,5})\s`) })

func locationOfRow(units []unit, row int) (Location, bool) {
	numbers, heading := rowPattern().FindSubmatch(units[row].body), row
	for heading > 0 && units[heading-1].to == units[heading].from && rowPattern().Match(units[heading].body) {
		heading--
	}
	file := bytes.TrimSpace(units[heading].body)
	if numbers == nil || bytes.ContainsAny(file, " \t") {
		return Location{}, false
	}
	location, found := locationIn(bytes.Join([][]byte{file, numbers[1], numbers[2]}, []byte(":")))
	if found {
		location.Message, _ = joinValid(bytes.TrimSpace(likelyBody(withoutStamp(units[row].words()))))
	}
	return location, found
}

func isPythonFrame(line []byte) bool { return bytes.Contains(line, []byte(`File "`)) }

// innermostFrame follows a Python traceback, which ends with the failing frame and then the exception.
func innermostFrame(units []unit, i int, location Location) (Location, []byte) {
	for i+1 < len(units) && units[i].to == units[i+1].from && continues(units[i].body) {
		i++
		if inner, found := locationIn(units[i].body); found && isPythonFrame(units[i].text) {
			location = inner
		}
	}
	return location, units[i].words()
}

func locationIn(line []byte) (Location, bool) {
	if reportsSuccess(line) || isForeignFrame(line) {
		return Location{}, false
	}
	for _, groups := range locationPattern().FindAllSubmatch(line, -1) {
		file := slices.Concat(groups[1], groups[3])
		number, _ := strconv.Atoi(string(slices.Concat(groups[2], groups[4], groups[6])))
		column, _ := strconv.Atoi(string(slices.Concat(groups[5], groups[7])))
		if number > 0 && !isBinary(file) && !isForeign(file) {
			return Location{File: string(file), Line: number, Column: column}, true
		}
	}
	return Location{}, false
}

// isForeignFrame recognises the frames of Java's own libraries and of JUnit, which name a file without its folder.
func isForeignFrame(line []byte) bool {
	return slices.ContainsFunc([]string{"at java.", "at jdk.", "at org.junit."}, func(start string) bool {
		return bytes.HasPrefix(bytes.TrimSpace(line), []byte(start))
	})
}

// isForeign recognises the files of libraries and runtimes, and hosts, whose ports look like lines.
func isForeign(file []byte) bool {
	for _, part := range [...]string{
		"node_modules/", "-packages/", "/usr/lib/", "/usr/include/", "/usr/local/", "/lib/python",
		"/pkg/mod/", "/src/runtime/", "/src/testing/", "/rustc/", "/.cargo/", "/gems/",
	} {
		if bytes.Contains(file, []byte(part)) {
			return true
		}
	}
	for _, domain := range [...]string{".com", ".org", ".net", ".io", ".dev", ".local", ".test"} {
		if bytes.HasSuffix(file, []byte(domain)) {
			return true
		}
	}
	return false
}
