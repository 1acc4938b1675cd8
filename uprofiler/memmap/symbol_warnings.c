#include "memmap/symbol_warnings.h"

#include "symbols/function_spec.h"
#include "symbols/lookup.h"
#include "util/text.h"

/* An async fn only copies its arguments into the future, which takes no more code than this. */
#define MAX_ASYNC_BYTES 128

char *symbol_warnings_namesakes(const struct mapping_table *mappings, mapping_id id,
				const char *text)
{
	const struct object *found = mapping_table_object(mappings, id);
	enum fit fit = found && id != MAPPING_PROGRAM ? lookup_exported_fit(found, text) : FIT_NONE;
	char *list = NULL;

	if (!fit)
		return NULL;
	vec_each(file, &mappings->files) {
		if (!file->object || file->object == found ||
		    lookup_exported_fit(file->object, text) < fit)
			continue;

		AUTO_FREE char *before =
			list ?: xasprintf("\"%s:%s\"", text_basename(found->path), text);

		list = xasprintf("%s, \"%s:%s\"", before, text_basename(file->path), text);
	}
	return list;
}

static void warn_of_namesakes(const struct mapping_table *mappings, mapping_id id, const char *text,
			      warning_list *warnings)
{
	AUTO_FREE char *namesakes = symbol_warnings_namesakes(mappings, id, text);

	if (!namesakes)
		return;

	AUTO_FREE char *hint = xasprintf("name one of %s", namesakes);
	AUTO_FREE char *library = mapping_table_name(mappings, id);

	warning_add(warnings, "several_libraries", hint,
		    "several libraries export \"%s\", and only the one in %s was measured", text,
		    library);
}

/*
 * Whether two names of one address look like aliases, such as __libc_malloc and malloc, or open64
 * and open. Nothing else tells an alias from a function that the linker has folded.
 */
static bool are_aliases(const char *a, const char *b)
{
	return strcmp(a, b) == 0 || *a == '_' || *b == '_' ||
	       text_ends_with(a, "64") != text_ends_with(b, "64");
}

static void warn_of_twin(const struct object *object, const struct symbol *function,
			 warning_list *warnings)
{
	AUTO_FREE char *name = name_readable(function->name, true);

	vec_each(symbol, &object->symbols) {
		if (symbol->address != function->address || symbol->bytes != function->bytes ||
		    symbol->type != STT_FUNC || symbol->old_version)
			continue;

		AUTO_FREE char *twin = name_readable(symbol->name, true);

		if (are_aliases(name, twin))
			continue;
		warning_add(warnings, "shared_code",
			    "unless they are aliases, link without --icf, or choose the right call "
			    "with --call",
			    "\"%s\" and \"%s\" are the same code, so a call of either counts", name,
			    twin);
		return;
	}
}

static void warn_of_async(const struct object *object, const struct symbol *function,
			  warning_list *warnings)
{
	AUTO_FREE char *name = name_readable(function->name, false);

	if (function->bytes > MAX_ASYNC_BYTES)
		return;
	vec_each(symbol, &object->symbols) {
		if (symbol->bytes <= function->bytes || !name_is_closure_of(symbol->name, name))
			continue;

		AUTO_FREE char *body = name_readable(symbol->name, false);
		AUTO_FREE char *hint = xasprintf("profile its body, \"%s\"", body);

		warning_add(warnings, "async_function", hint,
			    "\"%s\" looks like an async fn, whose call only creates a future",
			    name);
		return;
	}
}

static void warn_of_zstd(const struct object *object, warning_list *warnings)
{
	if (debuginfo_needs_zstd(&object->debug))
		warning_add(
			warnings, "compressed_debug_info",
			"convert it with \"objcopy --compress-debug-sections=zlib\"",
			"there are no line numbers for %s: this libdw cannot read debug sections "
			"that are compressed with zstd",
			text_basename(object->path));
}

void symbol_warnings_add(const struct mapping_table *mappings, mapping_id id, uint64_t entry,
			 const char *text, warning_list *warnings)
{
	const struct object *object = mapping_table_object(mappings, id);
	CLEANUP(function_spec_deinit) struct function_spec spec;

	function_spec_init(&spec, text);
	warn_of_namesakes(mappings, id, text, warnings);
	warn_of_zstd(mapping_table_object(mappings, MAPPING_PROGRAM), warnings);
	warn_of_zstd(object, warnings);
	vec_each(symbol, &object->symbols) {
		if (symbol->address != entry || !function_spec_fit(&spec, object, symbol))
			continue;
		warn_of_twin(object, symbol, warnings);
		warn_of_async(object, symbol, warnings);
		return;
	}
}
