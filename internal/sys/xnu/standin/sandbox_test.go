//go:build linux && standin

package standin

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/internal/sys/xnu/abi"
)

// The back end has a way round each refusal, so a list that failed by mistake would go unnoticed, and untested.
func TestAListIsRefusedOnlyWhereItsSandboxSaysSo(t *testing.T) {
	self, parent := os.Getpid(), os.Getppid()
	lists := map[string]func(buffer []byte) (int, error){
		"kern.proc.all": func(buffer []byte) (int, error) {
			return Calls{}.Sysctl([]int32{abi.CTL_KERN, abi.KERN_PROC, abi.KERN_PROC_ALL}, buffer)
		},
		"all pids": func(buffer []byte) (int, error) {
			return Calls{}.ProcInfo(abi.PROC_INFO_CALL_LISTPIDS, abi.PROC_ALL_PIDS, 0, 0, buffer)
		},
		"children": func(buffer []byte) (int, error) {
			return Calls{}.ProcInfo(abi.PROC_INFO_CALL_LISTPIDS, abi.PROC_PPID_ONLY, parent, 0, buffer)
		},
	}
	defer func(ambient func() profile) { sandbox = ambient }(sandbox)
	buffer := make([]byte, 16<<20)
	for name, refused := range map[string][]string{
		"":       nil,
		"codex":  {"kern.proc.all", "all pids", "children"},
		"claude": {"all pids", "children"},
		"gemini": {"kern.proc.all"},
	} {
		sandbox = func() profile { return profileNamed(name) }
		for list, ask := range lists {
			count, err := ask(buffer)
			if slices.Contains(refused, list) {
				if !errors.Is(err, unix.EPERM) {
					t.Errorf("%s in sandbox %q: got %v, want a refusal", list, name, err)
				}
			} else if err != nil || !bytes.Contains(buffer[:count], encode(int32(self))) {
				t.Errorf("%s in sandbox %q lacks this process: %v", list, name, err)
			}
		}
	}
}
