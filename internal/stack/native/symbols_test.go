package native

import (
	"strings"
	"testing"
)

var longSymbol = "_ZN" + strings.Repeat("1a", maxSymbol) + "E"

var readableNames = map[string]string{
	"worker.isra.0":                      "worker",
	"pthread_join@@GLIBC_2.34":           "pthread_join",
	"_Z5drainv.cold":                     "drain",
	"_ZN12_GLOBAL__N_14CartD2Ev":         "(anonymous namespace)::Cart::~Cart",
	"_ZNKSt6vectorIiSaIiEEixEm":          "std::vector::operator[]",
	"_ZN4shop4nameB5cxx11Ev":             "shop::name",
	"_ZZ3payiENKUliE0_clEi":              "pay()::{lambda(int)#2}::operator()",
	"_ZN4shop3pay17h0123456789abcdefE":   "shop::pay",
	"_RNCNvCs1a_4shop3pay0B3_":           "shop::pay::{closure#0}",
	"_RINvCs1a_4shop3paymEB2_":           "shop::pay",
	"_RNvMCs1a_4shopINtB2_4CartmE5total": "<shop::Cart>::total",
	"_ZN4shop":                           "_ZN4shop",
	"_RNvB_1a":                           "_RNvB_1a",
	longSymbol:                           longSymbol[:maxName],
}

func TestReadableNames(t *testing.T) {
	for symbol, want := range readableNames {
		if got := readable(symbol); got != want {
			t.Errorf("%.60s: got %s, want %s", symbol, got, want)
		}
	}
}

func FuzzSymbol(f *testing.F) {
	for symbol := range readableNames {
		f.Add(symbol)
	}
	f.Fuzz(func(t *testing.T, symbol string) {
		if name := readable(symbol); len(name) > maxName {
			t.Errorf("%q gave %d bytes", symbol, len(name))
		}
	})
}
