//go:build linux && !standin

package node

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/remote"
	"github.com/timebox/timebox/internal/stack/stacktest"
	v8 "github.com/timebox/timebox/internal/stack/v8"
)

var (
	others  = flag.String("nodes", "", "more Node programs to test, separated by commas")
	modules = flag.String("node-modules", "", "a node_modules folder with jest, mocha, tsx or vitest")
)

type files = stacktest.Files

// start runs a program until it has made the file "up".
func start(t testing.TB, dir string, command ...string) *stacktest.Program {
	program := stacktest.StartIn(t, dir, command...)
	program.Until("the file up", func() bool {
		_, err := os.Stat(program.Dir + "/up")
		return err == nil
	})
	return program
}

const (
	up    = "require('fs').writeFileSync('up', '');"
	alive = "require('net').createServer().listen(0, '127.0.0.1').unref(); new MessageChannel().port1.on('message', console.log);\n"
	spin  = "function pages() {\n  for (let p = 0; p !== 7; p = (p + 2) % 1000); // HERE\n}\n"
	// stuck awaits an event through a library's async function.
	stuck = "const bus = globalThis.bus = new (require('events'))();\nasync function open() {\n  " + up + "\n  await require('events').once(bus, 'ready'); // HERE\n}\n"
)

// wide shifts positions that are counted in bytes, or in characters, away from those in UTF-16 units.
var wide = "// " + strings.Repeat("é😀", 60) + "\n"

func shows(marks ...string) func(*stack.Dump) string {
	return func(dump *stack.Dump) string {
		for _, mark := range marks {
			if !slices.ContainsFunc(dump.Threads, func(t stack.Thread) bool {
				return slices.ContainsFunc(t.Frames, func(f stack.Frame) bool { return f.Own && stacktest.Marks(f, mark) })
			}) {
				return mark + " is not shown"
			}
		}
		return ""
	}
}

func TestCalls(t *testing.T) {
	const nested = `function inner(p) {
  return (p + 2) % 1000; // ALSO
}
function outer() {
  for (let p = 0; p !== 7; p = inner(p)) /^(a+)+$/.test(p === 998 && ++outer.turns > 2e4 ? 'a'.repeat(60) + (` + "require('fs').writeFileSync('up', ''), '!'" + `) : ''); // HERE
}
outer.turns = 0;
outer(); // CALLER`
	const twoLoops = "function pages() {\n  for (let i = 0; i < 3e7; i++) pages.sum += i;\n  " + up + "\n  for (let s = 'abc'.repeat(999); s.indexOf('d' + pages.sum) < 0;); // HERE\n}\npages.sum = 0; pages()"
	// Its bytecode is long, and has wide operands.
	long := "function pages() {\n" + strings.Repeat("  pages.a = [pages.b, 70000];\n", 300) + "  for (let p = 0; p !== 7; p = (p + 2) % 1000); // HERE\n  pages.c = 1;\n}\n"
	running := stacktest.Want{Function: "pages", Wait: stack.Running}
	stacktest.Each(t, "node", *others, func(t *testing.T, node string) {
		for name, c := range map[string]struct {
			file, source, flags string
			want                stacktest.Want
		}{
			"optimised":       {"a.js", wide + spin + up + "pages()", "", running},
			"interpreted":     {"a.js", long + up + "pages()", "--jitless", running},
			"baseline":        {"a.js", long + up + "pages()", "--always-sparkplug --no-use-osr", running},
			"a later loop":    {"a.js", twoLoops, "", running},
			"inlined callers": {"a.js", nested, "", stacktest.Want{Function: "outer", Wait: stack.Running, Check: shows("CALLER")}},
			"a module":        {"a (b) 100%.mjs", "import fs from 'fs';\n" + spin + "fs.writeFileSync('up', ''); pages()", "", running},
			"as saved":        {"a.js", "\uFEFF" + strings.ReplaceAll(spin, "\n", "\r\n") + up + "pages()", "", running},
			"allocating":      {"a.js", "function pages() {\n  for (let a = []; ; a = a.length > 1e4 ? [] : a) a.push({a: [a.length]}); // HERE\n}\n" + up + "pages()", "--single-threaded-gc", running},
			"a worker": {
				"a.js", spin + "const w = require('worker_threads');\nif (w.isMainThread) (async () => {\n  await require('events').once(new w.Worker(__filename), 'exit'); // WAITS\n})(); else { " + up + " pages() }",
				"",
				stacktest.Want{Function: "pages", Wait: stack.Running, Check: shows("WAITS")},
			},
			"blocked":  {"a.js", "function lock() {\n  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0); // HERE\n}\n" + up + "lock()", "", stacktest.Want{Function: "lock"}},
			"execSync": {"a.js", "exports.run = () =>\n  require('child_process').execSync('touch up; sleep 600'); // HERE\nexports.run()", "", stacktest.Want{Function: "exports.run"}},
		} {
			t.Run(name, func(t *testing.T) {
				command := slices.Concat([]string{node}, strings.Fields(c.flags), []string{c.file})
				start(t, files{c.file: c.source}.Write(t), command...).Settle(c.want.Wait == stack.Running).Expect(Read, c.want)
			})
		}
	})
}

