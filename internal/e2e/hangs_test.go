//go:build unix

package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

var allHangs = flag.Bool("all-hangs", false, "also run the hangs that need a compiler, a test runner or several seconds")

// hang is a file of testdata/hangs. Its head has a line of prose, and then these keys:
//
//	run, build   shell text that hangs, and text to run before it
//	needs        programs without which it is skipped
//	limit, flags how timebox is called
//	kind         the kinds that are right
//	step, advice the current step, and words of the suggestion
//	never        a pattern that the message and the suggestion must not match
//	quick        set if it runs without -all-hangs
//
// The location must be a line that is marked HERE, if there is one. It may also be one marked MAYBE.
// A line marked SHOWN, or SHOWN HERE, must be in the stack or among the related places.
type hang struct {
	head  map[string]string
	files map[string]string
}

func readHang(t *testing.T, path string) hang {
	archive, err := txtar.ParseFile(path)
	must(t, err)
	h := hang{map[string]string{}, map[string]string{}}
	for line := range strings.Lines(string(archive.Comment)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		h.head[key] = value
	}
	for _, file := range archive.Files {
		h.files[file.Name] = string(file.Data)
	}
	return h
}

func TestHangs(t *testing.T) {
	needStacks(t)
	t.Parallel()
	paths, err := filepath.Glob("../../testdata/hangs/*.txtar")
	must(t, err)
	equal(t, len(paths) >= 20, true)
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			h := readHang(t, path)
			if h.head["quick"] == "" && !*allHangs {
				t.Skip("needs -all-hangs")
			}
			need(t, strings.Fields(h.head["needs"])...)
			h.try(t, newBox(t))
		})
	}
}

func needStacks(t testing.TB) {
	t.Helper()
	needLinuxBackEnd(t)
	if runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		t.Skip("needs amd64 or arm64")
	}
}

func (h hang) try(t *testing.T, b *box) {
	for name, content := range h.files {
		must(t, os.MkdirAll(filepath.Dir(b.path(name)), 0o700))
		must(t, os.WriteFile(b.path(name), []byte(content), 0o600))
	}
	// The box has a home of its own, which would hide the toolchains and their caches.
	cache, _ := os.UserCacheDir()
	home, _ := os.UserHomeDir()
	b.env = append(b.env, "XDG_CACHE_HOME="+cache, "RUSTUP_HOME="+filepath.Join(home, ".rustup"), "GOFLAGS=-buildvcs=false")
	if h.head["build"] != "" {
		output, err := b.command("sh", "-c", h.head["build"]).withoutCapture().CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	r := b.run(append(strings.Fields(h.head["flags"]), h.head["limit"], "-c", h.head["run"])...).fails("TIMEOUT")
	t.Log(r.Get("error.message"))
	if mistakes := h.mistakes(r); len(mistakes) > 0 {
		t.Errorf("wrong: %s, in %.2000s", strings.Join(mistakes, ", "), r.Raw)
	}
}

func (c *call) withoutCapture() *call {
	c.Stdout, c.Stderr = nil, nil
	return c
}

func (h hang) mistakes(r result) (mistakes []string) {
	location := r.Get("error.diagnosis.location").Str
	marked := func(word string) (places []string) {
		for name, content := range h.files {
			for i, line := range strings.Split(content, "\n") {
				if strings.HasSuffix(line, " "+word) || strings.HasSuffix(line, " "+word+" HERE") {
					places = append(places, name+":"+strconv.Itoa(i+1))
				}
			}
		}
		return places
	}
	for what, wrong := range map[string]bool{
		"the kind":    !slices.Contains(strings.Fields(h.head["kind"]), r.Get("error.diagnosis.kind").Str),
		"no line":     location == "" && len(marked("HERE")) > 0,
		"the line":    location != "" && !slices.Contains(append(marked("HERE"), marked("MAYBE")...), location),
		"the message": !strings.HasSuffix(r.Get("error.message").Str, location),
		"the stack":   location != "" && !strings.Contains(placesIn(r), location),
		"a side":      slices.ContainsFunc(marked("SHOWN"), func(place string) bool { return !strings.Contains(placesIn(r)+relatedIn(r), place+"\n") }),
		"a claim":     h.head["never"] != "" && regexp.MustCompile(h.head["never"]).MatchString(r.Get("error.message").Str+" "+r.Get("error.suggestion").Str),
		"the size":    len(r.Get("error").Raw) > 2000,
		"the step":    h.head["step"] != "" && r.Get("data.current_step").Str != h.head["step"],
		"the advice":  !strings.Contains(r.Get("error.suggestion").Str, h.head["advice"]),
	} {
		if wrong {
			mistakes = append(mistakes, what)
		}
	}
	return mistakes
}

func placesIn(r result) (places string) {
	for _, frame := range r.Get("error.diagnosis.stack").Array() {
		places += fmt.Sprintln(frame.Get("file").Str + ":" + frame.Get("line").Raw)
	}
	return places
}

func relatedIn(r result) (places string) {
	for _, location := range r.Get("error.diagnosis.related.#.location").Array() {
		places += location.Str + "\n"
	}
	return places
}
