//go:build linux && !standin

package php

import (
	"errors"
	"flag"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/remote"
	"github.com/timebox/timebox/internal/stack/stacktest"
)

var others = flag.String("phps", "", "more interpreters to test, separated by commas")

type stuck = stacktest.Want

// start runs a script that calls up just before it hangs.
func start(t testing.TB, source string, command ...string) *stacktest.Program {
	files := stacktest.Files{
		"app.php":        `<?php function up() { fwrite(STDOUT, "up\n"); }` + "\n" + source,
		"vendor/lib.php": "<?php function stall() { up(); sleep(600); }",
	}
	return stacktest.Start(t, files, append(command, "app.php")...).Prints("up\n")
}

var hangs = []struct {
	name, source string
	// needs is a condition without which the case cannot run.
	needs string
	want  stuck
}{
	{name: "in a dependency", want: stuck{Function: "{main}"}, source: "require 'vendor/lib.php';\nchdir('/');\nstall(); // HERE"},
	{name: "eval", want: stuck{Function: "{main}"}, source: `eval("\n\n\nup(); sleep(600);"); // HERE`},
	{name: "closure", want: stuck{Function: "{closure}"}, source: "up(); array_map(\n  fn($s) => sleep($s), // HERE\n  [600]);"},
	{name: "anonymous class", want: stuck{Function: "class@anonymous::__call"}, source: `
$o = new class { function __call($name, $arguments) { up(); sleep(600); } }; // HERE
$o->any();`},
	{name: "deep recursion", want: stuck{Function: "down"}, source: "function down($n) { $n ? down($n - 1) : sleep(600); } // HERE\nup(); down(900);"},
	{name: "generator", want: stuck{Function: "inner"}, source: `
function inner() { yield 1; up(); sleep(600); } // HERE
function outer() { yield from inner(); }
foreach (outer() as $n);`},
	{name: "fiber", needs: "class_exists('Fiber')", want: stuck{Function: "work"}, source: "function work() { up(); sleep(600); } // HERE\n(new Fiber('work'))->start();"},
	{name: "at shutdown", want: stuck{Function: "last"}, source: "function last() { up(); sleep(600); } // HERE\nregister_shutdown_function('last');"},
	{name: "blocked in an instruction", want: stuck{Function: "{main}"}, needs: "function_exists('posix_mkfifo')", source: "posix_mkfifo('fifo', 0600); up();\ninclude './fifo'; // HERE"},
	{name: "accept", want: stuck{Function: "{main}", Wait: stack.ForClient}, source: "up(); stream_socket_accept(stream_socket_server('tcp://127.0.0.1:0'), 600); // HERE"},
	{name: "in a phar", needs: "class_exists('Phar')", want: stuck{Function: "{main}"}, source: `
$phar = new Phar('a.phar');
$phar['in.php'] = '<?php up(); sleep(600);';
$phar->setStub('<?php Phar::mapPhar(); require "phar://" . __FILE__ . "/in.php"; __HALT_COMPILER();');
copy('a.phar', 'tool');
require './tool'; // HERE`},
}

func need(t testing.TB, condition string, command ...string) {
	if exec.Command(command[0], append(command[1:], "-r", "exit("+condition+" ? 0 : 1);")...).Run() != nil {
		t.Skipf("needs %s with %s", command[0], condition)
	}
}

func TestHangs(t *testing.T) {
	stacktest.Each(t, "php", *others, func(t *testing.T, php string) {
		for _, hang := range hangs {
			t.Run(hang.name, func(t *testing.T) {
				if hang.needs != "" {
					need(t, hang.needs, php)
				}
				start(t, hang.source, php, "-dphar.readonly=0").Settle(false).Expect(Read, hang.want)
			})
		}
	})
}

// startPHPUnit runs a test that hangs in the given method, which a base class defines.
func startPHPUnit(t testing.TB, php, method string) *stacktest.Program {
	stacktest.Need(t, "phpunit")
	need(t, "extension_loaded('mbstring')", php)
	phpunit, _ := exec.LookPath("phpunit")
	source := `<?php namespace Shop;
abstract class Base extends \PHPUnit\Framework\TestCase {
  function ` + method + `(): void { fwrite(STDOUT, "up\n"); sleep(600); } // HERE
}
class CartTest extends Base {
  private $name = 'secret', $methodName = 'secret';
  function testTotal() { $this->stall(); }
}`
	return stacktest.Start(t, stacktest.Files{"CartTest.php": source}, php, phpunit, "CartTest.php").Prints("up\n").Settle(false)
}

func TestPHPUnit(t *testing.T) {
	stacktest.Each(t, "php", *others, func(t *testing.T, php string) {
		for _, method := range []string{"stall", "setUp"} {
			startPHPUnit(t, php, method).Expect(Read, stuck{Function: `Shop\Base::` + method, Test: `Shop\CartTest::testTotal`})
		}
	})
}

