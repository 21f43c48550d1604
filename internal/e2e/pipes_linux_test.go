package e2e

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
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
	b.run("--retries", "1", "perl", "-e", pipeSizes).ok().is("data.stdout", "1024 1024 64")
}

// withQuotaLeft returns the envelope of a call by a user who has only so many MiB of pipe memory left.
func withQuotaLeft(t *testing.T, mebibytes int, args ...string) string {
	t.Helper()
	needLinuxBackEnd(t)
	need(t, "perl", "setpriv")
	if os.Geteuid() != 0 {
		t.Skip("needs root, for a user whose quota nothing else draws on")
	}
	b := newBox(t)
	copied := b.install("timebox", binary)
	must(t, exec.Command("chmod", "a+rwx", b.dir, b.path("..")).Run())
	const hog = `while (@held < 900) { pipe my $r, my $w; fcntl($r, 1031, 1 << 20) or last; push @held, $r }
		exit 9 if @held == 900; $left = shift; splice @held, -$left; system @ARGV; exit $? >> 8`
	user := strconv.Itoa(100_000*int(quotaUsers.Add(1)) + os.Getpid())
	asUser := []string{"--reuid", user, "--regid", user, "--clear-groups", "perl", "-e", hog, strconv.Itoa(mebibytes), copied}
	c := b.command("setpriv", append(asUser, args...)...)
	c.Env = []string{"PATH=/usr/bin:/bin"}
	if status := c.start().wait(); status.ExitStatus() == 9 {
		t.Skip("needs a quota of pipe memory")
	}
	return c.stdout.String()
}

// quotaUsers gives each of those calls a user of its own.
var quotaUsers atomic.Int32

func TestLargePipesLeaveTheUsersQuotaToOthers(t *testing.T) {
	for _, retries := range []string{"0", "1"} {
		t.Run("retries "+retries, func(t *testing.T) {
			answer := withQuotaLeft(t, 4, "--retries", retries, "perl", "-e", pipeSizes)
			equal(t, strings.Contains(answer, `"stdout":"64 64 64"`), true)
		})
	}
}

func TestARunningCommandHoldsOnlyItsOwnPipesOfTheQuota(t *testing.T) {
	const takeTheRest = `while (@held < 27) { pipe my $r, my $w; push @held, $r if fcntl($r, 1031, 1 << 20) }
		print fcntl(STDOUT, 1032, 0) >> 10`
	equal(t, strings.Contains(withQuotaLeft(t, 30, "10s", "perl", "-e", takeTheRest), `"stdout":"1024"`), true)
}
