/*
 * Checks one column of the reader's table of offsets against the headers of the CPython that this
 * is compiled for. It prints each row that differs, with the right value.
 */
#if __has_include(<Python.h>) /* the linter has none */
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#include <internal/pycore_object.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#endif
#include <stdbool.h>
#include <stddef.h>

#include "heap/python/columns.h"

#ifdef Py_GIL_DISABLED
#define IS_FREE_THREADED true
#else
#define IS_FREE_THREADED false
#endif

static struct row {
	const char *name;
	int values[PYTHON_COLUMNS];
	long expected; /* 0 for what this version does not have */
} rows[] = {
#define ROW(name, ...) {#name, {__VA_ARGS__}},
#include "heap/python/offsets.def"
};

#define END_OF_ROWS (rows + sizeof(rows) / sizeof(*rows))

static void expect(const char *name, long value)
{
	for (struct row *row = rows; row < END_OF_ROWS; row++) {
		if (strcmp(row->name, name) == 0) {
			row->expected = value;
			return;
		}
	}
	printf("%s %ld\n", name, value);
}

#define IS(name, value) expect(#name, (long)(value))
#define AT(name, type, member) IS(name, offsetof(type, member))
#define DESCRIBED(name, entry) IS(name, D(offsetof(_Py_DebugOffsets, entry)))

/* For what _Py_DebugOffsets has from 3.13, 3.14 and 3.15 on. */
#if PY_MINOR_VERSION >= 13
#define FROM_13(name, entry, before) DESCRIBED(name, entry)
#else
#define FROM_13(name, entry, before) IS(name, before)
#endif
#if PY_MINOR_VERSION >= 14
#define FROM_14(name, entry, before) DESCRIBED(name, entry)
#else
#define FROM_14(name, entry, before) IS(name, before)
#endif
#if PY_MINOR_VERSION >= 15
#define FROM_15(name, entry, before) DESCRIBED(name, entry)
#else
#define FROM_15(name, entry, before) IS(name, before)
#endif

static void expect_objects(void)
{
	FROM_13(header, pyobject.size, sizeof(PyObject));
	FROM_13(object_type, pyobject.ob_type, offsetof(PyObject, ob_type));
	FROM_13(object_size, tuple_object.ob_size, offsetof(PyVarObject, ob_size));
#ifndef Py_GIL_DISABLED
	IS(collector_links, sizeof(PyGC_Head));
#endif
#if PY_MINOR_VERSION >= 13
	IS(managed_dict, MANAGED_DICT_OFFSET);
#elif PY_MINOR_VERSION == 12
	IS(managed_dict, -3 * sizeof(void *)); /* _PyObject_DictOrValuesPointer() */
#elif PY_MINOR_VERSION == 11
	IS(managed_dict, MANAGED_DICT_OFFSET);
#endif

	FROM_13(type_name, type_object.tp_name, offsetof(PyTypeObject, tp_name));
	FROM_13(type_flags, type_object.tp_flags, offsetof(PyTypeObject, tp_flags));
	FROM_15(type_basic_size, type_object.tp_basicsize, offsetof(PyTypeObject, tp_basicsize));
	FROM_15(type_dict_offset, type_object.tp_dictoffset, offsetof(PyTypeObject, tp_dictoffset));
	AT(type_item_size, PyTypeObject, tp_itemsize);
	AT(type_weaklist_offset, PyTypeObject, tp_weaklistoffset);
	AT(type_methods, PyTypeObject, tp_methods);
	AT(type_members, PyTypeObject, tp_members);
	AT(type_base, PyTypeObject, tp_base);
	AT(type_dict, PyTypeObject, tp_dict);
	AT(type_bases, PyTypeObject, tp_bases);
	AT(type_mro, PyTypeObject, tp_mro);
	AT(type_subclasses, PyTypeObject, tp_subclasses);
	AT(type_short_name, PyHeapTypeObject, ht_name);
	AT(type_qualified_name, PyHeapTypeObject, ht_qualname);
	FROM_15(type_shared_keys, heap_type_object.ht_cached_keys,
		offsetof(PyHeapTypeObject, ht_cached_keys));

	FROM_13(tuple_items, tuple_object.ob_item, offsetof(PyTupleObject, ob_item));
	FROM_13(list_items, list_object.ob_item, offsetof(PyListObject, ob_item));
	FROM_13(dict_keys, dict_object.ma_keys, offsetof(PyDictObject, ma_keys));
	FROM_13(dict_values, dict_object.ma_values, offsetof(PyDictObject, ma_values));
	FROM_14(set_mask, set_object.mask, offsetof(PySetObject, mask));
	FROM_14(set_table, set_object.table, offsetof(PySetObject, table));
	FROM_13(bytes_data, bytes_object.ob_sval, offsetof(PyBytesObject, ob_sval));
	AT(bytearray_start, PyByteArrayObject, ob_start);
#if PY_MINOR_VERSION >= 15
	AT(bytearray_object, PyByteArrayObject, ob_bytes_object);
#else
	AT(bytearray_bytes, PyByteArrayObject, ob_bytes);
#endif
	AT(function_code, PyFunctionObject, func_code);
	AT(function_defaults, PyFunctionObject, func_defaults);
	AT(function_closure, PyFunctionObject, func_closure);
}

