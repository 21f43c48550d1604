//go:build linux && !standin

package node

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/stacktest"
)

// runner has what a test file needs at its top, so that describe, it and the hooks have their usual names.
// done is the parameters of a test that ends through a callback, if the runner has those.
type runner struct{ name, program, arguments, file, head, done string }

// typed moves the lines of the source away from those of the compiled script.
const typed = "interface A {\n  b: number\n}\n\n\n"

const vitestHead = "import {createRequire} from 'module';\nimport {describe, it, beforeEach, beforeAll} from 'vitest';\nconst require = createRequire(import.meta.url);\n" + typed

var runners = []runner{
	{"node:test", "", "--test", "a.test.js", "const {describe, it, beforeEach, before: beforeAll} = require('node:test');\n" + alive, "t, done"},
	{"tsx", "tsx", "--test a.test.ts", "a.test.ts", "import {describe, it, beforeEach, before as beforeAll} from 'node:test';\n" + typed + alive, "t, done"},
	{"jest", "jest", "--testTimeout=600000", "a.test.js", "\n\n\nconst a = 1, b = 2;\n\n\n", "done"},
	{"jsdom", "jest", "--testTimeout=600000 --env=jsdom", "a.test.js", "", "done"},
	{"mocha", "mocha", "--timeout 0", "test/a.js", "const beforeAll = before;\n" + alive, "done"},
	{"vitest", "vitest", "run --testTimeout=0 --hookTimeout=0", "a.test.ts", vitestHead, ""},
	{"vitest's threads", "vitest", "run --testTimeout=600000 --hookTimeout=600000 --pool=threads", "a.test.ts", vitestHead, ""},
}

func (r runner) start(t *testing.T, node, source string) *stacktest.Program {
	dir, command := files{r.file: r.head + source, "package.json": "{}"}.Write(t), []string{node}
	if r.program != "" {
		needed := r.program
		if r.name == "jsdom" {
			needed = "jest-environment-jsdom"
		}
		if _, err := os.Stat(filepath.Join(*modules, needed)); err != nil || *modules == "" {
			t.Skipf("needs %s in -node-modules", needed)
		}
		if err := os.Symlink(*modules, dir+"/node_modules"); err != nil {
			t.Fatal(err)
		}
		command = append(command, "node_modules/.bin/"+r.program)
	}
	return start(t, dir, slices.Concat(command, strings.Fields(r.arguments))...)
}

func TestRunners(t *testing.T) {
	const idle = "(async () => { await new Promise(r => globalThis.idle = r) })();\n"
	inSuite := func(body string) string {
		return idle + "describe('store', () => {\n  it('passes', () => {});\n" + body + "\n});\n"
	}
	const name = "store > opens"
	stacktest.Each(t, "node", *others, func(t *testing.T, node string) {
		for _, r := range runners {
			for hang, c := range map[string]struct {
				source string
				want   stacktest.Want
			}{
				"spins":  {spin + inSuite("it('opens', () => { "+up+" pages() }) // CALLER"), stacktest.Want{Function: "pages", Test: name, Wait: stack.Running, Check: shows("CALLER")}},
				"awaits": {stuck + inSuite("it('opens', async () => {\n await open() // CALLER\n})"), stacktest.Want{Function: "open", Test: name, Wait: stack.Blocked, Check: shows("CALLER")}},
				"returns a promise": {
					inSuite("it('opens', function body() { // HERE\n" + up + "\n return new Promise(() => {})\n})"), stacktest.Want{Function: "body", Test: name, Wait: stack.Blocked},
				},
				"a timer calls done": {
					inSuite("it('opens', function body(" + r.done + ") { // HERE\n" + up + "\n setTimeout(done, 3e5)\n})"), stacktest.Want{Function: "body", Test: name, Wait: stack.Timed},
				},
				"before each": {
					stuck + idle + "describe('store', () => {\n beforeEach(async () => { await open() });\n it('opens', () => {})\n})", stacktest.Want{Function: "open", Test: name, Wait: stack.Blocked},
				},
				"before all": {stuck + inSuite("beforeAll(async () => { await open() })"), stacktest.Want{Function: "open", Wait: stack.Blocked}},
			} {
				if r.done == "" && strings.Contains(hang, "done") {
					continue
				}
				t.Run(r.name+" "+hang, func(t *testing.T) {
					r.start(t, node, c.source).Settle(c.want.Wait == stack.Running).Expect(Read, c.want)
				})
			}
		}
	})
}

func TestATestThatTimedOutIsNotBlamed(t *testing.T) {
	const source = "async function old() { await new Promise(r => globalThis.kept = r) }\n" + stuck +
		"it('gives up', {timeout: 1}, async () => { await old() });\nit('opens', () => open());"
	stacktest.Each(t, "node", *others, func(t *testing.T, node string) {
		runners[0].start(t, node, source).Settle(false).Expect(Read, stacktest.Want{Function: "open", Test: "opens", Wait: stack.Blocked})
	})
}

func TestTestsThatAreOver(t *testing.T) {
	stacktest.Each(t, "node", *others, func(t *testing.T, node string) {
		dump := readAtRest(t, node, "require('node:test')('leaks', () => { setInterval(() => {}, 6e5);"+up+"})")
		if !dump.TestsOver || dump.Threads[0].Test != "" {
			t.Error(stacktest.Format(dump))
		}
	})
}
