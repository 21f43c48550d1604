package ruby

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/remote"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// These offsets in the VM are the same in every version.
const ractorCountAt, mainRactorAt, mainThreadAt = 24, 32, 40

var errUnknownVersion = errors.New("this version of Ruby cannot be read")

// interpreter is a version's layout, and the addresses that hold for as long as the process lives.
type interpreter struct {
	*layout
	vm uint64
	// names is the variable that holds the table of symbols' names.
	names uint64
	// compiles means that a JIT is on.
	compiles bool
}

// interpreterImage is the mapped file that would hold the interpreter, or "".
func interpreterImage(target stack.Target) string {
	for _, mapping := range target.Mappings() {
		if stack.HasPrefix(path.Base(mapping.Path), "libruby.", "libruby-") {
			return mapping.Path
		}
	}
	if strings.HasPrefix(stack.ProgramName(target), "ruby") {
		return target.Executable()
	}
	return ""
}

func identify(memory *remote.Memory, target stack.Target, image string) (*interpreter, error) {
	mappings := target.Mappings()
	exports := remote.LoadExports(memory, mappings, image)
	numbers := exports.Address("ruby_api_version")
	data := slices.IndexFunc(mappings, func(m inspect.Mapping) bool { return m.Path == image && m.Writable })
	if memory.Err() == nil && (numbers == 0 || data < 0) {
		return nil, stack.ErrOtherRuntime
	}
	version := 100*memory.Int(numbers) + memory.Int(numbers+4)
	released := memory.Int(exports.Address("ruby_patchlevel")) >= 0
	row := slices.IndexFunc(layouts[:], func(l layout) bool { return l.version == version })
	switch {
	case memory.Err() != nil:
		return nil, memory.Err()
	case row < 0 || !released:
		return nil, errUnknownVersion
	}

	// Neither variable is exported. That of the VM is defined beside one that is.
	ruby := &interpreter{layout: &layouts[row]}
	h := &heap{Memory: memory, interpreter: ruby, texts: map[uint64]string{}}
	ruby.vm = h.Word(h.findVariable(mappings, exports.Address("rb_cThread"), h.isVM))
	ruby.names = h.findVariable(mappings, mappings[data].Start, func(table uint64) bool {
		return h.nameIn(table, '+') == "+"
	})
	ruby.compiles = h.hasJIT(exports, mappings)
	ractors, main := h.Int(ruby.vm+ractorCountAt), h.Word(ruby.vm+mainThreadAt)
	row = slices.IndexFunc(layouts[:], func(l layout) bool {
		return l.version == version && h.Try(func() { h.expectType(h.Word(main+l.group), dataType) })
	})
	switch {
	case memory.Err() != nil:
		return nil, memory.Err()
	case row < 0:
		return nil, errUnknownVersion
	case ractors > 1:
		return nil, errors.New("a Ruby with several Ractors cannot be read")
	}
	ruby.layout = &layouts[row]
	return ruby, nil
}

// findVariable returns the address of the nearest word that points to what is sought, and fails if there is none.
func (h *heap) findVariable(mappings []inspect.Mapping, near uint64, isSought func(pointer uint64) bool) uint64 {
	const farthest = 128 << 10
	writable := func(address uint64) bool {
		mapping := remote.MappingAt(mappings, address)
		return mapping != nil && mapping.Writable
	}
	for distance := uint64(0); distance < farthest && h.Err() == nil; distance += remote.WordSize {
		for _, at := range [...]uint64{near - distance, near + distance} {
			if writable(at) && h.Try(func() { h.Expect(writable(h.Word(at)) && isSought(h.Word(at))) }) {
				return at
			}
		}
	}
	h.Expect(false)
	return 0
}

func (h *heap) isVM(vm uint64) bool {
	main, ractor := h.Word(vm+mainThreadAt), h.Word(vm+mainRactorAt)
	return h.Word(main+vmAt) == vm && h.Word(main+ractorAt) == ractor &&
		h.typeOf(h.Word(main+threadObjectAt)) == dataType
}

func (h *heap) hasJIT(exports remote.Exports, mappings []inspect.Mapping) bool {
	isSet := func(name string, size int) bool {
		flag := h.At(exports.Address(name))
		return flag.Position() != 0 && flag.Unsigned(size) != 0
	}
	if h.version >= 303 {
		return isSet("rb_yjit_enabled_p", 1) || isSet("rb_rjit_call_p", 1) || isSet("rb_zjit_entry", remote.WordSize)
	}
	// These versions export no flag for YJIT, whose code belongs to no file.
	return isSet("mjit_call_p", 1) ||
		slices.ContainsFunc(mappings, func(m inspect.Mapping) bool { return m.Executable && m.Path == "" })
}
