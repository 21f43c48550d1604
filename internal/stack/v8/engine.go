// Package v8 reads the objects and the stacks of V8, the JavaScript engine in Node, from its memory.
//
// The heap holds garbage, and changes under the reader. So every step checks the type of what it meets, and a
// step that fails gives a [Value] that is nothing, on which further steps fail too.
package v8

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/remote"
)

// ErrUnknownBuild means that the version has no row in the table of layouts, or was built with other options.
var ErrUnknownBuild = errors.New("this version of Node cannot be read")

// Engine is what holds for as long as a process lives.
type Engine struct {
	*layout
	ctx    context.Context
	target stack.Target
	// kinds is indexed by V8's instance type.
	kinds []kind
	// exitMarkers are the words that mark a call from JavaScript into C++.
	exitMarkers []uint64
	// codeHeader is the size of a Code object's header, where that object holds the instructions itself, or else 0.
	codeHeader    uint64
	bytecodeSizes func() []byte
}

// Identify finds the version of the V8 in a mapped file. Readings end with the context.
func Identify(ctx context.Context, target stack.Target, image string) (*Engine, error) {
	memory := remote.NewCache(ctx, target)
	exports := remote.LoadExports(memory, target.Mappings(), image)
	constant := func(symbol string) int {
		address := exports.Address(symbol)
		if address == 0 {
			return 0
		}
		return memory.Int(address)
	}
	major, minor := constant("_ZN2v88internal7Version6major_E"), constant("_ZN2v88internal7Version6minor_E")
	row := slices.IndexFunc(layouts[:], func(l layout) bool { return l.major == major && l.minor == minor })
	compressesPointers := constant("v8dbg_TaggedSize") != remote.WordSize
	if row < 0 || compressesPointers {
		return nil, cmp.Or(memory.Err(), ErrUnknownBuild)
	}
	e := &Engine{layout: &layouts[row], ctx: ctx, target: target, kinds: readKinds(constant)}
	for _, frame := range []string{"Exit", "BuiltinExit", "ApiCallbackExit", "ApiConstructExit"} {
		if number := constant("v8dbg_frametype_" + frame + "Frame"); number != 0 {
			e.exitMarkers = append(e.exitMarkers, uint64(number)<<1)
		}
	}
	if !slices.Contains(e.kinds, instructions) {
		e.codeHeader = uint64(constant("v8dbg_class_Code__instruction_start__uintptr_t"))
	}
	e.bytecodeSizes = sync.OnceValue(func() []byte { return e.readBytecodeSizes(exports, image) })
	return e, memory.Err()
}
