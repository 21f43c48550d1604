// Package python reads the stacks of CPython from its memory, without stopping it. layouts.go lists the versions.
// Where that cannot be done, it reads what the main thread prints on INT.
package python

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/remote"
)

// attempts allows for a running thread, which changes its frames under the reader.
const attempts = 8

// Read is a stack.Reader.
func Read(ctx context.Context, target stack.Target) (*stack.Dump, error) {
	image := interpreterImage(target)
	if image == "" {
		return nil, stack.ErrOtherRuntime
	}
	python, err := identify(remote.NewSnapshot(ctx, target), target, image)
	if err != nil {
		return nil, err
	}
	files := newFiles(target)
	taskBudget := maxTasks
	for attempt := 1; ; attempt++ {
		h := newHeap(remote.NewSnapshot(ctx, target), python, files)
		h.taskBudget = taskBudget
		threads := h.readThreads(target.Process())
		dump := h.explain(threads)
		err = h.Err()
		if err == nil {
			return dump, nil
		}
		// Tasks that are strewn over too much memory must not cost the threads their lines.
		if errors.Is(err, remote.ErrTooLarge) && h.taskBudget < taskBudget && attempt < attempts {
			taskBudget = 0
			continue
		}
		if !errors.Is(err, remote.ErrGarbled) || attempt == attempts || h.frameCount > maxFrames/attempts {
			return nil, fmt.Errorf("reading Python's stacks: %w", err)
		}
	}
}

// interpreterImage is the mapped file that would hold the interpreter, or "".
func interpreterImage(target stack.Target) string {
	for _, mapping := range target.Mappings() {
		if strings.HasPrefix(path.Base(mapping.Path), "libpython3.") &&
			!strings.HasSuffix(mapping.Path, "/libpython3.so") {
			return mapping.Path
		}
	}
	if strings.HasPrefix(stack.ProgramName(target), "python") {
		return target.Executable()
	}
	return ""
}

// interpreter is a version's layout, and the addresses that hold for as long as the process lives.
type interpreter struct {
	*layout
	runtime, none                                                        uint64
	codeType, textType, bytesType, tupleType, coroutineType              uint64
	generatorType, cellType, functionType, methodType, dictType, setType uint64
}

func identify(memory *remote.Memory, target stack.Target, image string) (*interpreter, error) {
	exports := remote.LoadExports(memory, target.Mappings(), image)
	python := &interpreter{
		runtime: exports.Address("_PyRuntime"), none: exports.Address("_Py_NoneStruct"),
		codeType: exports.Address("PyCode_Type"), textType: exports.Address("PyUnicode_Type"),
		bytesType: exports.Address("PyBytes_Type"), tupleType: exports.Address("PyTuple_Type"),
		coroutineType: exports.Address("PyCoro_Type"), generatorType: exports.Address("PyGen_Type"),
		cellType: exports.Address("PyCell_Type"), functionType: exports.Address("PyFunction_Type"),
		methodType: exports.Address("PyMethod_Type"),
		dictType:   exports.Address("PyDict_Type"), setType: exports.Address("PySet_Type"),
	}
	minor := minorVersion(memory, exports)
	freeThreaded := exports.Address("_Py_DecRefShared") != 0
	row := slices.IndexFunc(layouts[:], func(l layout) bool { return l.minor == minor })
	switch {
	case memory.Err() != nil:
		return nil, memory.Err()
	case python.runtime == 0:
		return nil, stack.ErrOtherRuntime
	case freeThreaded:
		return nil, fmt.Errorf("a free-threaded Python %w", stack.ErrUnknownBuild)
	case row < 0:
		return nil, fmt.Errorf("this version of Python %w", stack.ErrUnknownBuild)
	}
	python.layout = &layouts[row]
	return python, nil
}

// minorVersion is 0 for anything but a release or release candidate of Python 3.8 or later. Before
// 3.11 no number is exported, so each version is told by a function that it introduced.
func minorVersion(memory *remote.Memory, exports remote.Exports) int {
	const candidate = 0xC
	number := exports.Address("Py_Version")
	switch {
	case number != 0:
		version := memory.U32(number)
		if version>>24 != 3 || version>>4&0xF < candidate {
			return 0
		}
		return int(version >> 16 & 0xFF)
	case exports.Address("Py_NewRef") != 0:
		return 10
	case exports.Address("PyFrame_GetCode") != 0:
		return 9
	case exports.Address("PyConfig_InitPythonConfig") != 0:
		return 8
	}
	return 0
}
