#include "symbols/lookup.h"

#include <inttypes.h>
#include <sys/param.h>

#include "arch/arch.h"
#include "symbols/suggest.h"
#include "util/text.h"

/* The most functions that the hint for an ambiguous name lists. */
#define MAX_LISTED 8U

struct candidate {
	const struct symbol *symbol;
	char *name; /* readable, with parameters; the same for a function and its clones */
	const char *file; /* the source file, or "" */
};

/* The symbols of one object that fit best, each at another address. */
struct candidates {
	VEC(struct candidate) list;
	enum fit fit;
};

static void candidates_clear(struct candidates *found)
{
	while (found->list.count)
		free(found->list.at[--found->list.count].name);
}

static void candidates_deinit(struct candidates *found)
{
	candidates_clear(found);
	vec_free(&found->list);
}

/* Collects the symbols of @object that fit best. A current version beats an old one. */
static void collect(const struct object *object, const struct function_spec *spec,
		    struct candidates *found)
{
	bool has_current = false;

	vec_each(symbol, &object->symbols) {
		enum fit fit = function_spec_fit(spec, object, symbol);
		bool current = !symbol->old_version;

		if (!fit || fit < found->fit || (fit == found->fit && has_current && !current))
			continue;
		if (fit > found->fit || (current && !has_current))
			candidates_clear(found);
		found->fit = fit;
		has_current = current;
		/* Both symbol tables may list it. */
		if (!found->list.count ||
		    found->list.at[found->list.count - 1].symbol->address != symbol->address)
			vec_push(&found->list, symbol, name_of_function(symbol->name), "");
	}
}

/* With -flto, the symbol table no longer says which file a static function is from. */
static void find_files(const struct object *object, struct candidates *found)
{
	vec_each(candidate, &found->list) {
		const struct symbol *symbol = candidate->symbol;
		const char *file =
			debuginfo_source_file(&object->debug, symbol->address) ?: symbol->file;

		candidate->file = file ?: "";
	}
}

static bool is_exported(const struct candidates *found)
{
	vec_each(candidate, &found->list) {
		if (!candidate->symbol->local)
			return true;
	}
	return false;
}

/*
 * Whether two symbols are clones of one function, or a function and its clone. A static function's
 * clones are in its own source file. A global function's clones are static, and may be in any.
 */
static bool is_same_function(const struct candidate *a, const struct candidate *b)
{
	if (strcmp(a->name, b->name) != 0 || strcmp(a->symbol->name, b->symbol->name) == 0 ||
	    name_is_namesake(a->symbol->name, b->symbol->name))
		return false;
	if (a->symbol->local && b->symbol->local)
		return strcmp(text_basename(a->file), text_basename(b->file)) == 0;
	return (!a->symbol->local || strchr(a->symbol->name, '.')) &&
	       (!b->symbol->local || strchr(b->symbol->name, '.'));
}

/* Returns a FUNCTION argument that selects @one and none of the other candidates. */
static char *distinct_name(const struct object *object, const struct candidates *found,
			   const struct candidate *one)
{
	const char *file = text_basename(one->file);
	bool same_name = false, same_file = false;

	vec_each(other, &found->list) {
		if (other == one || strcmp(other->name, one->name) != 0 ||
		    is_same_function(one, other))
			continue;
		same_name = true;
		same_file |= !*file || strcmp(text_basename(other->file), file) == 0;
	}
	if (same_file)
		return xasprintf("%s:0x%" PRIx64, text_basename(object->path),
				 one->symbol->address);
	return same_name ? xasprintf("%s:%s", file, one->name) : xstrdup(one->name);
}

