package jobstore

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/report"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func create(t *testing.T, s *Store, naming Naming, info Info) *Owner {
	t.Helper()
	o, err := s.Create(naming, info)
	must(t, err)
	t.Cleanup(o.lock.Close)
	return o
}

func finish(t *testing.T, o *Owner) Record {
	t.Helper()
	must(t, o.Finish(report.Success(&envelope.Data{Process: envelope.Process{Exit: &envelope.Exit{}}})))
	return o.Record()
}

func TestLogKeepsHeadAndTailWithinItsShareOfTheDisk(t *testing.T) {
	content := make([]byte, 21<<20+12345)
	for i := range content {
		content[i] = byte(i ^ i>>8 ^ i>>16)
	}
	for _, foreground := range []bool{false, true} {
		o := create(t, &Store{dir: t.TempDir()}, Naming{ID: "a"}, Info{Foreground: foreground})
		for chunk := range slices.Chunk(content, 70001) {
			o.Log.Write(0, chunk)
			o.Log.Write(1, chunk)
		}
		record := finish(t, o)
		reader := record.OpenReader()
		var at, gapStart, gapEnd Position
		reader.Combined(at, Sink{
			Text: func(stream int, raw []byte) {
				if !bytes.HasPrefix(content[at[stream]:], raw) {
					t.Fatalf("wrong bytes at %v", at)
				}
				at[stream] += int64(len(raw))
			},
			Gap: func(stream int, size int64) {
				if gapStart[stream] == 0 {
					gapStart[stream] = at[stream]
				}
				at[stream] += size
				gapEnd[stream] = at[stream]
			},
		})
		reader.Close()
		size, _ := usage(record.Path)
		if end := int64(len(content)); at != (Position{end, end}) || gapStart[1] < 8<<20 || end-gapEnd[1] < 256<<10 || size > 32<<20 {
			t.Errorf("read to %v with a gap from %v to %v, in %d bytes of disk", at, gapStart, gapEnd, size)
		}
	}
}

func TestPruneGoesByAgeThenSizeAndSparesTheLiving(t *testing.T) {
	s := &Store{dir: t.TempDir()}
	create(t, s, Naming{ID: "live"}, Info{})
	for id, age := range map[string]time.Duration{"expired": 8 * 24 * time.Hour, "older": 2 * time.Hour, "newer": time.Hour} {
		o := create(t, s, Naming{ID: id}, Info{})
		if record := o.Record(); id != "expired" {
			must(t, os.WriteFile(record.path("stdout.0"), nil, fileMode))
			must(t, os.Truncate(record.path("stdout.0"), 300<<20))
		}
		record := finish(t, o)
		must(t, os.Chtimes(record.path(endFile), time.Time{}, time.Now().Add(-age)))
	}
	s.Tidy()
	if left, _ := s.List(); len(left) != 2 || left[0].ID != "live" || left[1].ID != "newer" {
		t.Errorf("%d records are left", len(left))
	}
}

func TestPruneClearsWhatACrashLeftButNotWorkUnderWay(t *testing.T) {
	s := &Store{dir: t.TempDir()}
	ages := map[string]time.Duration{".new-a": 0, ".old-a": 0, ".new-b": 2 * time.Hour, ".old-b": 2 * time.Hour}
	for name, age := range ages {
		must(t, os.Mkdir(filepath.Join(s.dir, name), 0o700))
		must(t, os.Chtimes(filepath.Join(s.dir, name), time.Time{}, time.Now().Add(-age)))
	}
	s.Tidy()
	for name, age := range ages {
		if _, err := os.Stat(filepath.Join(s.dir, name)); (err == nil) != (age == 0) {
			t.Errorf("%s, which is %v old: its stat gives %v", name, age, err)
		}
	}
}

func TestPruneTakesLogsFirstAndUnreadResultsLast(t *testing.T) {
	s := &Store{dir: t.TempDir()}
	// Each is newer than the one before, and all of it is read but the first.
	add := func(id string, mebibytes int64, age time.Duration, want string) {
		t.Helper()
		o := create(t, s, Naming{ID: id}, Info{Foreground: strings.HasPrefix(id, "log")})
		record := o.Record()
		must(t, os.WriteFile(record.path("stdout.0"), nil, fileMode))
		must(t, os.Truncate(record.path("stdout.0"), mebibytes<<20))
		finish(t, o)
		ended := time.Now().Add(-age)
		must(t, os.Chtimes(record.path(endFile), time.Time{}, ended))
		if id == "unread" {
			must(t, os.Chtimes(record.path(readsFile), time.Time{}, ended.Add(-time.Second)))
		}
		left, _ := s.Tidy()
		var ids []string
		for _, r := range left {
			ids = append(ids, r.ID)
		}
		if slices.Sort(ids); strings.Join(ids, " ") != want {
			t.Fatalf("after %s, %v are left, want %s", id, ids, want)
		}
	}
	add("unread", 200, 9*time.Hour, "unread")
	add("job1", 200, 8*time.Hour, "job1 unread")
	add("log1", 60, 7*time.Hour, "job1 log1 unread")
	add("log2", 60, 6*time.Hour, "job1 log2 unread")
	add("job2", 100, 5*time.Hour, "job2 log2 unread")
}

func TestPruneSparesAResultThatWasJustRead(t *testing.T) {
	s := &Store{dir: t.TempDir()}
	for i, id := range []string{"build", "server1", "server2"} {
		o := create(t, s, Naming{ID: id}, Info{})
		record, ended := o.Record(), time.Now().Add(-time.Duration(1+i)*time.Hour)
		must(t, os.WriteFile(record.path("stdout.0"), nil, fileMode))
		must(t, os.Truncate(record.path("stdout.0"), []int64{20, 250, 250}[i]<<20))
		finish(t, o)
		must(t, os.Chtimes(record.path(endFile), time.Time{}, ended))
		if id != "build" {
			must(t, os.Chtimes(record.path(readsFile), time.Time{}, ended.Add(-time.Second)))
		}
	}
	left, _ := s.Tidy()
	if len(left) != 2 || slices.ContainsFunc(left, func(r *Record) bool { return r.ID == "server2" }) {
		t.Errorf("%d are left, or the oldest is", len(left))
	}
}

func TestScriptNameIsTheIDUnlessItIsTaken(t *testing.T) {
	s, dev := &Store{dir: t.TempDir()}, Naming{Name: "dev", Bare: true}
	first := create(t, s, dev, Info{Dir: "/a"})
	whileLive := create(t, s, dev, Info{Dir: "/a"}).Record().ID
	finish(t, first)
	elsewhere, again := create(t, s, dev, Info{Dir: "/b"}).Record().ID, create(t, s, dev, Info{Dir: "/a"}).Record().ID
	odd := create(t, s, Naming{Name: "../test:e2e", Bare: true}, Info{}).Record().ID
	if !strings.HasPrefix(whileLive, "dev-") || !strings.HasPrefix(elsewhere, "dev-") || again != "dev" || !strings.HasPrefix(odd, "test-e2e-") {
		t.Errorf("got %q, %q, %q and %q", whileLive, elsewhere, again, odd)
	}
}
