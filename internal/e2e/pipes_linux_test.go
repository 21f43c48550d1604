package e2e

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
)

// pipeSizes prints the sizes of its stdout, its stderr and a new pipe.
const pipeSizes = `pipe R, W; print join " ", map { fcntl($_, 1032, 0) >> 10 } STDOUT, STDERR, W`

func TestOutputPipesAreLargeFromTheStart(t *testing.T) {
	needLinuxBackEnd(t)
	need(t, "perl")
	b := newBox(t)
	if exec.Command("perl", "-e", `for (1..40) { pipe $r[$_], $w[$_]; fcntl($r[$_], 1031, 1 << 20) or die }`).Run() != nil {
		t.Skip("needs more of the user's quota of pipe memory")
	}
	b.run("perl", "-e", pipeSizes).ok().is("data.stdout", "1024 1024 64")
}

func TestLargePipesLeaveTheUsersQuotaToOthers(t *testing.T) {
	needLinuxBackEnd(t)
	need(t, "perl", "setpriv")
	if os.Geteuid() != 0 {
		t.Skip("needs root, for a user whose quota nothing else draws on")
	}
	b := newBox(t)
	copied := b.install("timebox", binary)
	must(t, exec.Command("chmod", "a+rwx", b.dir, b.path("..")).Run())
	// It takes all of the quota, and then gives back a few MiB.
	const hog = `while (@held < 900) { pipe my $r, my $w; fcntl($r, 1031, 1 << 20) or last; push @held, $r }
		exit 9 if @held == 900; splice @held, -4; system @ARGV; exit $? >> 8`
	user := strconv.Itoa(100_000 + os.Getpid())
	c := b.command("setpriv", "--reuid", user, "--regid", user, "--clear-groups", "perl", "-e", hog, copied, "perl", "-e", pipeSizes)
	c.Env = []string{"PATH=/usr/bin:/bin"}
	if status := c.start().wait(); status.ExitStatus() == 9 {
		t.Skip("needs a quota of pipe memory")
	}
	equal(t, strings.Contains(c.stdout.String(), `"stdout":"64 64 64"`), true)
}
