// Prints the row of layouts.go for the CPython whose headers it is built with.
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_pystate.h>
#include <stddef.h>
#define MINOR PY_MINOR_VERSION
#if MINOR >= 9
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#endif
#if MINOR >= 11
#include <internal/pycore_frame.h>
#endif
#if MINOR >= 14
#include <internal/pycore_interpframe_structs.h>
#endif

#define AT(name, type, field) printf(#name ": %zu, ", offsetof(type, field))

int main(void) {
	printf("{\nminor: %d, ", MINOR);
#if MINOR < 13
	AT(interpreters, _PyRuntimeState, interpreters.head);
#endif
#if MINOR >= 13
	AT(publishedInterpreters, _PyRuntimeState, debug_offsets.runtime_state.interpreters_head);
	AT(publishedThreads, _PyRuntimeState, debug_offsets.interpreter_state.threads_head);
#elif MINOR >= 11
	AT(threads, PyInterpreterState, threads.head);
#else
	AT(threads, PyInterpreterState, tstate_head);
#endif
	AT(tupleItems, PyTupleObject, ob_item);
	printf("asciiText: %zu, wideText: %zu, ", sizeof(PyASCIIObject), sizeof(PyCompactUnicodeObject));
	AT(closure, PyFunctionObject, func_closure);

	printf("\nthread: threadLayout{");
	AT(next, PyThreadState, next);
	AT(interpreter, PyThreadState, interp);
	AT(pthread, PyThreadState, thread_id);
#if MINOR >= 11
	AT(id, PyThreadState, native_thread_id);
#endif
#if MINOR >= 13
	AT(frame, PyThreadState, current_frame);
#elif MINOR >= 11
	AT(cframe, PyThreadState, cframe);
	AT(frame, _PyCFrame, current_frame);
#else
	AT(frame, PyThreadState, frame);
#endif

	printf("},\nframe: frameLayout{");
#if MINOR >= 11
	AT(caller, _PyInterpreterFrame, previous);
	AT(globals, _PyInterpreterFrame, f_globals);
	AT(locals, _PyInterpreterFrame, localsplus);
	AT(owner, _PyInterpreterFrame, owner);
#if MINOR >= 13
	AT(code, _PyInterpreterFrame, f_executable);
	AT(instruction, _PyInterpreterFrame, instr_ptr);
#else
	AT(code, _PyInterpreterFrame, f_code);
	AT(instruction, _PyInterpreterFrame, prev_instr);
#endif
#if MINOR >= 14
	AT(top, _PyInterpreterFrame, stackpointer);
#else
	AT(topIndex, _PyInterpreterFrame, stacktop);
#endif
	AT(inCoroutine, PyCoroObject, cr_iframe);
#else
	AT(caller, PyFrameObject, f_back);
	AT(globals, PyFrameObject, f_globals);
	AT(locals, PyFrameObject, f_localsplus);
	AT(code, PyFrameObject, f_code);
	AT(instruction, PyFrameObject, f_lasti);
#if MINOR == 10
	AT(bottom, PyFrameObject, f_valuestack);
	AT(topIndex, PyFrameObject, f_stackdepth);
#else
	AT(top, PyFrameObject, f_stacktop);
#endif
	AT(inCoroutine, PyCoroObject, cr_frame);
#endif

	printf("},\ncode: codeLayout{");
	AT(file, PyCodeObject, co_filename);
	AT(firstLine, PyCodeObject, co_firstlineno);
#if MINOR >= 11
	AT(name, PyCodeObject, co_qualname);
	AT(localNames, PyCodeObject, co_localsplusnames);
	AT(instructions, PyCodeObject, co_code_adaptive);
#else
	AT(name, PyCodeObject, co_name);
	AT(localNames, PyCodeObject, co_varnames);
	AT(cellNames, PyCodeObject, co_cellvars);
#endif
#if MINOR >= 10
	AT(lines, PyCodeObject, co_linetable);
#else
	AT(lines, PyCodeObject, co_lnotab);
#endif
	printf("},\n},\n");
}
