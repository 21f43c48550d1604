package peek

import (
	"debug/elf"
	"sort"

	"github.com/timebox/timebox/internal/sys/inspect"
)

// MappingAt returns the mapping that holds an address, or nil.
func MappingAt(mappings []inspect.Mapping, address uint64) *inspect.Mapping {
	i := sort.Search(len(mappings), func(i int) bool { return mappings[i].End > address })
	if i == len(mappings) || mappings[i].Start > address {
		return nil
	}
	return &mappings[i]
}

// Bias is what to add to an address in the file to get the one in memory, given a mapping of its code.
func Bias(file *elf.File, code *inspect.Mapping) (bias uint64, ok bool) {
	for _, segment := range file.Progs {
		overlaps := segment.Off < code.Offset+(code.End-code.Start) && code.Offset < segment.Off+segment.Filesz
		if segment.Type == elf.PT_LOAD && segment.Flags&elf.PF_X != 0 && overlaps {
			return (code.Start - code.Offset) - (segment.Vaddr - segment.Off), true
		}
	}
	return 0, false
}
