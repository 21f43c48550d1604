//go:build unix

package packaging

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"runtime"
	"strings"
	"testing"
)

const releaseFolder = "server/owner/timebox/releases/download/v1.2.3/"

// newRunnerAt is a runner whose workflow uses the Action at ref, from a server that has release 1.2.3.
func newRunnerAt(t *testing.T, ref string) (*box, *httptest.Server) {
	t.Helper()
	b := newRunner(t)
	asset := "timebox_" + runtime.GOOS + "_" + runtime.GOARCH
	checksums := fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(read(t, binary))), asset)
	if *dist != "" {
		checksums = read(t, *dist+"/checksums.txt")
	}
	b.write(releaseFolder+"checksums.txt", checksums)
	b.run("cp", binary, releaseFolder+asset)
	server := httptest.NewServer(http.FileServer(http.Dir(b.path("server"))))
	t.Cleanup(server.Close)
	b.setenv("INPUT_BINARY=", "GITHUB_SERVER_URL="+server.URL, "GITHUB_ACTION_REPOSITORY=owner/timebox", "GITHUB_ACTION_REF="+ref)
	return b, server
}

func TestActionDownloadsItsReleaseOnce(t *testing.T) {
	b, server := newRunnerAt(t, "v1.2.3")
	equal(t, b.startStep(inputs{"run": "echo first"}).ends(0).log, "first\n")
	server.Close()
	equal(t, b.startStep(inputs{"run": "echo second"}).ends(0).log, "second\n")
}

func TestActionDownloadsTheVersionAskedFor(t *testing.T) {
	b, _ := newRunnerAt(t, "main")
	equal(t, b.startStep(inputs{"run": "echo hi", "version": "1.2.3"}).ends(0).log, "hi\n")
	matches(t, b.startStep(inputs{"run": "echo hi", "version": "1.2.4"}).ends(125).outputs["message"], `v1\.2\.4/checksums\.txt: status 404`)
}

func TestActionRefusesADamagedDownload(t *testing.T) {
	b, _ := newRunnerAt(t, "v1.2.3")
	b.run("sh", "-c", `for asset in "$0"timebox_*; do echo >>"$asset"; done`, releaseFolder)
	for range 2 {
		matches(t, b.startStep(inputs{"run": "true"}).ends(125).outputs["message"], `does not match checksums\.txt`)
	}
}

func TestActionBuildsWhatIsNotReleased(t *testing.T) {
	b, _ := newRunnerAt(t, "v1.2.4")
	b.setenv(goFolders(t)...)
	b.setenv("GOPROXY=off", "GOOS=plan9", "GOFLAGS=-mod=vendor")
	o := b.startStep(inputs{"run": `echo "$GOOS"`}).ends(0)
	matches(t, o.log, `status 404\ntimebox: building it .*\nplan9\n$`)
}

func TestActionSaysThatBuildingNeedsGo(t *testing.T) {
	b, _ := newRunnerAt(t, "main")
	// node may be a version manager's script, which needs its PATH.
	b.write("no-go.cjs", `process.env.PATH = "/nowhere"`)
	b.setenv("NODE_OPTIONS=--require ./no-go.cjs")
	matches(t, b.startStep(inputs{"run": "true"}).ends(125).outputs["message"], `needs Go`)
}

// goFolders returns the variables with which Go finds its caches from another home.
func goFolders(t *testing.T) []string {
	t.Helper()
	return []string{"GOCACHE=" + goEnv(t, "GOCACHE"), "GOMODCACHE=" + goEnv(t, "GOMODCACHE")}
}

func goEnv(t *testing.T, name string) string {
	t.Helper()
	value, err := exec.Command("go", "env", name).Output()
	must(t, err)
	return strings.TrimSpace(string(value))
}
