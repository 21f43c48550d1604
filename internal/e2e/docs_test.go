package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

var consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")

// TestDocExamples runs the console blocks of each page, in order, in one folder. In what they show,
// a number stands for any number and "..." for any text. $DEAD is a port that never answers.
func TestDocExamples(t *testing.T) {
	needLinuxBackEnd(t)
	need(t, "jq", "curl", "python3", "flock")
	pages, err := filepath.Glob("../../docs/*.md")
	must(t, err)
	for _, page := range append(pages, "../../README.md") {
		content, err := os.ReadFile(page)
		must(t, err)
		t.Run(filepath.Base(page), func(t *testing.T) {
			b := newBox(t)
			port, err := blackHole("127.0.0.1", t.Cleanup)
			must(t, err)
			b.env = append(b.env, "DEAD="+strconv.Itoa(port))
			for _, block := range consoleBlock.FindAllStringSubmatch(string(content), -1) {
				for _, example := range strings.Split("\n"+block[1], "\n$ ")[1:] {
					line, shown, _ := strings.Cut(example, "\n")
					c := b.command("bash", "-c", "exec 2>&1; "+line).start()
					if c.wait(); !shownAs(shown).MatchString(strings.Join(strings.Fields(c.stdout.String()), "")) {
						t.Errorf("$ %s\n%s\nbut the page shows\n%s", line, &c.stdout, shown)
					}
				}
			}
		})
	}
}

// shownAs ignores white space, since a page may wrap a long line.
func shownAs(shown string) *regexp.Regexp {
	pattern := regexp.QuoteMeta(strings.Join(strings.Fields(shown), ""))
	// Exit codes must match as they stand.
	pattern = regexp.MustCompile(`exit_code":\d+|\d+`).ReplaceAllStringFunc(pattern, func(number string) string {
		if strings.HasPrefix(number, "exit_code") {
			return number
		}
		return `[\d.]+`
	})
	return regexp.MustCompile("^" + strings.ReplaceAll(pattern, `\.\.\.`, ".*") + "$")
}

func TestDocsNameEveryFlagAndCode(t *testing.T) {
	c := newBox(t).timebox("describe", "manifest").start()
	c.wait()
	var docs []byte
	for _, page := range []string{"flags", "envelope", "jobs"} {
		content, err := os.ReadFile("../../docs/" + page + ".md")
		must(t, err)
		docs = append(docs, content...)
	}
	source, err := os.ReadFile("../../envelope/warnings.go")
	must(t, err)
	names := regexp.MustCompile(`\b[A-Z_]{5,}\b`).FindAllString(string(source), -1)
	for _, path := range []string{"verbs.#.flags.#.name|@flatten", "error_codes.#.code"} {
		for _, name := range gjson.Get(c.stdout.String(), path).Array() {
			names = append(names, name.Str)
		}
	}
	equal(t, len(names) > 80, true)
	for _, name := range names {
		if !strings.Contains(string(docs), name) {
			t.Errorf("the docs do not mention %s", name)
		}
	}
}
