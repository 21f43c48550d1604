//go:build unix

package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// TestSourcesAreInputs ties go test's cached result to the binary's sources. The cache sees the files
// that a test looks at, but not those that "go build" reads in a subprocess.
func TestSourcesAreInputs(t *testing.T) {
	if os.Getenv("TIMEBOX_TEST_BINARY") != "" {
		t.Skip("the binary was built elsewhere")
	}
	sawMain := false
	must(t, filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != "../.." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		}
		sawMain = sawMain || path == "../../main.go"
		_, err = os.Lstat(path)
		return err
	}))
	equal(t, sawMain, true)
}
