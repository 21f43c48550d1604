package abi

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
)

const includes = `
#include <stddef.h>
#include <signal.h>
#include <libproc.h>
#include <mach/mach_time.h>
#include <sys/event.h>
#include <sys/fcntl.h>
#include <sys/ioctl.h>
#include <sys/sysctl.h>
#include <sys/wait.h>
#if __has_include(<sys/pipe.h>)
#include <sys/pipe.h>
#endif
`

// claims turns every constant and struct in this package's source into assertions in C.
func claims(t *testing.T) string {
	t.Helper()
	positions := token.NewFileSet()
	paths, _ := filepath.Glob("*.go")
	var files []*ast.File
	for _, path := range paths {
		if !strings.HasSuffix(path, "_test.go") {
			file, err := parser.ParseFile(positions, path, nil, 0)
			if err != nil {
				t.Fatal(err)
			}
			files = append(files, file)
		}
	}
	checked, err := (&types.Config{}).Check("abi", positions, files, nil)
	if err != nil {
		t.Fatal(err)
	}
	var c strings.Builder
	assert := func(expression string, value any) {
		fmt.Fprintf(&c, "_Static_assert((%s) == %v, \"\");\n", expression, value)
	}
	for _, name := range checked.Scope().Names() {
		switch object := checked.Scope().Lookup(name).(type) {
		case *types.Const:
			guard := "1"
			if positions.Position(object.Pos()).Filename == "unpublished.go" {
				guard = "defined(" + name + ")"
			}
			fmt.Fprintf(&c, "#if %s\n", guard)
			assert(name, object.Val())
			c.WriteString("#endif\n")
		default:
			layout := object.Type().Underlying().(*types.Struct)
			whole, offset := reflect.StructTag(layout.Tag(0)).Get("c"), int64(0)
			for i := 1; i < layout.NumFields(); i++ {
				size := types.SizesFor("gc", "arm64").Sizeof(layout.Field(i).Type())
				if member := reflect.StructTag(layout.Tag(i)).Get("c"); layout.Field(i).Name() != "_" {
					assert(fmt.Sprintf("offsetof(%s, %s)", whole, member), offset)
					assert(fmt.Sprintf("sizeof(((%s *)0)->%s)", whole, member), size)
				}
				offset += size
			}
			assert("sizeof("+whole+")", offset)
		}
	}
	return c.String()
}

// compile uses the headers that come with zig or, on a Mac, the system's own.
func compile(t *testing.T, architecture, source string) (output string, ok bool) {
	t.Helper()
	command := []string{"zig", "cc", "-target", architecture + "-macos"}
	if runtime.GOOS == "darwin" {
		command = []string{"cc", "-target", architecture + "-apple-macos12"}
	}
	if _, err := exec.LookPath(command[0]); err != nil {
		t.Skip("needs " + command[0] + ", for Apple's headers")
	}
	path := filepath.Join(t.TempDir(), "claims.c")
	if err := os.WriteFile(path, []byte(includes+source), 0o600); err != nil {
		t.Fatal(err)
	}
	printed, err := exec.Command(command[0], append(command[1:], "-S", "-ferror-limit=0", "-o", path+".s", path)...).CombinedOutput()
	return string(printed), err == nil
}

func TestEveryOffsetAndConstantIsApples(t *testing.T) {
	source := claims(t)
	t.Logf("%d assertions", strings.Count(source, "_Static_assert"))
	for _, architecture := range []string{"aarch64", "x86_64"} {
		if output, ok := compile(t, architecture, source); !ok {
			t.Errorf("on %s:\n%s", architecture, output)
		}
	}
}

func TestAWrongOffsetIsNoticed(t *testing.T) {
	wrong := strings.Replace(claims(t), "kp_eproc.e_ppid)) == 560", "kp_eproc.e_ppid)) == 564", 1)
	if output, ok := compile(t, "aarch64", wrong); ok || !strings.Contains(output, "e_ppid") {
		t.Errorf("got %q", output)
	}
}
