package capture

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/timebox/timebox/internal/excerpt"
)

func streamOf(t rapid.TB, options Options, raw string) *Stream {
	s, err := NewStream(options)
	if err != nil {
		t.Fatal(err)
	}
	s.Add([]byte(raw))
	return s
}

func textOf(e excerpt.Excerpt) string { return string(e.Head) + string(e.Tail) }

func keptBy(s *Stream) string {
	e, _ := s.Excerpt()
	return textOf(e)
}

type outcome struct {
	kept, unfiltered excerpt.Excerpt
	filtered         bool
	observed         string
	growth, lines    int64
	utf16            bool
}

// outcomeOf also looks at the stream on the way, which must change nothing.
func outcomeOf(t rapid.TB, options Options, raw []byte, chunkSize int) (o outcome) {
	var observed []byte
	options.Observe = func(text []byte) { observed = append(observed, text...) }
	s := streamOf(t, options, "")
	for i, chunk := range slices.Collect(slices.Chunk(raw, chunkSize)) {
		if s.Add(chunk); i&(i+1) == 0 && len(chunk) < len(raw) {
			s.Excerpt()
		}
	}
	o.kept, o.filtered = s.Excerpt()
	o.unfiltered, o.observed, o.growth, o.lines, o.utf16 = s.Unfiltered(), string(observed)+string(s.Pending()), s.Growth(), s.Lines(), s.FiltersUTF16()
	return o
}

func checkChunking(t rapid.TB, options Options, raw []byte, chunkSize int) outcome {
	whole, chunked := outcomeOf(t, options, raw, len(raw)+1), outcomeOf(t, options, raw, chunkSize)
	if !reflect.DeepEqual(whole, chunked) {
		t.Fatalf("whole %.300v\nin chunks %.300v", fmt.Sprint(whole), fmt.Sprint(chunked))
	}
	if hasControl([]byte(textOf(whole.kept) + whole.observed)) {
		t.Fatalf("a control character is left in %.300q", textOf(whole.kept))
	}
	return whole
}

func FuzzCleaner(f *testing.F) {
	f.Add([]byte("a\x1b[31mb\rc\n\x1b]0;t\x07\n\nd"), uint8(3), uint8(0))
	f.Add([]byte("one\r\n\x1b[1mtwo\x1b[K é\r\nthree\n\x1b[2A\x1b[3Cx\x1b[K\x1b[B\b\x1b[F\x1b[J\n\nlast line\n"), uint8(0), uint8(4))
	f.Fuzz(func(t *testing.T, raw []byte, size, columns uint8) {
		got := checkChunking(t, Options{Budget: 1 << 20, Columns: int(columns)}, raw, int(size)+1)
		if columns == 0 && textOf(got.kept) != string(Clean(raw)) {
			t.Fatalf("a stream keeps %q, Clean gives %q", textOf(got.kept), Clean(raw))
		}
		if !bytes.ContainsAny(raw, "AFM") && bytes.Count(raw, []byte("\r")) < 2 && (textOf(got.kept) != got.observed || got.lines != newlines(raw)) {
			t.Fatalf("without redrawing, kept %q and observed %q", textOf(got.kept), got.observed)
		}
	})
}