func TestAwaits(t *testing.T) {
	const ticker = "setInterval(() => {}, 6e5); (async function consume() { await new Promise(r => globalThis.idle = r) })();\n"
	const main = "async function main() {\n  await %s; // CALLER\n}\nmain()"
	blocked := stacktest.Want{Function: "open", Wait: stack.Blocked, Check: shows("CALLER")}
	timed := stacktest.Want{Function: "open", Wait: stack.Timed, Check: shows("CALLER")}
	waits := func(what string) string {
		return "async function open() {\n  " + up + "\n  await " + what + "; // HERE\n}\n"
	}
	stacktest.Each(t, "node", *others, func(t *testing.T, node string) {
		for name, c := range map[string]struct {
			source string
			want   stacktest.Want
		}{
			"beside a ticker and an idle task": {ticker + stuck + fmt.Sprintf(main, "open()"), blocked},
			"all and finally":                  {ticker + stuck + fmt.Sprintf(main, "Promise.all([1, open().finally(() => {})])"), blocked},
			"race":                             {ticker + stuck + fmt.Sprintf(main, "Promise.race([open().then(x => x), new Promise(() => {})])"), blocked},
			"a closure":                        {ticker + stuck + fmt.Sprintf(main, "new Promise(done => { open().then(() => done()) })"), blocked},
			"beside a consumer without a name": {strings.Replace(ticker, " consume", "", 1) + stuck + fmt.Sprintf(main, "open()"), blocked},
			"an entry point with a catch":      {ticker + stuck + "async function run() {\n  await open(); // CALLER\n}\nrun().catch(console.error)", blocked},
			"a child that nobody listens to":   {"require('child_process').spawn('sleep', ['600']);\n" + stuck + fmt.Sprintf(main, "open()"), blocked},
			"a generator": {
				ticker + stuck + "async function* rows() { yield 1; yield await open() }\nasync function main() {\n  for await (const row of rows()); // CALLER\n}\nmain()", blocked,
			},
			"a timer":          {waits("new Promise(done => setTimeout(done, 6e5))") + fmt.Sprintf(main, "open()"), timed},
			"timers/promises":  {waits("require('timers/promises').setTimeout(6e5)") + fmt.Sprintf(main, "open()"), timed},
			"an interval":      {waits("new Promise(done => setInterval(() => globalThis.ready && done(), 6e5))") + fmt.Sprintf(main, "open()"), timed},
			"a child":          {waits("require('util').promisify(require('child_process').exec)('sleep 600')") + "open()", stacktest.Want{Function: "open", Wait: stack.ForChild}},
			"a sole candidate": {alive + stuck + "open()", stacktest.Want{Function: "open", Wait: stack.Blocked}},
			"optimised": {
				alive + "async function open(last) {\n  await 0;\n  if (last) " + up + "\n  await (last ? globalThis.kept = new Promise(() => {}) : 0); // HERE\n  await 0;\n}\n" +
					"async function main() {\n  for (let i = 0; ; i++) await open(i > 1e5); // CALLER\n}\nmain()", blocked,
			},
		} {
			t.Run(name, func(t *testing.T) {
				start(t, files{"a.js": c.source}.Write(t), node, "a.js").Settle(false).Expect(Read, c.want)
			})
		}
		t.Run("the top level of a module", func(t *testing.T) {
			dir := files{"a.mjs": "import {open} from './b.cjs';\nawait open(); // CALLER", "b.cjs": ticker + stuck + "exports.open = open"}.Write(t)
			start(t, dir, node, "a.mjs").Settle(false).Expect(Read, blocked)
		})
		t.Run("a library's timer is a candidate too", func(t *testing.T) {
			if dump := readAtRest(t, node, "setInterval(Date.now, 6e5);"+stuck+"open()"); !dump.Undecided {
				t.Error(stacktest.Format(dump))
			}
		})
		t.Run("several candidates", func(t *testing.T) {
			dump := readAtRest(t, node, ticker+stuck+"open()")
			if !dump.Undecided || len(dump.Threads) != 3 {
				t.Error(stacktest.Format(dump))
			}
		})
	})
}

