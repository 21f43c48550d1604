// Prints the row of layouts.go for a version of Ruby. It needs that version's installed headers, and the private
// ones of its source tree:
//
//	cc $(pkg-config --cflags ruby-3.4) -I SOURCE layout.c -o /tmp/layout && /tmp/layout
#include <ruby.h>
#include <ruby/version.h>
#include "vm_core.h"
#include "iseq.h"
#include "internal/class.h"
#define VERSION (RUBY_API_VERSION_MAJOR * 100 + RUBY_API_VERSION_MINOR)

#define AT(name, type, field) printf(#name ": %zu, ", offsetof(type, field))
#define SAME(offset, type, field) _Static_assert(offsetof(type, field) == offset, #field)

// These are constants in the reader. None lies behind a lock of pthread's, whose size depends on the processor.
SAME(24, rb_vm_t, ractor.cnt);
SAME(32, rb_vm_t, ractor.main_ractor);
SAME(40, rb_vm_t, ractor.main_thread);
SAME(0, rb_thread_t, lt_node.next);
SAME(16, rb_thread_t, self);
SAME(24, rb_thread_t, ractor);
SAME(32, rb_thread_t, vm);
SAME(8, rb_execution_context_t, vm_stack_size);
SAME(16, rb_execution_context_t, cfp);
SAME(16, rb_control_frame_t, iseq);
SAME(24, rb_control_frame_t, self);
SAME(32, rb_control_frame_t, ep);
SAME(24, rb_callable_method_entry_t, called_id);
SAME(16, rb_iseq_t, body);
SAME(4, struct rb_iseq_constant_body, iseq_size);
SAME(8, struct rb_iseq_constant_body, iseq_encoded);
SAME(64, struct rb_iseq_constant_body, location.pathobj);
SAME(80, struct rb_iseq_constant_body, location.label);
SAME(16, struct iseq_insn_info, size);
SAME(24, struct iseq_insn_info, succ_index_table);
SAME(40, st_table, entries_bound);
SAME(48, st_table, entries);
_Static_assert(sizeof(struct iseq_insn_info_entry) == 12 && imemo_ment == 6 && imemo_iseq == 7, "the code's tables");
_Static_assert(THREAD_RUNNABLE == 0 && THREAD_STOPPED == 1 && THREAD_STOPPED_FOREVER == 2, "a thread's states");

// A bit field has no offsetof.
static size_t status_at(void) {
	static rb_thread_t thread = {.status = THREAD_STOPPED};
	return (char *)memchr(&thread, THREAD_STOPPED, sizeof thread) - (char *)&thread;
}

int main(void) {
	printf("{\nversion: %d, frameSize: %zu, ", VERSION, sizeof(rb_control_frame_t));
	AT(lines, struct rb_iseq_constant_body, insns_info);
	AT(context, rb_thread_t, ec);
	printf("status: %zu, ", status_at());
	AT(group, rb_thread_t, thgroup);
#if VERSION == 301
	AT(id, rb_thread_t, tid);
#else
	AT(native, rb_thread_t, nt);
	AT(id, struct rb_native_thread, tid);
#endif
	printf("\n");
	AT(embeddedText, struct RString, as.embed.ary);
#if VERSION >= 400
	AT(fields, struct RObject, as.heap.fields);
#else
	AT(fields, struct RObject, as.heap.ivptr);
#endif
	// Until 3.3 a class's name is its first instance variable.
#if VERSION == 301
	printf("className: []uint64{%zu, %zu, %zu, 16},", offsetof(struct RClass, ptr), offsetof(rb_classext_t, iv_tbl), offsetof(st_table, entries));
#elif VERSION == 302
	printf("className: []uint64{%zu, 0},", sizeof(struct RClass) + offsetof(rb_classext_t, iv_ptr));
#else
	printf("className: []uint64{%zu},", sizeof(struct RClass) + offsetof(rb_classext_t, classpath));
#endif
	printf("\n},\n");
}