static struct error *check_unique(const struct object *object, const struct function_spec *spec,
				  const struct candidates *found)
{
	VEC(const struct candidate *) functions AUTO_VEC = { 0 };

	vec_each(candidate, &found->list) {
		bool known = false;

		vec_each(function, &functions)
			known |= is_same_function(*function, candidate);
		if (!known)
			vec_push(&functions, candidate);
	}
	if (functions.count < 2)
		return NULL;

	struct error *error =
		error_new(STATUS_USAGE, "name one of", "\"%s\" fits %zu functions in %s",
			  spec->text, functions.count, object->path);

	for (size_t i = 0; i < MIN(functions.count, MAX_LISTED); i++) {
		AUTO_FREE char *name = distinct_name(object, found, functions.at[i]);

		error = error_hint(error, "%s%s \"%s\"", error->hint, i ? "," : "", name);
	}
	return functions.count > MAX_LISTED ? error_hint(error, "%s, and more", error->hint) :
					      error;
}

/*
 * Fails unless a function starts at @address. A breakpoint in the middle of an instruction would
 * damage the program.
 */
static struct error *check_address(const struct object *object, uint64_t address)
{
	const struct symbol *symbol =
		object_main_symbol(object, (struct range){ address, address + 1 });

	if (address % ARCH_TRAP_BYTES == 0 &&
	    (symbol ? symbol->address == address : debuginfo_may_be_entry(&object->debug, address)))
		return NULL;

	struct error *error =
		error_new(STATUS_USAGE, "give the address of a function's first instruction",
			  "no function starts at 0x%" PRIx64 " in %s", address, object->path);

	return symbol ? error_hint(error, "it lies in \"%s\", which starts at 0x%" PRIx64,
				   symbol->name, symbol->address) :
			error;
}

static struct error *lookup_address(struct object *const *objects, size_t count,
				    const struct function_spec *spec, struct symbol_match *match)
{
	for (match->index = 0; match->index < (spec->scope ? count : 1); match->index++) {
		const struct object *object = objects[match->index];

		if (!function_spec_covers(spec, object) ||
		    !object_has_code_at(object, spec->address))
			continue;
		vec_push(&match->entries, spec->address);
		return check_address(object, spec->address);
	}
	return suggest_function(objects, count, spec);
}

enum fit lookup_exported_fit(const struct object *object, const char *text)
{
	CLEANUP(candidates_deinit) struct candidates found = { 0 };
	CLEANUP(function_spec_deinit) struct function_spec spec;

	function_spec_init(&spec, text);
	collect(object, &spec, &found);
	return is_exported(&found) ? found.fit : FIT_NONE;
}

struct error *lookup_function(struct object *const *objects, size_t count, const char *text,
			      struct symbol_match *match)
{
	CLEANUP(candidates_deinit) struct candidates best = { 0 };
	CLEANUP(function_spec_deinit) struct function_spec spec;
	int best_rank = 0;

	function_spec_init(&spec, text);
	if (spec.is_address)
		return lookup_address(objects, count, &spec, match);
	for (size_t i = 0; i < count; i++) {
		struct candidates found = { 0 };

		collect(objects[i], &spec, &found);

		int rank = found.fit ? 2 * (int)found.fit + (!i || is_exported(&found)) : 0;

		candidates_deinit(rank > best_rank ? &best : &found);
		if (rank <= best_rank)
			continue;
		best = found;
		best_rank = rank;
		match->index = i;
	}
	if (!best_rank)
		return suggest_function(objects, count, &spec);
	if (best.list.count > 1)
		find_files(objects[match->index], &best);
	TRY(check_unique(objects[match->index], &spec, &best));
	vec_each(candidate, &best.list) {
		/* A label may also mark a place in the middle of a function. */
		if (candidate->symbol->type == STT_NOTYPE)
			TRY(check_address(objects[match->index], candidate->symbol->address));
		/* An IFUNC resolver stands for all the implementations that it chooses from. */
		if (candidate->symbol->type == STT_GNU_IFUNC) {
			match->entries.count = 0;
			match->indirect = true;
		}
		if (!match->indirect || !match->entries.count)
			vec_push(&match->entries, candidate->symbol->address);
	}
	return NULL;
}