func readAtRest(t *testing.T, node, source string) *stack.Dump {
	dump, err := Read(t.Context(), start(t, files{"a.js": source}.Write(t), node, "a.js").Settle(false).Root())
	if err != nil {
		t.Fatal(err)
	}
	return dump
}

func TestWhatKeepsItAlive(t *testing.T) {
	const listen = ".listen(0, '127.0.0.1', () => {" + up + "})"
	stacktest.Each(t, "node", *others, func(t *testing.T, node string) {
		for want, source := range map[string]string{
			`an interval of 10m`: "setTimeout(() => {}, 7e5).unref(); clearTimeout(setTimeout(() => {}, 8e5));\nsetInterval(() => {}, 6e5); // HERE\n" + up,
			`20 servers`: "for (let i = 0; i < 19; i++) require('http').createServer().listen(0, '127.0.0.1')\n" +
				"require('http').createServer((request) => {}) // HERE\n" + listen,
			`a server on port \d+`: "require('http').createServer((request) => {}) // HERE\n" + listen,
			`a file watcher`:       "require('fs').watch(__filename, () => {}); // HERE\n" + up,
			`a child \(pid \d+\)`:  "require('child_process').spawn('sleep', ['600']).once('close', () => {}); // HERE\n" + up,
			`a worker thread`:      "const w = require('worker_threads');\nif (w.isMainThread) new w.Worker(__filename); else {\n  w.parentPort.on('message', () => {}); // HERE\n" + up + "}",
			`a timer of 10m`:       "setTimeout(function later() {}.bind(null), 6e5); // HERE\n" + up,
			`a connection to [\d.]+:\d+`: "const net = require('net'), s = net.createServer(c => { c.unref(); s.close();" + up + "}).listen(0, '127.0.0.1', () =>\n" +
				"  net.connect(s.address().port, '127.0.0.1').on('data', () => {})); // HERE",
		} {
			t.Run(want, func(t *testing.T) {
				dump := readAtRest(t, node, source)
				named := regexp.MustCompile("^" + want + "$").MatchString(strings.Join(dump.KeepsAlive, ", "))
				if !named || dump.Undecided || !stacktest.Marks(stacktest.Place(dump), "HERE") || !dump.Threads[0].Uncalled {
					t.Error(stacktest.Format(dump))
				}
			})
		}
		t.Run("a ticker beside a server without a line", func(t *testing.T) {
			if dump := readAtRest(t, node, "setInterval(() => {}, 6e5); require('http').createServer()"+listen); !dump.Undecided {
				t.Error(stacktest.Format(dump))
			}
		})
	})
}

