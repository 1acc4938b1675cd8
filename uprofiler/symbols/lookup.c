#include "symbols/lookup.h"

#include "util/text.h"

#define SUGGESTIONS 3

static bool is_function(const struct symbol *symbol)
{
	return symbol->type != STT_OBJECT;
}

static int precedence(const struct symbol *symbol)
{
	return symbol->local ? 0 : symbol->old_version ? 1 : 2;
}

static const struct symbol *find(const struct object *object, const char *name, bool *ambiguous)
{
	const struct symbol *best = NULL;

	*ambiguous = false;
	vec_each(symbol, &object->symbols) {
		if (!is_function(symbol) || strcmp(symbol->name, name) != 0)
			continue;
		if (!best || precedence(symbol) > precedence(best)) {
			best = symbol;
			*ambiguous = false;
		} else if (symbol->local && best->local && symbol->address != best->address) {
			*ambiguous = true;
		}
	}
	return best;
}

bool lookup_defines(const struct object *object, const char *name)
{
	bool ambiguous;

	return find(object, name, &ambiguous);
}

struct suggestions {
	const char *names[SUGGESTIONS];
	size_t count;
	unsigned int unlikeness;
	bool is_variable;
};

/* Keeps the nearest names. An object that comes later must offer a nearer one. */
static void collect(struct suggestions *found, const struct object *object, const char *name)
{
	bool ours = false;

	vec_each(symbol, &object->symbols) {
		if (!is_function(symbol)) {
			found->is_variable |= strcmp(symbol->name, name) == 0;
			continue;
		}

		unsigned int unlikeness = text_unlikeness(name, symbol->name);

		if (unlikeness < found->unlikeness) {
			found->unlikeness = unlikeness;
			found->count = 0;
			ours = true;
		}
		if (ours && unlikeness == found->unlikeness && found->count < SUGGESTIONS &&
		    (!found->count || strcmp(found->names[found->count - 1], symbol->name) != 0))
			found->names[found->count++] = symbol->name;
	}
}

static struct error *not_found(struct object *const *objects, size_t count, const char *name)
{
	struct suggestions found = { .unlikeness = TEXT_UNRELATED };
	struct error *error = error_new(STATUS_USAGE, NULL, "no function \"%s\" in %s%s", name,
					objects[0]->path, count > 1 ? " or its libraries" : "");

	for (size_t i = 0; i < count; i++)
		collect(&found, objects[i], name);
	if (found.is_variable)
		return error_hint(error, "\"%s\" is a variable; name a function that uses it",
				  name);

	const char *advice = objects[0]->stripped ?
				     "the program is stripped: name a function that it or a "
				     "library exports (\"nm -D\" lists them)" :
				     "\"nm\" lists a program's functions; one that was inlined "
				     "needs __attribute__((noinline))";

	if (!found.count)
		return error_hint(error, "%s", advice);
	error = error_hint(error, "did you mean \"%s\"", found.names[0]);
	for (size_t i = 1; i < found.count; i++)
		error = error_hint(error, "%s or \"%s\"", error->hint, found.names[i]);
	return objects[0]->stripped ? error_hint(error, "%s? If not, %s", error->hint, advice) :
				      error_hint(error, "%s?", error->hint);
}

struct error *lookup_function(struct object *const *objects, size_t count, const char *name,
			      size_t *index, const struct symbol **symbol)
{
	bool ambiguous = false;

	*symbol = NULL;
	for (size_t i = 0; i < count; i++) {
		bool several;
		const struct symbol *found = find(objects[i], name, &several);

		if (!found || (*symbol && found->local))
			continue;
		*symbol = found;
		*index = i;
		ambiguous = several;
		if (i == 0 || !found->local)
			break;
	}
	if (!*symbol)
		return not_found(objects, count, name);
	if (ambiguous)
		return error_new(STATUS_USAGE, "name a function that calls the one you mean",
				 "%s has several static functions named \"%s\"",
				 objects[*index]->path, name);
	if ((*symbol)->type == STT_GNU_IFUNC)
		return error_new(
			STATUS_USAGE, "name a function that calls it",
			"\"%s\" is an IFUNC: the loader picks one of several functions for it",
			name);
	return NULL;
}
