package native

import (
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/timebox/timebox/internal/stack/remote"
)

// symbols names the function around each of the sorted addresses, in one pass. An address that no
// symbol covers gets "": the nearest would be another function's.
func (o *object) symbols(addresses []uint64) []string {
	const maxSymbols = 2 << 20
	names := make([]string, len(addresses))
	table := o.file.Section(".symtab")
	if table == nil {
		table = o.file.Section(".dynsym")
	}
	if table == nil || int(table.Link) >= len(o.file.Sections) || table.Size > maxSymbols*remote.SymbolSize {
		return names
	}
	texts := o.file.Sections[table.Link].Offset
	c := o.pages.At(table.Offset)
	for c.Before(table.Offset + table.Size) {
		symbol := c.Symbol()
		if !symbol.Function {
			continue
		}
		i, _ := slices.BinarySearch(addresses, symbol.Value)
		for ; i < len(addresses) && addresses[i]-symbol.Value < symbol.Size; i++ {
			name := o.pages.Text(texts + symbol.Name)
			if names[i] == "" || underscores(name) < underscores(names[i]) {
				names[i] = name
			}
		}
	}
	return names
}

// underscores counts the leading ones. Of a function's aliases, the public name has the fewest.
func underscores(name string) int { return len(name) - len(strings.TrimLeft(name, "_")) }

const (
	// maxSymbol bounds the demangler's work, which no context can cut short. A longer symbol stays mangled.
	maxSymbol = 4096
	// maxName is where a name is cut. The demangler takes it as a power of two.
	maxNameBits = 9
	maxName     = 1 << maxNameBits
)

// readable demangles a name, without parameters, template arguments or the suffixes of the compiler's copies.
func readable(symbol string) string {
	name, _, _ := strings.Cut(symbol, "@")
	switch {
	case !strings.HasPrefix(name, "_Z") && !strings.HasPrefix(name, "_R"):
		name, _, _ = strings.Cut(name, ".")
	case len(name) <= maxSymbol:
		name = demangle.Filter(name, demangle.NoParams, demangle.NoEnclosingParams, demangle.NoTemplateParams,
			demangle.NoABITags, demangle.MaxLength(maxNameBits))
		// Rust's type arguments leave their brackets behind.
		name = strings.ReplaceAll(strings.ReplaceAll(name, "::<>", ""), "<>", "")
	}
	return name[:min(len(name), maxName)]
}