static void expect_strings(void)
{
	PyASCIIObject string = {.state.kind = 1};
	unsigned state;
	memcpy(&state, &string.state, sizeof(state));
	IS(string_kind_shift, __builtin_ctz(state));
	FROM_13(string_state, unicode_object.state, offsetof(PyASCIIObject, state));
	FROM_13(ascii_size, unicode_object.asciiobject_size, sizeof(PyASCIIObject));
	FROM_15(compact_size, unicode_object.compactunicodeobject_size,
		sizeof(PyCompactUnicodeObject));
	AT(string_utf8, PyCompactUnicodeObject, utf8);
#if PY_MINOR_VERSION <= 11
	AT(string_wide, PyASCIIObject, wstr);
#endif
}

static void expect_code(void)
{
	AT(code_constants, PyCodeObject, co_consts);
	AT(code_names, PyCodeObject, co_names);
	AT(code_stack_size, PyCodeObject, co_stacksize);
	FROM_13(code_arguments, code_object.argcount, offsetof(PyCodeObject, co_argcount));
	FROM_13(code_file, code_object.filename, offsetof(PyCodeObject, co_filename));
	FROM_13(code_short_name, code_object.name, offsetof(PyCodeObject, co_name));
	FROM_13(code_first_line, code_object.firstlineno, offsetof(PyCodeObject, co_firstlineno));
#if PY_MINOR_VERSION == 9
	AT(code_lines, PyCodeObject, co_lnotab);
#else
	FROM_13(code_lines, code_object.linetable, offsetof(PyCodeObject, co_linetable));
#endif
#if PY_MINOR_VERSION <= 10
	AT(code_name, PyCodeObject, co_name);
	AT(code_local_names, PyCodeObject, co_varnames);
	AT(code_cell_names, PyCodeObject, co_cellvars);
	AT(code_free_names, PyCodeObject, co_freevars);
#else
	FROM_13(code_name, code_object.qualname, offsetof(PyCodeObject, co_qualname));
	FROM_13(code_local_names, code_object.localsplusnames,
		offsetof(PyCodeObject, co_localsplusnames));
	FROM_13(code_local_kinds, code_object.localspluskinds,
		offsetof(PyCodeObject, co_localspluskinds));
	FROM_13(code_instructions, code_object.co_code_adaptive,
		offsetof(PyCodeObject, co_code_adaptive));
#endif
#if PY_MINOR_VERSION >= 14 && defined(Py_GIL_DISABLED)
	DESCRIBED(code_copies, code_object.co_tlbc);
	DESCRIBED(frame_code_copy, interpreter_frame.tlbc_index);
#endif
}

