#include "symbols/suggest.h"

#include <sys/param.h>

#include "util/text.h"

#define MAX_SUGGESTIONS 3U

struct suggestions {
	char *names[MAX_SUGGESTIONS];
	size_t count;
	unsigned int distance;
	bool is_variable;
};

static void suggestions_clear(struct suggestions *found)
{
	while (found->count)
		free(found->names[--found->count]);
}

static void add(struct suggestions *found, char *name)
{
	bool wanted = found->count < MAX_SUGGESTIONS;

	for (size_t i = 0; i < found->count; i++)
		wanted &= strcmp(found->names[i], name) != 0;
	if (wanted)
		found->names[found->count++] = name;
	else
		free(name);
}

/* Returns the name that the user would have to give to select @symbol. */
static char *full_name(const struct function_spec *spec, const struct symbol *symbol)
{
	AUTO_FREE char *name = name_readable(symbol->name, strchr(spec->name, '('));

	return spec->version && symbol->version ? xasprintf("%s@%s", name, symbol->version) :
						  xstrdup(name);
}

/*
 * Collects the names in @object with the smallest edit distance. They replace those of an earlier
 * object only if they are strictly closer.
 */
static void collect(struct suggestions *found, const struct object *object,
		    const struct function_spec *spec)
{
	const char *last = name_unqualified(spec->name);
	AUTO_FREE char *wanted = xasprintf("%.*s", (int)strcspn(last, "(<"), last);
	bool improved = false;

	vec_each(symbol, &object->symbols) {
		AUTO_FREE char *name = name_readable(symbol->name, false);

		if (symbol->type == STT_OBJECT) {
			found->is_variable |= strcmp(name, spec->name) == 0;
			continue;
		}

		const char *package_end =
			object->is_go && !strchr(wanted, '.') ? strrchr(name, '.') : NULL;
		unsigned int distance = text_edit_distance(
			wanted, package_end ? package_end + 1 : name_unqualified(name));

		if (distance < found->distance) {
			found->distance = distance;
			suggestions_clear(found);
			improved = true;
		}
		if (improved && distance == found->distance &&
		    (symbol->version || !spec->version || distance))
			add(found, full_name(spec, symbol));
	}
}

/* Sets the hint to @before, followed by the quoted @names. */
static struct error *hint_names(struct error *error, const char *before, const char *const *names,
				size_t count)
{
	error = error_hint(error, "%s \"%s\"", before, names[0]);
	for (size_t i = 1; i < MIN(count, MAX_SUGGESTIONS); i++)
		error = error_hint(error, "%s or \"%s\"", error->hint, names[i]);
	return error;
}

static struct error *explain_inlining(const struct object *object, const struct function_spec *spec)
{
	name_list inliners AUTO_VEC = { 0 };

	debuginfo_find_inliners(&object->debug, name_unqualified(spec->name), &inliners);
	if (!inliners.count)
		return NULL;
	return hint_names(error_new(STATUS_USAGE, NULL,
				    "\"%s\" was inlined, and has no separate copy in %s",
				    spec->name, object->path),
			  "give it __attribute__((noinline)), or profile its caller", inliners.at,
			  inliners.count);
}

/* Adds to the hint what rustc may have done with the function. */
static struct error *explain_rust(struct error *error, const struct object *object,
				  const struct function_spec *spec)
{
	bool has_rust = false;

	vec_each(symbol, &object->symbols) {
		has_rust |= strcmp(symbol->name, "rust_eh_personality") == 0;
		if (!name_is_closure_of(symbol->name, spec->name))
			continue;

		AUTO_FREE char *body = name_readable(symbol->name, false);

		return error_hint(error, "if it is an async fn, its body is \"%s\"", body);
	}
	if (!has_rust)
		return error;
	return error_hint(error,
			  "%s (above -C opt-level=1, rustc merges functions that have the "
			  "same code, and keeps one of their names)",
			  error->hint);
}

static struct error *explain(struct object *const *objects, size_t count,
			     const struct function_spec *spec)
{
	CLEANUP(suggestions_clear) struct suggestions found = { .distance = TEXT_UNRELATED };

	for (size_t i = 0; i < (spec->scope ? count : 1); i++) {
		if (!i || function_spec_covers(spec, objects[i]))
			TRY(explain_inlining(objects[i], spec));
	}

	struct error *error =
		error_new(STATUS_USAGE, NULL, "no function \"%s\" in %s%s", spec->text,
			  objects[0]->path, count > 1 ? " or its libraries" : "");

	if (spec->is_address)
		return error_hint(
			error, "give an address of code as \"objdump -d\" shows it; in a library, "
			       "write LIBRARY:0xADDRESS");
	for (size_t i = 0; i < count; i++)
		collect(&found, objects[i], spec);
	if (found.is_variable)
		return error_hint(error, "\"%s\" is a variable; name a function that uses it",
				  spec->name);

	const char *advice =
		objects[0]->stripped ?
			"the program is stripped: install its debug file, give an address, or "
			"name a function that it or a library exports (\"nm -D\")" :
			"\"nm -C\" lists a program's functions; one that was inlined "
			"needs __attribute__((noinline))";

	if (!found.count)
		return error_hint(error, "%s", advice);
	error = hint_names(error, "did you mean", (const char *const *)found.names, found.count);
	return objects[0]->stripped ? error_hint(error, "%s? If not, %s", error->hint, advice) :
				      error_hint(error, "%s?", error->hint);
}

struct error *suggest_function(struct object *const *objects, size_t count,
			       const struct function_spec *spec)
{
	return error_because(CAUSE_ABSENT,
			     explain_rust(explain(objects, count, spec), objects[0], spec));
}
