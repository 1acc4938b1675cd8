#include "symbols/go_symbols.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1

/* This is runtime.pcHeader, with which the table starts. */
struct go_header {
	uint32_t magic;
	uint8_t padding[2], instruction_bytes, pointer_bytes;
	uint64_t function_count, file_count, unused;
	uint64_t names_offset, other_offsets[3], functions_offset;
};

struct go_slice {
	uint64_t address, count, capacity;
};

/* This is the start of runtime.moduledata. */
struct go_module {
	uint64_t header;
	struct go_slice names, other_tables[3], functions, index;
	uint64_t buckets, min_pc, max_pc, text;
};

/* This is runtime.functab. One more entry follows the last function's, and marks its end. */
struct go_index_entry {
	uint32_t text_offset, function_offset;
};

/* This is the start of runtime._func. */
struct go_function {
	uint32_t text_offset, name_offset;
};

static bool read_at(const struct object *object, uint64_t address, void *to, size_t bytes)
{
	const void *from = object_bytes_at(object, address, bytes);

	return from && memcpy(to, from, bytes);
}

static bool is_module(const struct object *object, const struct go_module *module)
{
	struct go_header header;

	return read_at(object, module->header, &header, sizeof(header)) &&
	       (header.magic == MAGIC_GO_1_18 || header.magic == MAGIC_GO_1_20) &&
	       module->names.address == module->header + header.names_offset &&
	       module->functions.address == module->header + header.functions_offset &&
	       module->index.count == header.function_count + 1 &&
	       object_has_code_at(object, module->text);
}

/*
 * Searches the variables for the module's description. The table does not always have a section of
 * its own, and since Go 1.26 it does not say where the code starts.
 */
static bool find_module(const struct object *object, struct go_module *module)
{
	vec_each(segment, &object->segments) {
		if (!(segment->p_flags & PF_W))
			continue;
		for (uint64_t at = segment->p_vaddr + -segment->p_vaddr % sizeof(at);
		     read_at(object, at, module, sizeof(*module)); at += sizeof(at)) {
			if (is_module(object, module))
				return true;
		}
	}
	return false;
}

bool go_symbols_read(struct object *object)
{
	struct go_index_entry entries[2];
	struct go_function function;
	struct go_module module;

	if (!find_module(object, &module))
		return false;

	const char *names = object_bytes_at(object, module.names.address, module.names.count);

	for (uint64_t i = 0; names && i + 1 < module.index.count; i++) {
		if (!read_at(object, module.index.address + i * sizeof(*entries), entries,
			     sizeof(entries)) ||
		    !read_at(object, module.functions.address + entries->function_offset, &function,
			     sizeof(function)))
			break;
		if (function.name_offset < module.names.count &&
		    memchr(names + function.name_offset, '\0',
			   module.names.count - function.name_offset))
			vec_push(&object->symbols, names + function.name_offset,
				 module.text + entries->text_offset,
				 entries[1].text_offset - entries->text_offset, .type = STT_FUNC);
	}
	return names;
}
