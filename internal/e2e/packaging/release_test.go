//go:build unix

package packaging

import (
	"debug/elf"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func newReleaseBox(t *testing.T, needs ...string) *box {
	t.Helper()
	if *dist == "" || runtime.GOOS != "linux" {
		t.Skip("needs -dist, on Linux")
	}
	return newBox(t, needs...)
}

func released(t *testing.T, pattern string) string {
	t.Helper()
	path, err := only(filepath.Join(*dist, pattern))
	must(t, err)
	return path
}

func releaseVersion(t *testing.T) string {
	t.Helper()
	return gjson.Get(read(t, released(t, "metadata.json")), "version").Str
}

func (b *box) isAGoodBuild(timebox, version string) {
	b.t.Helper()
	equal(b.t, b.run(timebox, "--version"), "timebox "+version+"\n")
	image, err := elf.Open(timebox)
	must(b.t, err)
	defer image.Close()
	equal(b.t, image.Section(".interp"), nil)
	b.keepsIgnoredSignals(timebox)
	b.doesTheMainJob(timebox)
}

func lists(t *testing.T, listing string, names ...string) {
	t.Helper()
	for _, name := range names {
		if !strings.Contains(listing, name+"\n") {
			t.Errorf("%s is not among\n%s", name, listing)
		}
	}
}

func TestArchives(t *testing.T) {
	b := newReleaseBox(t, "unzip")
	common := []string{"LICENSE", "README.md", "CHANGELOG.md", "docs/reference/flags.md", "timebox.1.gz", "completions/timebox.zsh"}
	for _, arch := range []string{"amd64", "arm64"} {
		lists(t, b.run("tar", "-tzf", released(t, "*_linux_"+arch+".tar.gz")), append(common, "timebox")...)
		lists(t, b.run("tar", "-tzf", released(t, "*_darwin_"+arch+".tar.gz")), append(common, "timebox")...)
		lists(t, b.run("unzip", "-Z1", released(t, "*_windows_"+arch+".zip")), append(common, "timebox.exe")...)
	}
	b.run("tar", "-xzf", released(t, "*_linux_"+runtime.GOARCH+".tar.gz"))
	b.isAGoodBuild(b.path("timebox"), releaseVersion(t))
	equal(t, b.run("gzip", "-dc", "timebox.1.gz"), b.run("./timebox", "describe", "man"))
}

func TestCaskLeavesQuarantineByStepsThatHomebrewFills(t *testing.T) {
	newReleaseBox(t)
	cask := read(t, released(t, "homebrew/Casks/timebox.rb"))
	matches(t, cask, `postflight_steps do\s+on_macos do\s+run "/usr/bin/xattr", .*"\{\{staged_path\}\}/timebox"\]`)
	lacks(t, cask, "flight do")
}

var packageFiles = []string{
	"/usr/share/man/man1/timebox.1.gz", "/usr/share/doc/timebox/copyright",
	"/usr/share/bash-completion/completions/timebox", "/usr/share/fish/vendor_completions.d/timebox.fish",
}

func TestDeb(t *testing.T) {
	b := newReleaseBox(t, "dpkg")
	b.write("root/var/lib/dpkg/status", "")
	root := "--root=" + b.path("root")
	b.run("dpkg", root, "--force-not-root", "--force-bad-path", "--log=log", "--install", released(t, "*_"+runtime.GOARCH+".deb"))
	lists(t, b.run("dpkg", root, "--listfiles", "timebox"), append(packageFiles, "/usr/share/zsh/vendor-completions/_timebox")...)
	b.isAGoodBuild(b.path("root/usr/bin/timebox"), releaseVersion(t))
}

func TestRpm(t *testing.T) {
	b := newReleaseBox(t, "rpm")
	for _, arch := range []string{"x86_64", "aarch64"} {
		listing := b.run("rpm", "--query", "--list", "--package", released(t, "*."+arch+".rpm"))
		lists(t, listing, append(packageFiles, "/usr/bin/timebox", "/usr/share/zsh/site-functions/_timebox")...)
	}
}

func TestNpmInstallOfTarballs(t *testing.T) {
	b := newReleaseBox(t, "npm")
	b.write("package.json", "{}")
	platform := "npm/platforms/*-linux-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1) + "-*.tgz"
	b.run("npm", "install", "--offline", "--ignore-scripts", released(t, "npm/*.tgz"), released(t, platform))
	b.doesTheMainJob(b.path(localLauncher))
	b.endsItsTreeOnKill(b.path(localLauncher))
}

// TestGoInstall has a module cache of its own, so that its made-up release reaches no other build.
func TestGoInstall(t *testing.T) {
	const module = "github.com/timebox/timebox"
	b := newReleaseBox(t, "git")
	b.run("git", "init", "--quiet", "--bare", "../origin")
	b.run("git", "-C", "../origin", "fetch", "--quiet", "--update-shallow", checkout, "HEAD:refs/tags/v0.99.0")
	b.run("git", "config", "--global", "url.file://"+b.path("../origin")+".insteadOf", "https://"+module)
	b.setenv("GOCACHE="+goEnv(t, "GOCACHE"), "GOPROXY=file://"+goEnv(t, "GOMODCACHE")+"/cache/download", "GOPRIVATE="+module,
		"GOSUMDB=off", "GOFLAGS=-modcacherw -trimpath", "CGO_ENABLED=0", "GOBIN="+b.dir)
	b.run("go", "install", module+"@v0.99.0")
	b.isAGoodBuild(b.path("timebox"), "0.99.0")
}
