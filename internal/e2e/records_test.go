//go:build unix

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"
)

const leavesADaemon = "sleep 600 >/dev/null 2>&1 &"

func TestLeftoversStayInReachOfTheirID(t *testing.T) {
	for name, forget := range map[string][]string{"reused": {"--background", "--id", "a", "sleep", "600"}, "removed": {"proc", "rm", "a"}} {
		t.Run(name, func(t *testing.T) {
			b := newBox(t)
			tree, _ := startHeld(b, leavesADaemon)
			b.run("proc", "wait", "a").ok()
			b.run(forget...).ok().warns("LEFTOVER_PROCESSES")
			b.run("proc", "stop", "a").is("data.state", "stopped").is("warnings", "[]")
			tree.treeGone()
		})
	}
}

func TestLeftoversEndWithTheLifetimeOfABackgroundJobOnly(t *testing.T) {
	b := newBox(t)
	b.run("--on-timeout", "detach", "--id", "build", "--lifetime", "1", "sh", "-c", leavesADaemon).ok()
	tree, _ := startHeld(b, leavesADaemon, "--lifetime", "1.5")
	tree.treeGone()
	b.run("proc", "status", "build").warns("LEFTOVER_PROCESSES")
	b.run("proc", "stop", "build").ok()
}

func TestPruningFinishesAmongManyRecords(t *testing.T) {
	b := newBox(t)
	old := time.Now().Add(-30 * 24 * time.Hour)
	for i := range 1200 {
		dir := b.path(fmt.Sprint(".state/jobs/r", i))
		must(t, os.MkdirAll(dir, 0o700))
		must(t, os.WriteFile(dir+"/record.json", []byte(`{"version":1}`), 0o600))
		must(t, os.WriteFile(dir+"/end.jsonl", []byte(`{"state":"stopped","size":1}`+"\n"), 0o600))
		must(t, os.Chtimes(dir+"/end.jsonl", old, old))
	}
	b.run("seq", "99999").ok()
	b.run("20", "sh", "-c", `until [ $(ls .state/jobs | wc -l) -eq 1 ]; do sleep 0.05; done`).ok()
}

func TestPruningFinishesWhereEveryProcessEndsWithTheCall(t *testing.T) {
	needLinuxBackEnd(t)
	b := newBox(t)
	if exec.Command("unshare", "-rpf", "--mount-proc", "true").Run() != nil {
		t.Skip("needs user namespaces")
	}
	const records, size, bound = 1500, 400 << 10, 512 << 20
	for i := range records {
		dir := b.path(fmt.Sprint(".state/jobs/r", i))
		must(t, os.MkdirAll(dir, 0o700))
		must(t, os.WriteFile(dir+"/record.json", []byte(`{"version":1}`), 0o600))
		must(t, os.WriteFile(dir+"/end.jsonl", fmt.Appendf(nil, `{"state":"stopped","size":%d}`+"\n", size), 0o600))
		must(t, os.WriteFile(dir+"/stdout.0", nil, 0o600))
		must(t, os.Truncate(dir+"/stdout.0", size))
	}
	const calls = 4
	for range calls {
		b.command("unshare", "-rpf", "--mount-proc", binary, "seq", "99999").start().finish().ok()
	}
	left, err := filepath.Glob(b.path(".state/jobs/r*"))
	must(t, err)
	if len(left) > bound/size {
		t.Fatalf("%d records are left", len(left))
	}
}

func TestADamagedSizePrunesNothing(t *testing.T) {
	b := newBox(t)
	for _, id := range []string{"healthy", "damaged"} {
		b.run("--on-timeout", "detach", "--id", id, "true").ok()
	}
	end := ".state/jobs/damaged/end.jsonl"
	must(t, os.WriteFile(b.path(end), regexp.MustCompile(`"size":\d+`).ReplaceAll([]byte(b.read(end)), []byte(`"size":9223372036854775807`)), 0o600))
	b.run("proc", "list").is("data.total_count", 2)
}

func TestALiveJobWithADamagedRecordCanBeStopped(t *testing.T) {
	b := newBox(t)
	tree, _ := startHeld(b, "exec sleep 600")
	must(t, os.WriteFile(b.path(".state/jobs/a/record.json"), []byte("\x00junk"), 0o600))
	b.run("proc", "status", "a").fails("JOB_LOST")
	b.run("proc", "stop", "a").is("data.state", "stopped")
	tree.treeGone()
}

func TestAStateFolderNeedNotBeUTF8(t *testing.T) {
	b := newBox(t)
	if os.Mkdir(b.path("\xff"), 0o700) != nil {
		t.Skip("needs a file system that takes such names, as Apple's does not")
	}
	b.env = append(b.env, "TIMEBOX_STATE_DIR="+b.path("st\xff"))
	b.run("--on-timeout", "detach", "echo", "hi").ok().is("data.stdout", "hi\n")
}

func TestAStopThatRacesARestartWarnsOfNothing(t *testing.T) {
	b := newBox(t)
	start := []string{"--background", "--id", "a", "sleep", "600"}
	for range 25 {
		b.run(start...)
		stop := b.timebox("proc", "stop", "a").start()
		restarts := []*call{b.timebox(start...).start(), b.timebox(start...).start()}
		if r := stop.finish(); r.Get("error.code").Str != "JOB_NOT_FOUND" { // The id is free for a moment.
			r.ok().is("warnings", "[]")
		}
		for _, restart := range restarts {
			restart.finish()
		}
	}
}
