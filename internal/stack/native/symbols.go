package native

import (
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// symbols names the function around each of the sorted addresses, in one pass. An address that no
// symbol covers gets "": the nearest would be another function's.
func (o *object) symbols(addresses []uint64) []string {
	const mostSymbols = 2 << 20
	names := make([]string, len(addresses))
	table := o.file.Section(".symtab")
	if table == nil {
		table = o.file.Section(".dynsym")
	}
	if table == nil || int(table.Link) >= len(o.file.Sections) || table.Size > mostSymbols*elf.Sym64Size {
		return names
	}
	texts := o.file.Sections[table.Link].Offset
	c := o.pages.At(table.Offset)
	for range table.Size / elf.Sym64Size {
		symbol := c.Bytes(elf.Sym64Size)
		if symbol == nil {
			break
		}
		if elf.ST_TYPE(symbol[4]) != elf.STT_FUNC {
			continue
		}
		start, size := binary.LittleEndian.Uint64(symbol[8:]), binary.LittleEndian.Uint64(symbol[16:])
		i, _ := slices.BinarySearch(addresses, start)
		for ; i < len(addresses) && addresses[i]-start < size; i++ {
			name := o.pages.Text(texts + uint64(binary.LittleEndian.Uint32(symbol)))
			if names[i] == "" || underscores(name) < underscores(names[i]) {
				names[i] = name
			}
		}
	}
	return names
}

// underscores tells a function's public name from its aliases.
func underscores(name string) int { return len(name) - len(strings.TrimLeft(name, "_")) }

// readable demangles a name, without parameters, template arguments or the suffixes of the compiler's copies.
func readable(symbol string) (name string) {
	const longestInput, outputBits = 2048, 9
	symbol, _, _ = strings.Cut(symbol, "@")
	if !strings.HasPrefix(symbol, "_Z") && !strings.HasPrefix(symbol, "_R") {
		name, _, _ = strings.Cut(symbol, ".")
		return name[:min(len(name), 1<<outputBits)]
	}
	name = symbol[:min(len(symbol), 1<<outputBits)]
	if len(symbol) > longestInput {
		return name
	}
	defer func() { _ = recover() }() // The mangled name will do.
	name = demangle.Filter(symbol, demangle.NoParams, demangle.NoTemplateParams, demangle.NoClones, demangle.MaxLength(outputBits))
	return strings.ReplaceAll(strings.ReplaceAll(name, "::<>", ""), "<>", "")
}
