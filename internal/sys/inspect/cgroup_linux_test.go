//go:build !standin

package inspect

import (
	"os"
	"path/filepath"
	"testing"
)

func TestMemoryKills(t *testing.T) {
	mount := t.TempDir()
	for name, content := range map[string]string{
		"ci/memory.events":          "low 0\noom 9\noom_kill 2\noom_group_kill 0\n",
		"memory/memory.oom_control": "oom_kill_disable 0\nunder_oom 0\noom_kill 3\n",
	} {
		path := filepath.Join(mount, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(content), 0o600) != nil {
			t.Fatal("cannot write ", path)
		}
	}
	for membership, want := range map[string]uint64{"0::/ci\n": 2, "0::/ci/step\n": 2, "5:cpu:/ci\n4:memory:/docker/1\n0::/\n": 3, "0::/other\n": 0, "": 0} {
		count, known := memoryKills(membership, mount)
		if count != want || known != (want > 0) {
			t.Errorf("%q: got %d, %v", membership, count, known)
		}
	}
}
