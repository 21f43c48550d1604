//go:build linux && !standin

package native_test

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/binary"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/timebox/timebox/internal/stack/native"
	"github.com/timebox/timebox/internal/sys/arch"
	"github.com/timebox/timebox/internal/sys/inspect"
)

const stackBottom = 0x7fff_0000_0000

// staged is a process of one thread, made of a program's file and a stack.
type staged struct {
	path      string
	file      []byte
	loadedAt  uint64
	stack     [4096]byte
	registers arch.Registers
}

func (s *staged) ReadAt(into []byte, address int64) (int, error) {
	if address >= stackBottom {
		return bytes.NewReader(s.stack[:]).ReadAt(into, address-stackBottom)
	}
	return bytes.NewReader(s.file).ReadAt(into, address-int64(s.loadedAt))
}

func (s *staged) Process() *inspect.Process {
	return &inspect.Process{PID: 2, ThreadCount: 1, Threads: []inspect.Thread{{ID: 2, State: inspect.Sleeping}}}
}

func (s *staged) Mappings() []inspect.Mapping {
	return []inspect.Mapping{{Start: s.loadedAt, End: s.loadedAt + 4096, Executable: true, Path: s.path}}
}

func (s *staged) Executable() string { return s.path }
func (s *staged) Dir() string        { return "/" }

func (s *staged) Open(path string) (inspect.Image, error) {
	content, err := os.ReadFile(path)
	return struct {
		*bytes.Reader
		io.Closer
	}{bytes.NewReader(content), io.NopCloser(nil)}, err
}

func (s *staged) Registers(context.Context, int) (arch.Registers, error) { return s.registers, nil }

func (s *staged) Pause(context.Context, int) (arch.Registers, func() bool, error) {
	return s.registers, func() bool { return true }, nil
}

func TestArm64OnAnyMachine(t *testing.T) {
	path := compile(t, "aarch64-linux-gnu-gcc", "arm64.S", "-g -nostdlib -static -no-pie")
	content, _ := os.ReadFile(path)
	file, err := elf.NewFile(bytes.NewReader(content))
	if err != nil {
		t.Fatal(err)
	}
	at := map[string]uint64{}
	symbols, _ := file.Symbols()
	for _, symbol := range symbols {
		at[symbol.Name] = symbol.Value
	}
	const signature = 0x2a << 48
	// words has the stack's words by their distance from the stack pointer.
	type words map[uint64]uint64
	for name, c := range map[string]struct {
		pc, lr string
		stack  words
		want   string
	}{
		"running in a leaf":       {"in_leaf", "plain_after_leaf", words{8: at["after_plain"], 40: at["after_main"]}, "leaf plain main _start"},
		"running in a prologue":   {"in_prologue", "after_signed", words{8: at["after_main"]}, "signed main _start"},
		"running in a stub":       {"stub", "plain_after_stub", words{8: at["after_plain"], 40: at["after_main"]}, "stub plain main _start"},
		"blocked in a leaf":       {"in_leaf", "", words{8: at["after_plain"], 40: at["after_main"]}, "leaf plain main _start"},
		"a signed address":        {"in_leaf", "", words{8: at["after_signed"] | signature, 24: at["after_main"]}, "leaf signed main _start"},
		"a tail call":             {"in_leaf", "", words{8: at["after_wrapper"], 40: at["after_main"]}, "leaf plain main _start"},
		"a frame pointer":         {"in_leaf", "", words{72: at["after_framed"], 88: at["after_main"]}, "leaf framed main _start"},
		"remains of another call": {"in_leaf", "", words{24: at["after_plain"], 40: at["after_main"], 72: at["after_framed"], 88: at["after_main"]}, "leaf framed main _start"},
		"two calls":               {"in_leaf", "", words{8: at["after_twice"], 24: at["after_main"]}, "leaf twice?"},
		"an unknown caller":       {"in_leaf", "", words{8: at["after_unknown"], 40: at["after_main"]}, "leaf"},
		"a broken chain":          {"in_leaf", "", words{8: at["after_plain"]}, "leaf"},
		"a signal handler": {"signed_after_leaf", "signed_after_leaf", words{
			8: at["sigreturn"], 16 + 552: at["plain_after_leaf"], 16 + 560: stackBottom + 1024, 16 + 568: at["in_leaf"],
			1024 + 8: at["after_plain"], 1024 + 40: at["after_main"],
		}, "signed leaf plain main _start"},
	} {
		t.Run(name, func(t *testing.T) {
			target := &staged{path: path, file: content, loadedAt: file.Progs[0].Vaddr}
			target.registers = arch.Registers{PC: at[c.pc], SP: stackBottom, LR: at[c.lr]}
			for distance, word := range c.stack {
				binary.LittleEndian.PutUint64(target.stack[distance:], word)
			}
			dump, err := native.Read(t.Context(), target)
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, frame := range dump.Threads[0].Frames {
				if frame.Line == 0 {
					frame.Function += "?"
				}
				got = append(got, frame.Function)
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("got %v, want %s", got, c.want)
			}
		})
	}
}
