//go:build linux && !standin

package ruby

import (
	"flag"
	"os/exec"
	"strings"
	"testing"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/stacktest"
)

var others = flag.String("rubies", "", "more interpreters to test, separated by commas")

type stuck = stacktest.Want

// first checks more of the first thread.
func first(what string, holds func(stack.Thread) bool) func(*stack.Dump) string {
	return func(dump *stack.Dump) string {
		if holds(dump.Threads[0]) {
			return ""
		}
		return "the first thread should " + what
	}
}

var (
	takesLock = first("take a lock", func(t stack.Thread) bool { return t.TakesLock })
	runsChild = first("run a child", func(t stack.Thread) bool { return t.RunsChild })
	endsThere = first("have no caller of the user's", func(t stack.Thread) bool { return t.InnermostOwn() == t.OutermostOwn() })
)

// Each program calls up just before it hangs.
const prelude = "$stdout.sync = true; def up = puts('up')\n"

var hangs = []struct {
	name, source string
	// needs is a library without which the case cannot run.
	needs string
	want  stuck
}{
	{name: "sleep", want: stuck{Function: "<main>", Wait: stack.Timed}, source: "up; sleep 600 # HERE"},
	{name: "busy", want: stuck{Function: "spin", Wait: stack.Running}, source: "def spin(n)\n  up\n  n ^= 1 while true # HERE\nend\nspin(0)"},
	{name: "wide names after chdir", want: stuck{Function: "等待", Wait: stack.Timed}, source: "def 等待 = sleep # HERE\nDir.chdir('/'); up; 等待"},
	{name: "after compaction", want: stuck{Function: "<main>", Wait: stack.Blocked}, source: "Thread.new { sleep }; GC.compact; up; Queue.new.pop # HERE"},
	{name: "eval", want: stuck{Function: "<main>", Wait: stack.Timed}, source: `up; eval("\n\n\nsleep") # HERE`},
	{name: "fiber", want: stuck{Function: "block in <main>", Wait: stack.Timed}, source: "e = Enumerator.new { up; sleep } # HERE\ne.next"},
	{name: "join with a timeout", want: stuck{Function: "<main>", Wait: stack.Timed}, source: "t = Thread.new { sleep }\nup; t.join(600) # HERE"},
	{name: "join of a sleeper", want: stuck{Function: "<main>", Wait: stack.Timed}, source: "t = Thread.new { sleep 600 }\nup; t.join # HERE"},
	{name: "pipe", want: stuck{Function: "<main>", Wait: stack.ForIO}, source: "r, w = IO.pipe\nup; r.gets # HERE"},
	{name: "accept", want: stuck{Function: "<main>", Wait: stack.ForClient}, source: "require 'socket'\nup; TCPServer.new('127.0.0.1', 0).accept # HERE"},
	{name: "child", want: stuck{Function: "<main>", Wait: stack.ForChild}, source: "up; Process.wait(spawn('sleep', '600')) # HERE"},
	{name: "detached child", want: stuck{Function: "<main>", Wait: stack.Blocked, Check: runsChild}, source: "up; Process.detach(spawn('sleep', '600')).value # HERE"},
	{name: "fork", want: stuck{Function: "block in <main>", Wait: stack.Timed, Check: endsThere}, source: "fork do\n  up; sleep # HERE\nend\nProcess.wait # ALSO"},
	{name: "the joined thread, not a bystander", want: stuck{Function: "work", Wait: stack.Blocked}, source: `
def work = Queue.new.pop # HERE
Thread.new { sleep }
Thread.new { Queue.new.pop }
t = Thread.new { work }
up; t.value`},
	{name: "a queue gives way to a monitor", want: stuck{Function: "work", Wait: stack.Blocked, Check: takesLock}, source: `
require 'monitor'
def work(lock) = lock.synchronize {} # HERE
lock = Monitor.new.tap(&:enter)
Thread.new { sleep }
Thread.new { work(lock) }
up; Queue.new.pop`},
	{name: "rspec", needs: "rspec/core", want: stuck{Function: "stall", Test: "Array#pop when empty waits", Wait: stack.Timed}, source: `
require 'rspec/autorun'
def stall = (up; sleep) # HERE
RSpec.describe(Array, '#pop') { context('when empty') { it('passes') {}; it('waits') { stall } } }`},
	{
		name: "rspec's hook", needs: "rspec/core",
		want: stuck{Function: "block (2 levels) in <main>", Test: "a cart is kept", Wait: stack.Timed, Check: endsThere}, source: `
require 'rspec/autorun'
RSpec.describe('a cart') do
  around { |example| example.run }
  after { up; sleep } # HERE
  it('is kept') {}
end`,
	},
	{name: "minitest's thread", needs: "minitest", want: stuck{Function: "work", Test: "Shop::CartTest#test_total", Wait: stack.Blocked, Check: takesLock}, source: `
require 'minitest/autorun'
module Shop
  class CartTest < Minitest::Test
    def setup = (@a, @b, @c, @d, @lock = 'a', 'b', 'c', 'd', Mutex.new.lock)
    def work = @lock.lock # HERE
    def test_total = (Thread.new { sleep }; up; Thread.new { work }.join)
  end
end`},
	{name: "minitest's setup", needs: "minitest", want: stuck{Function: "setup", Test: "CartTest#test_total", Wait: stack.Timed}, source: `
require 'minitest/autorun'
class CartTest < Minitest::Test
  @token = 'Secret'
  def setup = (up; sleep) # HERE
  def test_total = nil
end`},
	{name: "minitest's spec", needs: "minitest", want: stuck{Function: "stall", Test: "test_0001_adds up", Wait: stack.Timed}, source: `
require 'minitest/autorun'
def stall = (up; sleep) # HERE
describe('a cart') { it('adds up') { stall } }`},
}

func TestHangs(t *testing.T) {
	stacktest.Each(t, "ruby", *others, func(t *testing.T, ruby string) {
		stacktest.Need(t, ruby)
		for _, hang := range hangs {
			t.Run(hang.name, func(t *testing.T) {
				if hang.needs != "" && exec.Command(ruby, "-e", "exit Gem.find_files(ARGV[0]).any?", hang.needs).Run() != nil {
					t.Skipf("needs %s", hang.needs)
				}
				program := stacktest.Start(t, stacktest.Files{"app.rb": prelude + hang.source}, ruby, "app.rb")
				program.Prints("up\n").Settle(strings.HasPrefix(hang.name, "busy")).Expect(Read, hang.want)
			})
		}
	})
}
