//go:build !standin && !race

package run_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/run"
)

func TestADeadTestUnderTheGoCommandEndsEarly(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip("needs go")
	}
	dir := t.TempDir()
	for name, content := range map[string]string{
		"go.mod":    "module a\ngo 1.21\n",
		"a_test.go": "package a\nimport \"testing\"\nfunc TestA(*testing.T) { select {} }\n",
	} {
		if err := os.WriteFile(dir+"/"+name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	e := checked(t, run.Run(t.Context(), run.Spec{Command: []string{"go", "test", "-vet=off", "./..."}, Dir: dir}), envelope.Stalled)
	if !strings.HasPrefix(e.Error.Message, "ended early") {
		t.Error(e.Error.Message)
	}
}