#if PY_MINOR_VERSION <= 10
static void expect_frames(void)
{
	AT(frame_code, PyFrameObject, f_code);
	AT(frame_previous, PyFrameObject, f_back);
	AT(frame_instruction, PyFrameObject, f_lasti);
	AT(frame_slots, PyFrameObject, f_localsplus);
#if PY_MINOR_VERSION == 9
	AT(frame_top_pointer, PyFrameObject, f_stacktop);
#else
	AT(frame_stack_depth, PyFrameObject, f_stackdepth);
#endif
	AT(generator_frame, PyGenObject, gi_frame);
	AT(thread_frame, PyThreadState, frame);
	AT(interpreter_threads, PyInterpreterState, tstate_head);
}
#else
static void expect_frames(void)
{
	FROM_13(frame_code, interpreter_frame.executable, offsetof(_PyInterpreterFrame, f_code));
	FROM_13(frame_previous, interpreter_frame.previous,
		offsetof(_PyInterpreterFrame, previous));
	FROM_13(frame_instruction, interpreter_frame.instr_ptr,
		offsetof(_PyInterpreterFrame, prev_instr));
	FROM_13(frame_slots, interpreter_frame.localsplus,
		offsetof(_PyInterpreterFrame, localsplus));
	FROM_13(frame_owner, interpreter_frame.owner, offsetof(_PyInterpreterFrame, owner));
#if PY_MINOR_VERSION >= 14
	DESCRIBED(frame_top_pointer, interpreter_frame.stackpointer);
#else
	AT(frame_top_index, _PyInterpreterFrame, stacktop);
#endif
#if PY_MINOR_VERSION == 11
	AT(frame_function, _PyInterpreterFrame, f_func);
#else
	AT(frame_function, _PyInterpreterFrame, f_funcobj);
#endif
	AT(frame_namespace, _PyInterpreterFrame, f_locals);
	AT(frame_object, _PyInterpreterFrame, frame_obj);
	AT(frame_object_frame, PyFrameObject, f_frame);
	FROM_14(generator_frame, gen_object.gi_iframe, offsetof(PyGenObject, gi_iframe));
	FROM_14(generator_state, gen_object.gi_frame_state, offsetof(PyGenObject, gi_frame_state));
	IS(generator_running, FRAME_EXECUTING);
	FROM_13(thread_frame, thread_state.current_frame, offsetof(PyThreadState, cframe));
#if PY_MINOR_VERSION <= 12
	AT(cframe_frame, _PyCFrame, current_frame);
#endif
	FROM_13(interpreter_threads, interpreter_state.threads_head,
		offsetof(PyInterpreterState, threads.head));
}
#endif

static void expect_states(void)
{
	FROM_13(runtime_interpreters, runtime_state.interpreters_head,
		offsetof(_PyRuntimeState, interpreters.head));
	FROM_13(interpreter_next, interpreter_state.next, offsetof(PyInterpreterState, next));
#if PY_MINOR_VERSION >= 12
	FROM_13(interpreter_size, interpreter_state.size, sizeof(PyInterpreterState));
#endif
	FROM_13(thread_size, thread_state.size, sizeof(PyThreadState));
	FROM_13(thread_next, thread_state.next, offsetof(PyThreadState, next));
	FROM_13(thread_id, thread_state.thread_id, offsetof(PyThreadState, thread_id));
}

int main(void)
{
	expect_objects();
	expect_strings();
	expect_code();
	expect_frames();
	expect_states();
	int column = python_column(PY_MINOR_VERSION, IS_FREE_THREADED);
	if (column < 0)
		return puts("the table has no column for this version"), 0;
	for (const struct row *row = rows; row < END_OF_ROWS; row++)
		if (row->values[column] != row->expected)
			printf("%s %ld\n", row->name, row->expected);
	return 0;
}
#endif
