package peek

import (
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
func Bias(file *ELF, code *inspect.Mapping) (bias uint64, ok bool) {
	for _, s := range file.code {
		if s.offset < code.Offset+(code.End-code.Start) && code.Offset < s.offset+s.size {
			return (code.Start - code.Offset) - (s.address - s.offset), true
		}
	}
	return 0, false
}
