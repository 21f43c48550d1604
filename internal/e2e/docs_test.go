//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

var consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")

// pages returns the README and the docs by their paths.
func pages(t *testing.T) map[string]string {
	needCheckout(t)
	all := map[string]string{}
	for _, pattern := range []string{"README.md", "docs/*.md", "docs/*/*.md"} {
		paths, err := filepath.Glob("../../" + pattern)
		must(t, err)
		for _, path := range paths {
			content, err := os.ReadFile(path)
			must(t, err)
			all[path] = string(content)
		}
	}
	equal(t, len(all) > 20, true)
	return all
}

func TestDocsLinkOnlyToWhatExists(t *testing.T) {
	all := pages(t)
	link, heading := regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`), regexp.MustCompile(`(?m)^#+ (.*)$`)
	for page, content := range all {
		for _, match := range link.FindAllStringSubmatch(content, -1) {
			target := page
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			_, err := os.Stat(target)
			hasAnchor := slices.ContainsFunc(heading.FindAllStringSubmatch(all[target], -1), func(title []string) bool {
				return strings.NewReplacer(" ", "-", "'", "", ",", "").Replace(strings.ToLower(title[1])) == match[2]
			})
			if err != nil || match[2] != "" && !hasAnchor {
				t.Errorf("%s links to %s#%s", page, match[1], match[2])
			}
		}
	}
}

// TestDocExamples runs the console blocks of each page, in order, in one folder. In what they show,
// a pid, port or measured time stands for any other, and "..." for any text. $DEAD is a port that never answers.
func TestDocExamples(t *testing.T) {
	needLinuxBackEnd(t)
	need(t, "jq", "curl", "python3", "go")
	cache, _ := os.UserCacheDir()
	for page, content := range pages(t) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			b := newBox(t)
			must(t, os.Symlink(mustAbs("../../examples"), b.path("examples")))
			b.env = append(b.env, "XDG_CACHE_HOME="+cache)
			port, err := blackHole("127.0.0.1", t.Cleanup)
			must(t, err)
			b.env = append(b.env, "DEAD="+strconv.Itoa(port))
			for _, block := range consoleBlock.FindAllStringSubmatch(content, -1) {
				for _, example := range strings.Split("\n"+block[1], "\n$ ")[1:] {
					line, shown, _ := strings.Cut(example, "\n")
					c := b.command("bash", "-c", "exec 2>&1; "+line).start()
					c.wait()
					if !shownAs(shown).MatchString(withoutSpace(c.stdout.String())) {
						t.Errorf("$ %s\n%s\nbut the page shows\n%s", line, &c.stdout, shown)
					}
				}
			}
		})
	}
}

// varying matches a pid, a port or a measured time, with the words before it as its first group.
var varying = regexp.MustCompile(`(pid":|\(pid|"ports":\[|port|127\.0\.0\.1:|duration_ms":|early,after|\(for)\d[\d.]*(m?s)?`)

// shownAs ignores white space, since a page may wrap a long line.
func shownAs(shown string) *regexp.Regexp {
	marked := varying.ReplaceAllString(withoutSpace(shown), "$1\x00")
	wild := strings.NewReplacer("\x00", `\d[\d.]*(m?s)?`, `\.\.\.`, ".*")
	return regexp.MustCompile("^" + wild.Replace(regexp.QuoteMeta(marked)) + "$")
}

func withoutSpace(text string) string { return strings.Join(strings.Fields(text), "") }

func TestDocNumbersAreWildOnlyWhereTheyVary(t *testing.T) {
	for _, c := range []struct {
		shown, printed string
		matches        bool
	}{
		{"exit 0", "exit 124", false},
		{`"timeout_ms":2000`, `"timeout_ms":3000`, false},
		{`{"percent":40}`, `{"percent":4}`, false},
		{"sh (pid 9) exited with status 2", "sh (pid 9) exited with status 1", false},
		{"after 2s", "after 3s", false},
		{"127.0.0.1:80", "127.0.0.2:80", false},
		{"(pid 9) to 127.0.0.1:80 (for 1.8s)", "(pid 123) to 127.0.0.1:4567 (for 950ms)", true},
		{`"holder_pid":1,"ports":[2],"duration_ms":3`, `"holder_pid":11,"ports":[22],"duration_ms":33`, true},
	} {
		if shownAs(c.shown).MatchString(withoutSpace(c.printed)) != c.matches {
			t.Errorf("%+v", c)
		}
	}
}

func TestDocsNameEveryFlagAndCode(t *testing.T) {
	c := newBox(t).timebox("describe", "manifest").start()
	c.wait()
	var docs string
	for page, content := range pages(t) {
		if strings.Contains(page, "/reference/") {
			docs += content
		}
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
		if !strings.Contains(docs, name) {
			t.Errorf("the docs do not mention %s", name)
		}
	}
}