func TestNothingDependsOnChunking(t *testing.T) {
	pieces := []string{
		"\n", "\n", "\r\n", "\r", "\b", "ok", "error: é", "\x80", "\x00", byteOrderMark, "\x1b[31m", "\x1b[K", "\x1b[2K", "\x1b[A", "\x1b[3A", "\x1b[999F",
		"\x1b[2B", "\x1b[4C", "\x1b[D", "\x1b[G", "\x1b[J", "\x1b]0;t", "\x1b", "one\rtwo\rthree\r", strings.Repeat("a line\n", 3000), strings.Repeat("wide ", 4000),
		strings.Repeat("\x1b[32mgreen\x1b[0m line\r\n", 900),
	}
	rapid.Check(t, func(t *rapid.T) {
		raw := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 5, 50).Draw(t, "raw"), "")
		if rapid.IntRange(0, 15).Draw(t, "overlong") == 7 {
			raw += strings.Repeat("x", MaxLine) + raw
		}
		checkChunking(t, Options{
			Filter: rapid.SampledFrom([]Filter{{}, {}, {Grep: "^error", Context: 2}, {Grep: "line", Invert: true, Context: 9000}, {FirstLine: 3, LastLine: 4000}}).Draw(t, "filter"),
			Budget: rapid.SampledFrom([]int{50, 3000, 1 << 20}).Draw(t, "room"), FindFailures: true,
			Columns: rapid.SampledFrom([]int{0, 5, 200}).Draw(t, "columns"), SkipLines: rapid.Int64Range(0, 2).Draw(t, "skip"),
		}, []byte(raw), rapid.SampledFrom([]int{1, 7, 4096, 40_000}).Draw(t, "chunk"))
	})
}

func TestFramesAreObservedButOnlyTheLastIsKept(t *testing.T) {
	var observed string
	before := strings.Repeat("earlier\n", 20_000)
	s := streamOf(t, Options{Budget: 1 << 20, Observe: func(text []byte) { observed = string(text) }}, before+"a\nb\n")
	for i := range 201 {
		if s.Add(fmt.Appendf(nil, "\x1b[2A\x1b[2Ka %d\n", i)); observed != fmt.Sprintf("a %d\n", i) {
			t.Fatalf("frame %d: observed %q", i, observed)
		}
		s.Add(fmt.Appendf(nil, "\x1b[2Kb %d\n", i))
	}
	if got := strings.TrimPrefix(keptBy(s), before); got != "a 200\nb 200\n" || s.Lines() != 20_002 {
		t.Errorf("got %.80q in %d lines", got, s.Lines())
	}
}

func TestAWrappedLineTakesSeveralRows(t *testing.T) {
	for _, redraw := range []string{"\x1b[2A\x1b[J", "\x1b[A\x1b[2K\x1b[A\x1b[2K", "\x1b[2A"} {
		raw := "keep\n0123456789 a\n" + strings.Repeat(redraw+"0123456789 b\n", 3)
		if got := keptBy(streamOf(t, Options{Budget: 99, Columns: 10}, raw)); got != "keep\n0123456789 b\n" {
			t.Errorf("%q: got %q", redraw, got)
		}
	}
}

func TestGrowth(t *testing.T) {
	for _, c := range []struct {
		start, step string
		grows       bool
	}{
		{"", "line\n", true},
		{"wait", ".", true},
		{"wait", "\x1b[32m.\x1b[0m", true},
		{"a\nb\n", "\x1b[2A\x1b[Jlogged\na\nb\n", true},
		{"a\n\x1b[Ab\n", ".", true},
		{"| 0", "\r/ %d", false},
		{"| 0", "\x1b[2K\x1b[G/ %d", false},
		{"wait |", "\b/", false},
		{"wait |", "\x1b[D/", false},
		{"a\nb\n", "\x1b[2Aa %d\nb\n", false},
		{"a\nb\n", "\x1b[2F\x1b[Ja %d\nb\n", false},
		{"a\nb", "\x1b[2K\x1b[A\x1b[2K\x1b[Ga\nb %d", false},
		{"a\nb\n", "\x1b[2A\x1b[2K\ra %d\r\x1b[2B", false},
	} {
		s := streamOf(t, Options{Budget: 99}, c.start)
		for _, n := range []string{"9", "10", "100"} {
			before := s.Growth()
			if s.Add([]byte(strings.ReplaceAll(c.step, "%d", n))); s.Growth() > before != c.grows {
				t.Errorf("%q after %q: from %d to %d", c.step, c.start, before, s.Growth())
			}
		}
	}
}

