// Prints the row of layouts.go for the PHP whose headers it is built with:
//
//	cc $(php-config --includes) layout.c -o /tmp/layout && /tmp/layout
#define _GNU_SOURCE
#include <php.h>

#define AT(name, type, field) printf(", " #name ": %zu", offsetof(type, field))
#define SAME(offset, type, field) _Static_assert(offsetof(type, field) == offset, #field)

// These are constants in the reader.
SAME(4, zend_module_entry, zend_api);
SAME(0, zend_execute_data, opline);
SAME(24, zend_execute_data, func);
SAME(32, zend_execute_data, This);
SAME(40, zend_execute_data, This.u1.type_info);
SAME(48, zend_execute_data, prev_execute_data);
SAME(8, zend_function, common.function_name);
SAME(16, zend_function, common.scope);
SAME(24, zend_op, lineno);
SAME(8, zend_class_entry, name);
SAME(16, zend_object, ce);
SAME(0, zend_property_info, offset);
SAME(16, zend_string, len);
SAME(24, zend_string, val);
SAME(16, HashTable, arData);
SAME(24, HashTable, nNumUsed);
SAME(24, Bucket, key);
_Static_assert(sizeof(zend_op) == 32 && sizeof(Bucket) == 32 && ZEND_CALL_TOP == 1 << 17, "sizes and flags");

int main(void) {
	printf("{api: %d", ZEND_MODULE_API_NO);
	AT(current, zend_executor_globals, current_execute_data);
	AT(opcodes, zend_op_array, opcodes);
	AT(opcodeCount, zend_op_array, last);
	AT(file, zend_op_array, filename);
	AT(properties, zend_class_entry, properties_info);
	printf("}, // %d.%d\n", PHP_MAJOR_VERSION, PHP_MINOR_VERSION);
}
