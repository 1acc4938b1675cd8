#include "symbols/function_spec.h"

#include <ctype.h>

#include "util/file.h"
#include "util/text.h"

/* Returns the colon that ends LIBRARY: or FILE:, or NULL. Colons of a C++ name do not count. */
static const char *end_of_scope(const char *text)
{
	const char *colon = text + strcspn(text, ":(<[");

	return colon > text && colon[0] == ':' && colon[1] != ':' ? colon : NULL;
}

void function_spec_init(struct function_spec *spec, const char *text)
{
	const char *colon = end_of_scope(text), *name = colon ? colon + 1 : text;
	const char *at = strchrnul(name, '@');
	char *end;

	*spec = (struct function_spec){
		text,
		colon ? xasprintf("%.*s", (int)(colon - text), text) : NULL,
		xasprintf("%.*s", (int)(at - name), name),
		*at ? xstrdup(at + strspn(at, "@")) : NULL,
		.address = strtoull(name, &end, 16),
	};
	spec->is_address =
		text_starts_with(name, "0x") && isxdigit((unsigned char)name[2]) && !*end;
}

void function_spec_deinit(struct function_spec *spec)
{
	free(spec->scope);
	free(spec->name);
	free(spec->version);
}

bool function_spec_covers(const struct function_spec *spec, const struct object *object)
{
	const char *name = text_basename(object->path), *scope = spec->scope;

	if (!scope || file_is_same(scope, object->path))
		return true;
	return text_starts_with(name, scope) && strchr(".-", name[strlen(scope)]);
}

static bool is_in_source(const char *scope, const struct object *object,
			 const struct symbol *symbol)
{
	const char *path = debuginfo_source_file(&object->debug, symbol->address) ?: "";

	return strcmp(text_basename(symbol->file ?: ""), scope) == 0 ||
	       (text_ends_with(path, scope) &&
		(strlen(path) == strlen(scope) || path[strlen(path) - strlen(scope) - 1] == '/'));
}

enum fit function_spec_fit(const struct function_spec *spec, const struct object *object,
			   const struct symbol *symbol)
{
	if (symbol->type == STT_OBJECT ||
	    (spec->version && strcmp(symbol->version ?: "", spec->version) != 0))
		return FIT_NONE;

	enum fit fit = name_fit(symbol->name, spec->name);

	return fit && !name_is_cold(symbol->name) &&
			       (function_spec_covers(spec, object) ||
				is_in_source(spec->scope, object, symbol)) ?
		       fit :
		       FIT_NONE;
}