func TestRangesAndContextAgreeWithTheSimpleWay(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		raw := strings.Repeat(rapid.StringMatching(`([abbb]{0,2}\n){0,20}`).Draw(t, "start"), rapid.SampledFrom([]int{1, 3000}).Draw(t, "times")) +
			rapid.StringMatching(`[ab]?`).Draw(t, "end")
		filter := Filter{
			Grep: "a", Invert: rapid.Bool().Draw(t, "invert"), Context: rapid.IntRange(1, 3).Draw(t, "context"),
			FirstLine: rapid.Int64Range(0, 5).Draw(t, "first"), LastLine: rapid.SampledFrom([]int64{0, 7, 30_000}).Draw(t, "last"),
			Head: rapid.Ptr(rapid.IntRange(0, 20), true).Draw(t, "head"),
		}
		lines := slices.Collect(strings.Lines(raw))
		if filter.LastLine > 0 {
			lines = lines[:min(len(lines), int(filter.LastLine))]
		}
		lines = lines[min(len(lines), max(0, int(filter.FirstLine)-1)):]
		var want []string
		previous := -1
		for i, line := range lines {
			near := lines[max(0, i-filter.Context):min(len(lines), i+filter.Context+1)]
			if slices.ContainsFunc(near, func(line string) bool { return strings.Contains(line, "a") != filter.Invert }) {
				if previous >= 0 && previous < i-1 {
					want = append(want, "--\n")
				}
				want, previous = append(want, line), i
			}
		}
		if filter.Head != nil {
			want = want[:min(len(want), *filter.Head)]
		}
		e, filtered := streamOf(t, Options{Filter: filter, Budget: 1 << 20}, raw).Excerpt()
		if got, want := textOf(e), strings.Join(want, ""); got != want || filtered != (got != raw) {
			t.Fatalf("got %.200q (filtered: %v), want %.200q", got, filtered, want)
		}
	})
}

func TestLinesKeepTheirNumbers(t *testing.T) {
	for _, c := range []struct {
		options  Options
		want     string
		first    int64
		filtered bool
	}{
		{Options{}, "1\n2\n3\n4", 1, false},
		{Options{SkipLines: 2}, "3\n4", 3, false},
		{Options{SkipLines: 9}, "", 10, false},
		{Options{Filter: Filter{FirstLine: 2, LastLine: 3}}, "2\n3\n", 2, true},
		{Options{SkipLines: 1, Filter: Filter{Tail: new(2)}}, "3\n4", 3, true},
		{Options{Filter: Filter{Grep: "[24]"}}, "2\n4", 0, true},
	} {
		c.options.Budget = 99
		s := streamOf(t, c.options, "1\n2\n3\n4")
		if e, filtered := s.Excerpt(); textOf(e) != c.want || e.FirstLine != c.first || filtered != c.filtered || s.Lines() != 3 {
			t.Errorf("%+v: got %q from line %d of %d, filtered: %v", c.options, textOf(e), e.FirstLine, s.Lines(), filtered)
		}
	}
}

func TestAByteOrderMarkDoesNotDefeatAnAnchor(t *testing.T) {
	const raw = byteOrderMark + "error one\n"
	if e, filtered := streamOf(t, Options{Filter: Filter{Grep: "^error"}, Budget: 99}, raw).Excerpt(); textOf(e) != "error one\n" || filtered {
		t.Errorf("got %q, filtered: %v", textOf(e), filtered)
	}
}

func TestAFilterNoticesUTF16(t *testing.T) {
	for raw, want := range map[string]bool{
		"\xff\xfee\x00": true, "e\x00r\x00r\x00\n\x00": true, "\x00e\x00r\x00r\x00\n": true, "a.txt\x00b.txt\x00c.txt\x00": false,
	} {
		if got := streamOf(t, Options{Filter: Filter{Grep: "error"}, Budget: 99}, raw).FiltersUTF16(); got != want {
			t.Errorf("%q: got %v", raw, got)
		}
	}
}

