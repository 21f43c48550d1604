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

const (
	releasedCommit = "a243bfada38807a3f83006cd7e3e88a9134e31af"
	// releasedData holds what the released binary printed. -update leaves it alone.
	releasedData = "../../testdata/released/0.1.0"
)

var askRelease = flag.Bool("ask-release", false, "fill testdata/released with the answers of the released commit, never with those of this one")

// releasedBinary returns the path of release 0.1.0, built from the repository's history.
func releasedBinary(t testing.TB) string {
	t.Helper()
	need(t, "git", "tar", "go")
	if exec.Command("git", "cat-file", "-e", releasedCommit).Run() != nil {
		t.Skip("needs the released commit " + releasedCommit)
	}
	path, err := buildRelease()
	must(t, err)
	return path
}

// buildRelease keeps the binary between runs, since the commit cannot change.
var buildRelease = sync.OnceValues(func() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "timebox-test", releasedCommit+"-"+runtime.GOOS+"-"+runtime.GOARCH)
	path := filepath.Join(dir, "timebox")
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	cmd := exec.Command("sh", "-ec", `mkdir -p "$1"; source=$(mktemp -d "$1/source.XXXXXX"); trap 'rm -rf "$source"' EXIT
		git -C ../.. archive "$2" | tar -xC "$source"
		CGO_ENABLED=0 go build -C "$source" -buildvcs=false -o timebox .
		mv "$source/timebox" "$1"`, "sh", dir, releasedCommit)
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("building the release: %w\n%s", err, output)
	}
	return path, nil
})

// binaryToAsk is the binary under test, or with -ask-release the released one.
func binaryToAsk(t testing.TB) string {
	if *askRelease {
		return releasedBinary(t)
	}
	return binary
}

func TestReleasedStableBytes(t *testing.T) { replayTranscripts(t, "stable") }

func TestReleasedRecordsAreRead(t *testing.T) {
	need(t, "jq")
	replayTranscripts(t, "records")
}

// prelude is what a transcript's shell lines can use.
const prelude = `timebox() { "$TIMEBOX" "$@"; }
stable() { timebox --stable "$@"; }
finished_job() { timebox --background -C / --id a "$@" >/dev/null; timebox proc wait a >/dev/null; }
sample() { mkdir -p .state/jobs; cp -R "$SAMPLES/$1" .state/jobs; }
`

// replayTranscripts runs each "$ " line of a folder's files in a box of its own. The lines that follow it, up to the
// next, are its stdout and exit status.
func replayTranscripts(t *testing.T, folder string) {
	t.Parallel()
	paths, err := filepath.Glob(filepath.Join(releasedData, folder, "*.txt"))
	must(t, err)
	equal(t, len(paths) > 0, true)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		must(t, err)
		parts := strings.Split(strings.TrimSuffix(string(content), "\n"), "\n$ ")
		equal(t, len(parts) > 1 && strings.HasPrefix(parts[0], "#"), true)
		if *askRelease {
			t.Cleanup(func() { must(t, os.WriteFile(path, []byte(strings.Join(parts, "\n$ ")+"\n"), 0o600)) })
		}
		for i := 1; i < len(parts); i++ {
			line, want, _ := strings.Cut(parts[i], "\n")
			t.Run(filepath.Base(path)+"/"+strconv.Itoa(i), func(t *testing.T) {
				printed := replay(newBox(t), line)
				got := abridge(printed)
				if *askRelease {
					parts[i] = line + "\n" + got
				} else if got != want {
					t.Errorf("$ %s\n%s\nbut release 0.1.0 gave\n%s\nThe whole output:\n%s", line, got, want, printed)
				}
			})
		}
	}
}

func replay(b *box, line string) string {
	b.env = append(b.env, "TIMEBOX="+binaryToAsk(b.t), "SAMPLES="+mustAbs("../../testdata/records/v1"))
	if strings.Contains(line, "$DEAD") {
		need(b.t, "curl")
		port, err := blackHole("127.0.0.1", b.t.Cleanup)
		must(b.t, err)
		b.env = append(b.env, "DEAD="+strconv.Itoa(port))
	}
	c := b.command("bash", "-c", prelude+line).start()
	status := shellStatus(c.wait())
	return fmt.Sprintf("%sexit %d", &c.stdout, status)
}

// abridge keeps the files small: a digest stands for the middle of a long line.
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
	b, path := newBox(t), filepath.Join(releasedData, "names.txt")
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
			t.Errorf("release 0.1.0 had, and this binary lacks: %s", name)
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
