/* Prints the row of src/runtimes/python/layout.c for the CPython whose headers it is built with. */
#if __has_include(<Python.h>)
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_pystate.h>
#if PY_MINOR_VERSION >= 9
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif
#include <stddef.h>

#define AT(name, type, member) printf("." #name "=%zu,", offsetof(type, member))

static void print_threads(void)
{
#if PY_MINOR_VERSION >= 13
    AT(interpreters, _Py_DebugOffsets, runtime_state.interpreters_head);
    AT(next_interpreter, _Py_DebugOffsets, interpreter_state.next);
    AT(threads, _Py_DebugOffsets, interpreter_state.threads_head);
    AT(gil, _Py_DebugOffsets, interpreter_state.gil_runtime_state);
    AT(next_thread, _Py_DebugOffsets, thread_state.next);
    AT(thread_id, _Py_DebugOffsets, thread_state.thread_id);
    AT(frame, _Py_DebugOffsets, thread_state.current_frame);
#else
    AT(interpreters, _PyRuntimeState, interpreters.head);
    AT(next_interpreter, PyInterpreterState, next);
#if PY_MINOR_VERSION >= 11
    AT(threads, PyInterpreterState, threads.head);
#else
    AT(threads, PyInterpreterState, tstate_head);
#endif
#if PY_MINOR_VERSION >= 12
    AT(gil, PyInterpreterState, _gil);
#else
    AT(gil, _PyRuntimeState, ceval.gil);
#endif
    AT(next_thread, PyThreadState, next);
    AT(thread_id, PyThreadState, thread_id);
#if PY_MINOR_VERSION >= 11
    AT(frame, PyThreadState, cframe);
    AT(frame_in_c_frame, _PyCFrame, current_frame);
#else
    AT(frame, PyThreadState, frame);
#endif
#endif
    AT(gil_holder, struct _gil_runtime_state, last_holder);
}

static void print_frames(void)
{
#if PY_MINOR_VERSION <= 10
    AT(back, PyFrameObject, f_back);
    AT(code, PyFrameObject, f_code);
    AT(instruction, PyFrameObject, f_lasti);
    AT(blocks, PyFrameObject, f_iblock);
    AT(slots, PyFrameObject, f_localsplus);
    AT(values, PyFrameObject, f_valuestack);
#else
    AT(back, _PyInterpreterFrame, previous);
#if PY_MINOR_VERSION <= 12
    AT(code, _PyInterpreterFrame, f_code);
    AT(instruction, _PyInterpreterFrame, prev_instr);
#else
    AT(code, _PyInterpreterFrame, f_executable);
    AT(instruction, _PyInterpreterFrame, instr_ptr);
#endif
#if PY_MINOR_VERSION == 11
    AT(entry, _PyInterpreterFrame, is_entry);
#else
    AT(entry, _PyInterpreterFrame, owner);
#endif
    AT(slots, _PyInterpreterFrame, localsplus);
#endif
}

int main(void)
{
    printf("{.minor=%d,", PY_MINOR_VERSION);
    print_threads();
    print_frames();
    AT(name, PyCodeObject, co_name);
    AT(file, PyCodeObject, co_filename);
    AT(first_line, PyCodeObject, co_firstlineno);
#if PY_MINOR_VERSION <= 9
    AT(lines, PyCodeObject, co_lnotab);
#else
    AT(lines, PyCodeObject, co_linetable);
#endif
#if PY_MINOR_VERSION >= 11
    AT(bytecode, PyCodeObject, co_code_adaptive);
    AT(handlers, PyCodeObject, co_exceptiontable);
    AT(variables, PyCodeObject, co_nlocalsplus);
#endif
    AT(shared_keys, PyHeapTypeObject, ht_cached_keys);
    printf(".ascii=%zu}\n", sizeof(PyASCIIObject));
    return 0;
}
#else
int main(void)
{
    return 1;
}
#endif