func TestLinesThatEndInCRAreKept(t *testing.T) {
	for _, text := range []string{
		"error one\nfine two\n",
		"name,growth %\nAnna,3\nBob,4\nCarla,5\n\nLi,6 \nEve,7%\n",
		"first\nsecond\nthird, with no end",
		"INFO starting up\nINFO ready\nINFO listening now\nINFO done\n",
		"name,share\nalice,10%\nbob,20%\n",
		"1,2,3\n4,5,6\n",
		"user001,active\nuser002,active\nuser003,active\n",
		"1,20,300\n2,3,4\n3,40,5\n4,5,6\n",
		strings.Repeat("alpha\nbeta\n", 50_000),
	} {
		raw, want := strings.ReplaceAll(text, "\n", "\r"), strings.ReplaceAll(text, "\n\n", "\n")
		if got := textOf(checkChunking(t, Options{Budget: 1 << 20}, []byte(raw), 3).kept); got != want {
			t.Errorf("got %.200q, want %.200q", got, want)
		}
	}
}

func TestAMeterLeavesItsLastFrame(t *testing.T) {
	for raw, want := range map[string]string{
		"Loading\rDone":                                "Done",
		"fetching\runpacking\rdone\n":                  "done\n",
		"fetch 10%\runpack 50%\rlink 70%\rstrip 90%\r": "strip 90%",
		"fetch  \runpack \rlink   \rstrip  \r":         "strip  ",
		"\rfetching\runpacking\rlinking\rdone\n":       "done\n",
		"fetching\r\x1b[Kunpacking\r\x1b[Kend\r":       "end",
		"999 KiB read\r1 MiB read\r2 MiB read\r":       "2 MiB read",
		"1,024 read, 1,5%\r2,048 read, 3,0%\r":         "2,048 read, 3,0%",
		"copied\t10%\rcopied\t50%\rcopied\t90%\r":      "copied\t90%",
		"cpu\t50%\rmem\t20%\rdisk\t91%\r":              "cpu\t50%\nmem\t20%\ndisk\t91%\n",
		"100\r99\r10\r9\r":                             "9",
	} {
		if got := string(Clean([]byte(raw))); got != want {
			t.Errorf("%q: got %q, want %q", raw, got, want)
		}
	}
}

func TestALongRunOfFramesStaysAMeterWhenItsWordsChange(t *testing.T) {
	raw := strings.Repeat("copying\r", maxHeld/4) + "linking\rstripping\rdone\n"
	if got := string(Clean([]byte(raw))); got != "done\n" {
		t.Errorf("got %d bytes, from %.40q", len(got), got)
	}
}

func TestTheLastLinesOutliveAFilter(t *testing.T) {
	options := Options{Filter: Filter{Grep: "FAIL"}, Budget: 99}
	e := streamOf(t, options, strings.Repeat("line\n", 50_000)+"why").Unfiltered()
	if want := strings.Repeat("line\n", 19) + "why"; textOf(e) != want || e.FirstLine != 49_982 {
		t.Errorf("got %q from line %d", textOf(e), e.FirstLine)
	}
	if e := streamOf(t, options, strings.Repeat("x", 9000)).Unfiltered(); len(e.Tail) != unfilteredBudget || e.Size() != 9000 {
		t.Errorf("kept %d of %d bytes", len(e.Tail), e.Size())
	}
}

func BenchmarkStream(b *testing.B) {
	for name, line := range map[string]string{
		"plain":   "2026-01-02T03:04:05Z INFO worker 7 finished item 123456 in 12ms\n",
		"colours": "\x1b[2m2026-01-02T03:04:05Z\x1b[0m \x1b[32mINFO\x1b[0m worker 7 finished item \x1b[1m123456\x1b[0m in 12ms\n",
		"bar":     "\rdownloading 45% of 80MB",
		"frames":  "layer a: 12.5MB of 80MB\nlayer b: 40.1MB of 95MB\n\x1b[2A\x1b[J",
	} {
		b.Run(name, func(b *testing.B) {
			raw := bytes.Repeat([]byte(line), 128<<10/len(line))
			s := streamOf(b, Options{Budget: 24_000}, "")
			b.SetBytes(int64(len(raw)))
			for b.Loop() {
				s.Add(raw)
			}
		})
	}
}
