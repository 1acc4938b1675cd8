#include "symbols/name_matching.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "symbols/demangle.h"
#include "util/alloc.h"
#include "util/text.h"

/*
 * Returns the length of @symbol without a clone's suffix or a version. Only known suffixes count,
 * because other dots belong to the name, as in Go's main.work.
 */
static size_t original_length(const char *symbol)
{
	static const char *const suffixes[] = { "isra", "constprop", "part",
						"cold", "lto_priv",  "localalias",
						"llvm", "__uniq",    "specialized" };

	for (const char *dot = symbol; (dot = strchr(dot, '.')); dot++) {
		for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
			if (text_starts_with(dot + 1, suffixes[i]) &&
			    strchr(".", dot[1 + strlen(suffixes[i])]))
				return dot - symbol;
		}
	}
	return strcspn(symbol, "@");
}

bool name_is_cold(const char *symbol)
{
	return strstr(symbol + original_length(symbol), ".cold");
}

/* Returns the length of @symbol without the number that LLVM gives to a namesake, as in work.3. */
static size_t unnumbered_length(const char *symbol)
{
	const char *dot = strchr(symbol, '.');

	return dot && dot[1] && !dot[1 + strspn(dot + 1, "0123456789")] ? (size_t)(dot - symbol) :
									  strlen(symbol);
}

char *name_of_function(const char *symbol)
{
	AUTO_FREE char *unnumbered = xasprintf("%.*s", (int)unnumbered_length(symbol), symbol);

	return name_readable(unnumbered, true);
}

bool name_is_namesake(const char *a, const char *b)
{
	const char *number = strrchr(a, '.');

	if (a[unnumbered_length(a)] || b[unnumbered_length(b)])
		return true;
	/* GCC makes at most one such copy of a function, and numbers the copies of a name. */
	return number && strncmp(a, b, number + 1 - a) == 0 &&
	       strrchr(b, '.') == b + (number - a) &&
	       (text_starts_with(a + original_length(a), ".lto_priv.") ||
		text_starts_with(a + original_length(a), ".isra.")) &&
	       strchr(a + original_length(a) + 1, '.') == number;
}

bool name_is_closure_of(const char *symbol, const char *name)
{
	AUTO_FREE char *legacy = xasprintf("%s::{{closure}}", name);
	AUTO_FREE char *modern = xasprintf("%s::{closure#0}", name);

	return strstr(symbol, name_unqualified(name)) &&
	       (name_fit(symbol, legacy) || name_fit(symbol, modern));
}

char *name_readable(const char *symbol, bool with_parameters)
{
	char *original = xasprintf("%.*s", (int)original_length(symbol), symbol);
	char *readable = demangle(original, with_parameters);

	if (!readable)
		return original;
	free(original);
	for (char *tag, *end; (tag = strstr(readable, "[abi:")) && (end = strchr(tag, ']'));)
		memmove(tag, end + 1, strlen(end + 1) + 1);
	return readable;
}

const char *name_unqualified(const char *name)
{
	const char *last = name;
	int depth = 0;

	for (const char *at = name; *at && !text_starts_with(last, "operator"); at++) {
		depth += !!strchr("<([", *at) - !!strchr(">)]", *at);
		if (!depth && text_starts_with(at, "::"))
			last = at + 2;
	}
	return last;
}

/*
 * Returns a copy of @name without spaces, ABI tags and, unless @keep_arguments, template arguments.
 */
static char *normalize(const char *name, bool keep_arguments)
{
	char *normalized = xstrdup(name), *to = normalized;
	int depth = 0;

	for (const char *at = name; *at; at++) {
		if (text_starts_with(at, "[abi:") && strchr(at, ']')) {
			at = strchr(at, ']');
			continue;
		}
		keep_arguments |= !depth && text_starts_with(at, "operator");
		depth += !keep_arguments && *at == '<';
		if (!depth && *at != ' ')
			*to++ = *at;
		depth -= depth && *at == '>';
	}
	*to = '\0';
	return normalized;
}

static enum fit fit_of(const char *readable, const char *wanted, bool keep_arguments)
{
	AUTO_FREE char *name = normalize(readable, keep_arguments);
	size_t extra = strlen(name) - strlen(wanted);

	if (strcmp(name, wanted) == 0)
		return keep_arguments ? FIT_WHOLE : FIT_UNQUALIFIED;
	return text_ends_with(name, wanted) && extra >= 2 && name[extra - 1] == ':' ?
		       FIT_UNQUALIFIED :
		       FIT_NONE;
}

/*
 * Whether @symbol contains the last identifier of @wanted. Mangling keeps identifiers intact, so
 * this cheap test avoids demangling most symbols.
 */
static bool may_fit(const char *symbol, const char *wanted)
{
	const char *word = name_unqualified(wanted);
	size_t length = 0;

	word += *word == '~';
	while (isalnum((unsigned char)word[length]) || word[length] == '_')
		length++;
	return text_starts_with(word, "operator") || memmem(symbol, strlen(symbol), word, length);
}

enum fit name_fit(const char *symbol, const char *wanted)
{
	/* This rules out most symbols at once. A mangled one starts with an underscore. */
	if (*symbol != *wanted && *symbol != '_')
		return FIT_NONE;

	size_t length = MIN(original_length(symbol), unnumbered_length(symbol));

	if (strcmp(symbol, wanted) == 0 ||
	    (length == strlen(wanted) && strncmp(symbol, wanted, length) == 0))
		return FIT_WHOLE;
	if ((!text_starts_with(symbol, "_Z") && !text_starts_with(symbol, "_R")) ||
	    !may_fit(symbol, wanted))
		return FIT_NONE;

	AUTO_FREE char *normalized = normalize(wanted, true);
	AUTO_FREE char *whole = name_of_function(symbol), *bare = name_readable(symbol, false);
	enum fit with = fit_of(whole, normalized, true), without = fit_of(bare, normalized, true);

	if (with == FIT_WHOLE || without == FIT_WHOLE)
		return with == FIT_WHOLE ? FIT_WHOLE : FIT_WITHOUT_PARAMETERS;

	enum fit fit = with ?: without;

	fit = fit ?: fit_of(whole, normalized, false);
	fit = fit ?: fit_of(bare, normalized, false);
	if (fit || !strchr(whole, ')'))
		return fit;
	strrchr(whole, ')')[1] = '\0';
	return fit_of(whole, normalized, true) || fit_of(whole, normalized, false) ?
		       FIT_WITHOUT_CONST :
		       FIT_NONE;
}

bool name_is_wrapper(const char *name)
{
	static const char *const starts[] = { "operator new", "std::",	  "__gnu_cxx::", "alloc::",
					      "core::",	      "<alloc::", "<core::",	 "<std::",
					      "hashbrown::",  "__rust_",  "__rdl_" };
	static const char *const parts[] = { "malloc",	 "calloc", "realloc", "zalloc",
					     "memalign", "strdup", "strndup", "memdup",
					     "mmap",	 "mremap", "sbrk",    "morecore" };
	const char *last = name_unqualified(name);

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		if (text_starts_with(name, starts[i]))
			return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (strcasestr(last, parts[i]))
			return true;
	}
	/*
	 * A name like mem_alloc is generic, while one like alloc_table says what the memory is for.
	 */
	return text_ends_with(last, "alloc") || text_ends_with(last, "Alloc") ||
	       text_ends_with(last, "allocate");
}
