//go:build unix

package project

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pelletier/go-toml/v2"
	"pgregory.net/rapid"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/testkit"
)

func init() { testkit.FixSeed() }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func folderWith(t testing.TB, name, content string) string {
	t.Helper()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	return dir
}

func numbered(format string, count int) string {
	var text strings.Builder
	for n := range count {
		fmt.Fprintf(&text, format, n)
	}
	return text.String()
}

func wantRefusal(t *testing.T, dir, message string) {
	t.Helper()
	_, err := Detect(dir)
	problem, ok := errors.AsType[*report.Problem](err)
	if !ok || problem.Code != envelope.InvalidArgument || !strings.Contains(problem.Message, message) {
		t.Errorf("got %v, want a refusal with %q", err, message)
	}
}

func wantScripts(t *testing.T, dir string, count int) {
	t.Helper()
	scripts, err := Detect(dir)
	if err != nil || len(scripts) != count {
		t.Errorf("got %d scripts and %v, want %d", len(scripts), err, count)
	}
}

func TestFileAboveTheSizeLimitIsRefused(t *testing.T) {
	for name, limitMiB := range map[string]int64{"package.json": 8, "go.mod": 8, "Makefile": 8, "justfile": 8, "Cargo.toml": 4, "PYPROJECT.TOML": 4} {
		for _, size := range []int64{limitMiB<<20 + 1, 4 << 30} {
			dir := folderWith(t, name, "")
			must(t, os.Truncate(filepath.Join(dir, name), size))
			wantRefusal(t, dir, fmt.Sprintf("%s is larger than %d MiB", name, limitMiB))
		}
	}
}

func TestFileAtTheSizeLimitIsRead(t *testing.T) {
	wantScripts(t, folderWith(t, "Makefile", strings.Repeat("#", maxFileSize-3)+"\na:"), 1)
}

func memberOf(t *testing.T, workspace string) string {
	member := filepath.Join(workspace, "member")
	must(t, os.Mkdir(member, 0o700))
	must(t, os.WriteFile(filepath.Join(member, "package.json"), []byte(`{"scripts":{"a":"x"}}`), 0o600))
	return member
}

func TestParentPackageFileAboveTheSizeLimitIsRefused(t *testing.T) {
	workspace := folderWith(t, "package.json", "")
	must(t, os.Truncate(filepath.Join(workspace, "package.json"), 4<<30))
	wantRefusal(t, memberOf(t, workspace), filepath.Join(workspace, "package.json")+" is larger")
}

func TestFIFOsAndDevicesArePassedOver(t *testing.T) {
	for _, create := range []func(path string) error{
		func(path string) error { return syscall.Mkfifo(path, 0o600) },
		func(path string) error { return os.Symlink("/dev/zero", path) },
	} {
		dir := t.TempDir()
		for _, source := range sources {
			must(t, create(filepath.Join(dir, source.names[0])))
		}
		wantScripts(t, dir, 0)
		wantScripts(t, memberOf(t, dir), 1)
	}
}

