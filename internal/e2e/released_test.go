//go:build unix

package e2e

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

// releases has the commit of each, the latest last.
var releases = []struct{ version, commit string }{
	{"0.1.0", "a243bfada38807a3f83006cd7e3e88a9134e31af"},
	{"0.2.0", "dc1e72ffc18ddbc207c1eed33d1f29f3397852da"},
}

var askRelease = flag.Bool("ask-release", false, "fill testdata/released/names.txt with the names that the latest release offers")

// building keeps two tests from building one release at once.
var building sync.Mutex

// releasedBinary builds a commit from the repository's history. The binary is kept between runs.
func releasedBinary(t testing.TB, commit string) string {
	t.Helper()
	need(t, "git", "tar", "go")
	if exec.Command("git", "cat-file", "-e", commit).Run() != nil {
		t.Skip("needs the released commit " + commit)
	}
	cache, err := os.UserCacheDir()
	must(t, err)
	dir := filepath.Join(cache, "timebox-test", commit+"-"+runtime.GOOS+"-"+runtime.GOARCH)
	building.Lock()
	defer building.Unlock()
	output, err := exec.Command("sh", "-ec", `[ ! -e "$1/timebox" ] || exit 0
		mkdir -p "$1"; source=$(mktemp -d "$1/source.XXXXXX"); trap 'rm -rf "$source"' EXIT
		git -C ../.. archive "$2" | tar -xC "$source"
		CGO_ENABLED=0 go build -C "$source" -buildvcs=false -o timebox .
		mv "$source/timebox" "$1"`, "sh", dir, commit).CombinedOutput()
	if err != nil {
		t.Fatalf("building the release: %v\n%s", err, output)
	}
	return filepath.Join(dir, "timebox")
}

// binaryToAsk is the binary under test, or with -ask-release the latest released one.
func binaryToAsk(t testing.TB) string {
	if *askRelease {
		return releasedBinary(t, releases[len(releases)-1].commit)
	}
	return binary
}

// TestReleasedRecordsAreRead runs each "$ " line of a transcript in a box of its own. The lines that follow it, up
// to the next, are its stdout and exit status.
func TestReleasedRecordsAreRead(t *testing.T) {
	const path = "../../testdata/records/v1.txt"
	const prelude = `sample() { mkdir -p .state/jobs; cp -R "$SAMPLES/$1" .state/jobs; }; `
	need(t, "jq")
	t.Parallel()
	content, err := os.ReadFile(path)
	must(t, err)
	parts := strings.Split(strings.TrimSuffix(string(content), "\n"), "\n$ ")
	equal(t, len(parts) > 1, true)
	if *update {
		t.Cleanup(func() { must(t, os.WriteFile(path, []byte(strings.Join(parts, "\n$ ")+"\n"), 0o600)) })
	}
	for i := 1; i < len(parts); i++ {
		line, want, _ := strings.Cut(parts[i], "\n")
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			b := newBox(t)
			b.env = append(b.env, "SAMPLES="+mustAbs("../../testdata/records/v1"))
			c := b.command("bash", "-c", prelude+line).start()
			status := shellStatus(c.wait())
			got := abridge(fmt.Sprintf("%sexit %d", &c.stdout, status))
			if *update {
				parts[i] = line + "\n" + got
			} else if got != want {
				t.Errorf("$ %s\n%s\nwant\n%s", line, got, want)
			}
		})
	}
}

// abridge keeps the file small: a digest stands for the middle of a long line.
func abridge(printed string) string {
	lines := strings.Split(printed, "\n")
	for i, line := range lines {
		if len(line) > 1100 {
			short := fmt.Sprintf("%s <%d bytes in all, sha256 %x> %s", line[:120], len(line), sha256.Sum256([]byte(line)), line[len(line)-360:])
			lines[i] = strings.ToValidUTF8(short, "")
		}
	}
	return strings.Join(lines, "\n")
}

func TestReleasedNamesAreStillOffered(t *testing.T) {
	b, path := newBox(t), "../../testdata/released/names.txt"
	offered := slices.Concat(manifestNames(b), toolNames(b))
	if *askRelease {
		slices.Sort(offered)
		must(t, os.WriteFile(path, []byte(strings.Join(slices.Compact(offered), "\n")+"\n"), 0o600))
	}
	content, err := os.ReadFile(path)
	must(t, err)
	released := strings.Split(strings.TrimSpace(string(content)), "\n")
	equal(t, len(released) > 200, true)
	for _, name := range released {
		if !slices.Contains(offered, name) {
			t.Errorf("a release had, and this binary lacks: %s", name)
		}
	}
}

// manifestNames gives each fact a line of its own, so that additions leave the released lines as they are.
func manifestNames(b *box) (names []string) {
	c := b.command(binaryToAsk(b.t), "describe", "manifest").start()
	c.wait()
	manifest := gjson.Parse(c.stdout.String())
	addValues := func(owner string, described gjson.Result) {
		for _, value := range described.Get("values").Array() {
			names = append(names, owner+" takes "+value.Str)
		}
	}
	addFlags := func(verb string, flags gjson.Result) {
		for _, f := range flags.Array() {
			name := verb + " " + f.Get("name").Str
			names = append(names, fmt.Sprint(name, " has a value: ", f.Get("value").Exists()))
			for _, key := range []string{"short", "variable"} {
				if f.Get(key).Exists() {
					names = append(names, name+" is also "+f.Get(key).Str)
				}
			}
			addValues(name, f)
		}
	}
	addFlags("timebox", manifest.Get("global_flags"))
	for _, verb := range manifest.Get("verbs").Array() {
		name := "timebox " + verb.Get("name").Str
		names = append(names, name)
		addValues(name, verb)
		addFlags(name, verb.Get("flags"))
	}
	for _, code := range manifest.Get("error_codes").Array() {
		names = append(names, strings.TrimSpace("error "+code.Get("code").Str+" "+code.Get("exit_code").Raw))
	}
	return names
}

func toolNames(b *box) (names []string) {
	server := startLineServer(b, binaryToAsk(b.t))
	server.initialize("2025-06-18")
	server.send(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
	for _, tool := range server.answer().Get("result.tools").Array() {
		for key, property := range tool.Get("inputSchema.properties").ForEach {
			name := "mcp " + tool.Get("name").Str + " " + key.Str
			names = append(names, strings.TrimSpace(name+" is "+property.Get("type").String()+" "+property.Get("items.type").String()))
			if !tool.Get(`inputSchema.required.#(=="` + key.Str + `")`).Exists() {
				names = append(names, name+" is optional")
			}
			for _, value := range property.Get("enum").Array() {
				names = append(names, name+" takes "+value.Str)
			}
		}
	}
	return names
}