// Memory shows this loop to be on the line of the call before it.
const tightLoop = `
function spin($n) {
  up();
  while ($n < 2) $n ^= 1; // HERE
}
spin(0);`

const callingLoop = `
function spin($s) {
  up();
  while ($s !== '') $s = str_repeat(md5($s), 99); // HERE
}
spin('a');`

func TestALoopThatCallsNothing(t *testing.T) {
	stacktest.Each(t, "php", *others, func(t *testing.T, php string) {
		program := start(t, tightLoop, php).Settle(true)
		if runtime.GOARCH == "amd64" {
			program.Expect(Read, stuck{Function: "spin"})
		}
		program.Undisturbed = true
		if dump, err := Read(t.Context(), program.Root()); !errors.Is(err, errUnrecorded) {
			t.Error(err, stacktest.Format(dump))
		}
	})
}

func TestALoopOfCallsNeedsNoStop(t *testing.T) {
	stacktest.Each(t, "php", *others, func(t *testing.T, php string) {
		program := start(t, callingLoop, php).Settle(true)
		program.Undisturbed = true
		program.Expect(Read, stuck{Function: "spin"})
	})
}

func TestJIT(t *testing.T) {
	stacktest.Each(t, "php", *others, func(t *testing.T, php string) {
		for _, mode := range []string{"tracing", "function"} {
			command := strings.Fields("-dopcache.enable_cli=1 -dopcache.jit_buffer_size=8M -dopcache.file_update_protection=0 -dopcache.jit=" + mode)
			command = append([]string{php}, command...)
			need(t, "opcache_get_status()['jit']['on']", command...)
			if dump, err := Read(t.Context(), start(t, tightLoop, command...).Settle(true).Root()); !errors.Is(err, errCompiled) {
				t.Error(mode, err, stacktest.Format(dump))
			}
			start(t, callingLoop, command...).Settle(true).Expect(Read, stuck{Function: "spin"})
		}
	})
}

func TestARunningScriptIsNeverMisplaced(t *testing.T) {
	const source = `
function a($n) { return $n ? b($n - 1) : 0; } // a
function b($n) { return array_sum(iterator_to_array(c($n))); } // b
function c($n) { yield a($n); } // c
up(); while (true) a(5); // {main}`
	stacktest.Each(t, "php", *others, func(t *testing.T, php string) {
		start(t, source, php).Settle(true).NeverMisplaces(t, Read, "// ")
	})
}

func TestWhatIsDeclined(t *testing.T) {
	t.Run("another runtime", func(t *testing.T) {
		stacktest.Declines(t, Read, stacktest.Start(t, nil, "sleep", "60").Settle(false).Root(), stack.ErrOtherRuntime.Error())
	})
	t.Run("very deep recursion", func(t *testing.T) {
		program := start(t, "function f($n) { if ($n) f($n - 1); up(); sleep(600); } f(17000);", "php")
		stacktest.Declines(t, Read, program.Settle(false).Root(), "reading PHP's stack: "+remote.ErrTooLarge.Error())
	})
	t.Run("an unknown version", func(t *testing.T) {
		image := stacktest.Record(t, Read, start(t, "up(); sleep(600);", "php").Settle(false).Root())
		memory := remote.NewSnapshot(t.Context(), image)
		modules := remote.LoadExports(memory, image.Mappings(), image.Executable()).Address("module_registry")
		image.SetWord(memory.Word(memory.Word(modules+bucketsAt)), 20990101<<32)
		stacktest.Declines(t, Read, image, "this version of PHP cannot be read")
	})
	t.Run("a program with the symbol of a thread-safe build", func(t *testing.T) {
		dir := stacktest.Files{"php.c": "#include <unistd.h>\nlong executor_globals_offset;\nint main(void) { return pause(); }"}.Write(t)
		stacktest.Run(t, dir, "cc", "-rdynamic", "-o", "php", "php.c")
		stacktest.Declines(t, Read, stacktest.StartIn(t, dir, dir+"/php").Settle(false).Root(), "a thread-safe (ZTS) build of PHP cannot be read")
	})
}

func TestCutShort(t *testing.T) {
	stacktest.CutShort(t, Read, stacktest.Record(t, Read, startPHPUnit(t, "php", "stall").Root()))
}

func FuzzImage(f *testing.F) {
	stacktest.Fuzz(f, Read, stacktest.Record(f, Read, startPHPUnit(f, "php", "stall").Root()))
}

func BenchmarkRead(b *testing.B) {
	stacktest.Benchmark(b, Read, startPHPUnit(b, "php", "stall").Root(), nil)
}
