//go:build linux && (amd64 || arm64) && !standin

package golang_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/version"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/timebox/timebox/internal/stack/stacktest"
)

func TestVersionHasItsRow(t *testing.T) {
	stacktest.Need(t, *goCommand)
	output, err := exec.Command(*goCommand, "env", "GOVERSION", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	release, root, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
	words := moduleWords(t, root)
	// The reader takes these to stand still.
	for name, want := range map[string]int{
		"funcnametab": 1, "cutab": 4, "filetab": 7, "pctab": 10, "pclntable": 13, "ftab": 16, "maxpc": 21, "text": 22, "bss": 28, "ebss": 29,
	} {
		if words[name] != want {
			t.Errorf("%s has moved from word %d to %d", name, want, words[name])
		}
	}
	unnamed := fmt.Sprint("typesSize: ", words["typedesclen"])
	if words["typelinks"] != 0 {
		unnamed = fmt.Sprint("typeLinks: ", words["typelinks"])
	}
	minor := strings.TrimPrefix(version.Lang(release), "go1.")
	row := fmt.Sprintf("{minor: %s, types: %d, funcData: %d, %s},", minor, words["types"], words["gofunc"], unnamed)
	table, _ := os.ReadFile("versions.go")
	if !strings.Contains(string(table), row) {
		t.Errorf("versions.go needs this row:\n%s", row)
	}
}

// moduleWords gives the place of each field of moduledata. Those that matter come before any that is not a word or a slice.
func moduleWords(t *testing.T, root string) map[string]int {
	file, err := parser.ParseFile(token.NewFileSet(), root+"/src/runtime/symtab.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	words, next := map[string]int{}, 0
	for node := range ast.Preorder(file) {
		spec, ok := node.(*ast.TypeSpec)
		if !ok || spec.Name.Name != "moduledata" {
			continue
		}
		for _, field := range spec.Type.(*ast.StructType).Fields.List {
			size := 1
			if _, isSlice := field.Type.(*ast.ArrayType); isSlice {
				size = 3
			}
			for _, name := range field.Names {
				words[name.Name] = next
				next += size
			}
		}
	}
	return words
}