func TestTooManyNamesAreRefused(t *testing.T) {
	wantScripts(t, folderWith(t, "Makefile", numbered("t%d ", maxNames)+":"), maxNames)
	for name, content := range map[string]string{
		"Makefile":     numbered("t%d ", maxNames+1) + ":",
		"justfile":     numbered("t%d:\n", maxNames+1),
		"package.json": `{"scripts":{` + numbered(`"t%d":"",`, maxNames) + `"last":""}}`,
		"Cargo.toml":   strings.Repeat("a.", maxNames) + "a = 1",
	} {
		wantRefusal(t, folderWith(t, name, content), name+" has more than 200000")
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	wantRefusal(t, folderWith(t, "package.json", strings.Repeat("[", 1<<20)), "package.json:1:")
	wantRefusal(t, folderWith(t, "Cargo.toml", "a = "+strings.Repeat("[{a=", 1<<18)), "Cargo.toml:1:")
}

func TestContinuationLinesAreNotCopiedAgainAndAgain(t *testing.T) {
	content := "SRCS = \\\n" + numbered("\tsrc/file_%d.c \\\n", 40_000) + "\nall:\n"
	dir := folderWith(t, "Makefile", content)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	wantScripts(t, dir, 1)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 50*uint64(len(content)) {
		t.Errorf("%d bytes were allocated for a file of %d", allocated, len(content))
	}
}

func TestTOMLWithManyKeysIsRead(t *testing.T) {
	wantScripts(t, folderWith(t, "pyproject.toml", "[project.scripts]\n"+numbered("k%d = 'a:b'\n", 50_000)), 50_001)
}

func TestLatin1CommentIsHarmless(t *testing.T) {
	for _, mark := range []string{"", "\uFEFF"} {
		scripts, err := Detect(folderWith(t, "Makefile", mark+"# caf\xe9\nd\xe9but:\n"))
		if err != nil || len(scripts) != 1 || scripts[0].Name != "d\xe9but" {
			t.Errorf("got %+v and %v", scripts, err)
		}
	}
}

func TestTOMLIsRefusedWhereTheLibraryRefusesIt(t *testing.T) {
	key := rapid.StringMatching(`[ab](\.[ab]){0,2}`)
	line := rapid.Custom(func(t *rapid.T) string {
		form := rapid.SampledFrom([]string{
			"[K]", "[K]", "[[K]]", "[[K]]", "K = 1", "K = 1", "K = {K = 1, K = 2}", "K = [{K = 1}, [{K = 1, K = {}}]]", "# K", "K = [1", "K =",
		}).Draw(t, "form")
		for strings.Contains(form, "K") {
			form = strings.Replace(form, "K", key.Draw(t, "key"), 1)
		}
		return form
	})
	rapid.Check(t, func(t *rapid.T) {
		for _, lines := range rapid.SliceOfN(rapid.SliceOfN(line, 1, 5), 30, 30).Draw(t, "documents") {
			text := []byte(strings.Join(lines, "\n"))
			_, got := readTOML(file{name: "f", text: text})
			want := toml.Unmarshal(text, &struct{}{})
			if (got == nil) != (want == nil) {
				t.Fatalf("%s\ngot %v, want %v", text, got, want)
			}
			if decoding, ok := errors.AsType[*toml.DecodeError](want); ok {
				number, _ := decoding.Position()
				if !strings.HasPrefix(got.Error(), fmt.Sprintf("f:%d:", number)) {
					t.Fatalf("%s\ngot %v, want line %d", text, got, number)
				}
			}
		}
	})
}

func TestChainOfRunnersIsNotSearchedOverAndOver(t *testing.T) {
	for _, words := range [][]string{{"env"}, {"env", "npx", "uv"}, {"npx", "node"}} {
		if got := LimitForCommand(slices.Repeat(words, 5000)); got != 0 {
			t.Errorf("%v: got %v", words, got)
		}
	}
	if got := LimitForCommand(strings.Fields("env A=1 docker compose run uv run python -m pytest")); got != 2*time.Minute {
		t.Errorf("got %v", got)
	}
}

// BenchmarkDetect reads the costliest files that the limits allow.
func BenchmarkDetect(b *testing.B) {
	filled := func(before, unit, after string) string {
		return before + strings.Repeat(unit, (maxFileSize-len(before)-len(after))/len(unit)) + after
	}
	for name, content := range map[string]string{
		"continued/Makefile":    filled("A = ", "a\\\n", "\nall:"),
		"lines/Makefile":        filled("", "a\n", ""),
		"products/Makefile":     filled("", ". ", ":"),
		"targets/Makefile":      numbered("t%d:\n", maxNames),
		"lines/justfile":        filled("", "a\n", ""),
		"includes/Makefile":     filled("", "include a\n", ""),
		"quotes/justfile":       filled("a := (", "'' #\n", ")"),
		"attributes/justfile":   filled("[", "a,", "]"),
		"scripts/package.json":  `{"scripts":{` + numbered(`"t%d":"",`, maxNames-1) + `"last":""}}`,
		"nested/package.json":   filled(`{"a":[`, strings.Repeat("[", 9000)+strings.Repeat("]", 9000)+",", "1]}"),
		"keys/pyproject.toml":   "[project.scripts]\n" + numbered("k%d = 1\n", maxNames-2),
		"tables/Cargo.toml":     numbered("[t%d]\n", maxNames),
		"dotted/Cargo.toml":     strings.Repeat("a.", maxNames-1) + "a = 1",
		"array/Cargo.toml":      "a = [" + strings.Repeat("1,", maxTOMLSize/2-3) + "]",
		"arrayTable/Cargo.toml": strings.Repeat("[[a]]\n", maxTOMLSize/6),
	} {
		b.Run(name, func(b *testing.B) {
			dir := folderWith(b, filepath.Base(name), content)
			b.ReportAllocs()
			for b.Loop() {
				_, err := Detect(dir)
				must(b, err)
			}
		})
	}
}
