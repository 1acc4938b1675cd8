#include "symbols/suggest.h"

#include <sys/param.h>

#include "util/text.h"

#define SUGGESTIONS 3U

struct suggestions {
	char *names[SUGGESTIONS];
	size_t count;
	unsigned int unlikeness;
	bool is_variable;
};

static void forget(struct suggestions *found)
{
	while (found->count)
		free(found->names[--found->count]);
}

static void add(struct suggestions *found, char *name)
{
	bool wanted = found->count < SUGGESTIONS;

	for (size_t i = 0; i < found->count; i++)
		wanted &= strcmp(found->names[i], name) != 0;
	if (wanted)
		found->names[found->count++] = name;
	else
		free(name);
}

/* The name under which @symbol would be found. */
static char *full_name(const struct request *request, const struct symbol *symbol)
{
	AUTO_FREE char *name = name_readable(symbol->name, strchr(request->name, '('));

	return request->version && symbol->version ? xasprintf("%s@%s", name, symbol->version) :
						     xstrdup(name);
}

/* Keeps the nearest names. An object that comes later must offer a nearer one. */
static void collect(struct suggestions *found, const struct object *object,
		    const struct request *request)
{
	const char *last = name_unqualified(request->name);
	AUTO_FREE char *wanted = xasprintf("%.*s", (int)strcspn(last, "(<"), last);
	bool ours = false;

	vec_each(symbol, &object->symbols) {
		AUTO_FREE char *name = name_readable(symbol->name, false);

		if (symbol->type == STT_OBJECT) {
			found->is_variable |= strcmp(name, request->name) == 0;
			continue;
		}

		const char *package_end =
			object->is_go && !strchr(wanted, '.') ? strrchr(name, '.') : NULL;
		unsigned int unlikeness = text_edit_distance(
			wanted, package_end ? package_end + 1 : name_unqualified(name));

		if (unlikeness < found->unlikeness) {
			found->unlikeness = unlikeness;
			forget(found);
			ours = true;
		}
		if (ours && unlikeness == found->unlikeness &&
		    (symbol->version || !request->version || unlikeness))
			add(found, full_name(request, symbol));
	}
}

static struct error *offer(struct error *error, const char *before, const char *const *names,
			   size_t count)
{
	error = error_hint(error, "%s \"%s\"", before, names[0]);
	for (size_t i = 1; i < MIN(count, SUGGESTIONS); i++)
		error = error_hint(error, "%s or \"%s\"", error->hint, names[i]);
	return error;
}

static struct error *explain_inlining(const struct object *object, const struct request *request)
{
	name_list inliners AUTO_VEC = { 0 };

	debug_find_inliners(&object->debug, name_unqualified(request->name), &inliners);
	if (!inliners.count)
		return NULL;
	return offer(error_new(STATUS_USAGE, NULL,
			       "\"%s\" was inlined, and is no function of its own in %s",
			       request->name, object->path),
		     "give it __attribute__((noinline)), or profile its caller", inliners.at,
		     inliners.count);
}

static struct error *explain(struct object *const *objects, size_t count,
			     const struct request *request)
{
	CLEANUP(forget) struct suggestions found = { .unlikeness = TEXT_UNRELATED };

	for (size_t i = 0; i < (request->scope ? count : 1); i++) {
		if (!i || request_covers(request, objects[i]))
			TRY(explain_inlining(objects[i], request));
	}

	struct error *error =
		error_new(STATUS_USAGE, NULL, "no function \"%s\" in %s%s", request->text,
			  objects[0]->path, count > 1 ? " or its libraries" : "");

	if (request->is_address)
		return error_hint(
			error, "give an address of code as \"objdump -d\" shows it, after LIBRARY: "
			       "if it is in one");
	for (size_t i = 0; i < count; i++)
		collect(&found, objects[i], request);
	if (found.is_variable)
		return error_hint(error, "\"%s\" is a variable; name a function that uses it",
				  request->name);

	const char *advice =
		objects[0]->stripped ?
			"the program is stripped: install its debug file, give an address, or "
			"name a function that it or a library exports (\"nm -D\")" :
			"\"nm -C\" lists a program's functions; one that was inlined "
			"needs __attribute__((noinline))";

	if (!found.count)
		return error_hint(error, "%s", advice);
	error = offer(error, "did you mean", (const char *const *)found.names, found.count);
	return objects[0]->stripped ? error_hint(error, "%s? If not, %s", error->hint, advice) :
				      error_hint(error, "%s?", error->hint);
}

struct error *suggest_function(struct object *const *objects, size_t count,
			       const struct request *request)
{
	return error_because(CAUSE_ABSENT, explain(objects, count, request));
}