func TestLinesAreThoseOfTheSource(t *testing.T) {
	// The first line is the compiler's own, and the second comes from the fourth of the source.
	const compiled, mappings = "const helper = f => f();\nhelper(function pages() { " + up + " for (;;); });\n", `{"version":3,"sources":["../src/a.ts"],"mappings":";AAGA"}`
	const source = "type A = 1;\n\n\npages(); // HERE\n"
	running := stacktest.Want{Function: "pages", Wait: stack.Running}
	t.Run("a map beside it", func(t *testing.T) {
		dir := files{"src/a.ts": source, "out/a.js": compiled + "//# sourceMappingURL=a.js.map", "out/a.js.map": mappings}.Write(t)
		start(t, dir, "node", "out/a.js").Settle(true).Expect(Read, running)
	})
	t.Run("a map that is damaged", func(t *testing.T) {
		dir := files{"a.js": spin + up + "pages()\n//# sourceMappingURL=data:application/json;base64,e30x"}.Write(t)
		start(t, dir, "node", "a.js").Settle(true).Expect(Read, running)
	})
	for name, content := range map[string]string{
		"a map without its sources":          `{"version":3,"sources":[],"mappings":"AAAA;AACA;AACA"}`,
		"a place before the line's mappings": `{"version":3,"sources":["a.ts"],"mappings":"AAAA;oGAGA;AAAA"}`,
	} {
		t.Run(name, func(t *testing.T) {
			dir := files{"a.ts": source, "a.js": compiled + "//# sourceMappingURL=a.js.map", "a.js.map": content}.Write(t)
			dump, err := Read(t.Context(), start(t, dir, "node", "a.js").Settle(true).Root())
			if err != nil || stacktest.Place(dump).Line != 0 {
				t.Error(err, stacktest.Format(dump))
			}
		})
	}
	t.Run("a data URL is not shown", func(t *testing.T) {
		const loader = `import('data:text/javascript,import fs from "fs"; fs.writeFileSync("up", ""); for (const key = "hunter2";;);')`
		dump, err := Read(t.Context(), start(t, files{"a.js": loader}.Write(t), "node", "a.js").Settle(true).Root())
		if err != nil || len(dump.Threads) == 0 || strings.Contains(stacktest.Format(dump), "hunter2") {
			t.Error(err, stacktest.Format(dump))
		}
	})
	t.Run("a transform without a map", func(t *testing.T) {
		const loader = "require('vm').runInThisContext('(require) => {\\n\\n' + require('fs').readFileSync('a.js') + '}', require.resolve('./a.js'))(require)"
		program := start(t, files{"a.js": spin + up + "pages()\n\n\n", "node_modules/load.js": strings.ReplaceAll(loader, "./a", "../a")}.Write(t), "node", "node_modules/load.js")
		dump, err := Read(t.Context(), program.Settle(true).Root())
		if place := stacktest.Place(dump); err != nil || place.Function != "pages" || place.Line != 0 {
			t.Error(err, stacktest.Format(dump))
		}
	})
}

func record(t testing.TB) *stacktest.Image {
	source := "const test = require('node:test');\n" + stuck + "setInterval(() => {}, 6e5); require('net').createServer(() => {}).listen(0, '127.0.0.1');\n" +
		"test('opens', async () => { await Promise.all([open()]) })"
	return stacktest.Record(t, Read, start(t, files{"a.js": source}.Write(t), "node", "a.js").Settle(false).Root())
}

func FuzzAwaits(f *testing.F) { stacktest.Fuzz(f, Read, record(f)) }

func FuzzCalls(f *testing.F) {
	const source = "function lock(last) { if (last) { " + up + " Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0) } }\n" +
		"function turn(i) { lock(i > 3e7) }\n[1].forEach(() => { for (let i = 0; ; i++) turn(i) })"
	stacktest.Fuzz(f, Read, stacktest.Record(f, Read, start(f, files{"a.js": source}.Write(f), "node", "a.js").Settle(false).Root()))
}

func TestAReadingThatIsCutShort(t *testing.T) { stacktest.CutShort(t, Read, record(t)) }

func TestAnUnknownVersionIsNotRead(t *testing.T) {
	image := record(t)
	minor := remote.LoadExports(remote.NewCache(t.Context(), image), image.Mappings(), Image(t.Context(), image)).Address("_ZN2v88internal7Version6minor_E")
	image.SetWord(minor, 99)
	if dump, err := Read(t.Context(), image); !errors.Is(err, v8.ErrUnknownBuild) {
		t.Error(err, stacktest.Format(dump))
	}
}

// withoutTimeForAScan has a deadline that leaves none, and yet never ends.
type withoutTimeForAScan struct{ context.Context }

func (withoutTimeForAScan) Deadline() (time.Time, bool) { return time.Now().Add(afterScan / 2), true }

func TestNoLineComesFromAPartialScan(t *testing.T) {
	program := start(t, files{"a.js": "setInterval(() => {}, 6e5);\n" + stuck + "open()"}.Write(t), "node", "a.js")
	if dump, err := Read(withoutTimeForAScan{t.Context()}, program.Settle(false).Root()); !errors.Is(err, errNoScan) {
		t.Error(err, stacktest.Format(dump))
	}
}

func BenchmarkAHeapOf100MB(b *testing.B) {
	source := "globalThis.kept = Array.from({length: 1e6}, (_, i) => ({i, a: [i]}));\n" + alive + stuck + "open()"
	stacktest.Benchmark(b, Read, start(b, files{"a.js": source}.Write(b), "node", "a.js").Settle(false).Root(), nil)
}
