package demangle

import (
	"debug/elf"
	"flag"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	reference "github.com/ianlancetaylor/demangle"
)

var programs = flag.String("programs", "", "further ELF files, with commas between, whose symbols are held against the reference")

var examples = map[string]string{
	"main":                               "main",
	"_Z5drainv":                          "drain",
	"_ZNSt6thread4joinEv":                "std::thread::join",
	"_ZN12_GLOBAL__N_14CartD2Ev":         "(anonymous namespace)::Cart::~Cart",
	"_ZNKSt6vectorIiSaIiEEixEm":          "std::vector::operator[]",
	"_ZNSt5arrayIA3_cLm12EE4sizeEv":      "std::array::size",
	"_ZZ4mainENKUliE0_clEi":              "main::{lambda#2}::operator()",
	"_ZN4shop3pay17h0123456789abcdefE":   "shop::pay",
	"_RNCNvCs1a_4shop3pay0B3_":           "shop::pay::{closure#0}",
	"_RNvMCs1a_4shopINtB2_4CartmE5total": "<shop::Cart>::total",
	"_ZN4shop":                           "_ZN4shop",
	"_RNvB_1a":                           "_RNvB_1a",
}

func TestNames(t *testing.T) {
	for symbol, want := range examples {
		if got := Name(symbol); got != want {
			t.Errorf("%s: got %s, want %s", symbol, got, want)
		}
	}
}

func TestAgreesWithTheReference(t *testing.T) {
	library, err := exec.Command("c++", "-print-file-name=libstdc++.so").Output()
	if err != nil {
		t.Skip("needs c++")
	}
	// The reference shows more: tags, a lambda's parameters, and the rest of a type.
	detailed := regexp.MustCompile(`\)::|lambda|dyn |fn\(|; |,\)|operator [^nd]|_cast|["]`)
	noise := regexp.MustCompile(`\[abi:\w+\]|(::)?<>`)
	abbreviated := regexp.MustCompile(`std::(string|[io]+stream)\b`)
	for path := range strings.SplitSeq(strings.Trim(strings.TrimSpace(string(library))+","+*programs, ","), ",") {
		file, err := elf.Open(path)
		if err != nil {
			t.Skipf("needs an ELF file at %s", path)
		}
		static, _ := file.Symbols()
		dynamic, _ := file.DynamicSymbols()
		_ = file.Close()
		same, declined, wrong := 0, 0, 0
		for _, symbol := range append(static, dynamic...) {
			name, _, _ := strings.Cut(symbol.Name, ".llvm.")
			want := noise.ReplaceAllString(reference.Filter(name, reference.NoParams, reference.NoTemplateParams, reference.NoClones), "")
			want = abbreviated.ReplaceAllString(want, "std::basic_$1")
			got := Name(name)
			switch {
			case elf.ST_TYPE(symbol.Info) != elf.STT_FUNC || want == name || detailed.MatchString(want) || strings.Contains(want, " for ") || strings.Contains(want, "thunk to"):
			case got == want:
				same++
			case got == name:
				declined++
			default:
				if wrong++; wrong < 6 {
					t.Errorf("%s:\n got %s\nwant %s", name, got, want)
				}
			}
		}
		t.Logf("%s: %d the same, %d left mangled, %d wrong", path, same, declined, wrong)
		if same < 100 || declined > same/20 {
			t.Fail()
		}
	}
}

func FuzzName(f *testing.F) {
	for symbol := range examples {
		f.Add(symbol)
	}
	f.Fuzz(func(t *testing.T, symbol string) {
		if name := Name(symbol); name == "" && symbol != "" || len(name) > max(len(symbol), 256*longestSymbol) {
			t.Errorf("%q gave %d bytes", symbol, len(name))
		}
	})
}
