#include "experiment/profile_legacy.h"

#include <endian.h>
#include <math.h>
#include <sys/param.h>

#include "stats/summary.h"

#define MAPPING_BYTES 24
/* The structure is a multiple of eight bytes with the later header, and not without it. */
#define HEAP_PAD_BYTES 4
#define MAX_CYCLES 9e15
/* The file has no baseline, so this share of the pages is taken to matter at most. */
#define BASELINE_QUANTILE 0.75
/* By which a page's worst sample must beat the baseline's best. */
#define MIN_GAP 0.02

struct cursor {
	const char *at, *end;
	bool short_of_bytes;
};

/* Zeroes past the end. */
static uint64_t take(struct cursor *cursor, size_t bytes)
{
	uint64_t value = 0;

	cursor->short_of_bytes |= (size_t)(cursor->end - cursor->at) < bytes;
	if (cursor->short_of_bytes)
		return 0;
	memcpy(&value, cursor->at, MIN(bytes, sizeof(value)));
	cursor->at += bytes;
	return le64toh(value);
}

static double take_real(struct cursor *cursor)
{
	uint64_t bits = take(cursor, 8);
	double real;

	memcpy(&real, &bits, sizeof(real));
	return real;
}

bool legacy_is_likely(const char *data, size_t bytes)
{
	return bytes >= 4 && !data[2] && !data[3];
}

static bool is_plausible(struct estimate cycles)
{
	return cycles.low >= 1 && cycles.low <= cycles.high && cycles.high <= MAX_CYCLES &&
	       cycles.value >= 1 && cycles.value <= MAX_CYCLES;
}

/* Returns what is wrong, or NULL. */
static const char *take_block(struct cursor *cursor, struct profile *result, int64_t samples)
{
	uint32_t mapping = (uint32_t)take(cursor, 4);

	for (uint64_t left = take(cursor, 4); left; left--) {
		int32_t offset = (int32_t)take(cursor, 8);
		struct estimate cycles;

		cycles.low = (double)take(cursor, 8);
		cycles.high = (double)take(cursor, 8);
		cycles.value = take_real(cursor);
		if (cursor->short_of_bytes)
			break;
		if (!is_plausible(cycles))
			return "it is truncated or damaged: a page has impossible times";
		vec_push(&result->pages, REGION_UNKNOWN, xasprintf("[vma:%u]", mapping), offset,
			 .group_pages = 1, .samples = samples, .min_ns = NAN, .mean_ns = NAN,
			 .max_ns = NAN, .cycles = cycles);
	}
	return NULL;
}

static const char *take_pages(struct cursor *cursor, struct profile *result)
{
	bool has_pad = !((cursor->end - cursor->at) % 8);

	take(cursor, MAPPING_BYTES * take(cursor, 4));

	uint64_t blocks = take(cursor, 4);
	int64_t samples = (int64_t)take(cursor, 4);

	take(cursor, has_pad ? HEAP_PAD_BYTES : 0);
	for (; blocks && !cursor->short_of_bytes; blocks--) {
		const char *problem = take_block(cursor, result, samples);

		if (problem)
			return problem;
	}
	result->method.trials = samples * (int64_t)result->pages.count;
	return cursor->short_of_bytes	 ? "it is truncated" :
	       cursor->at != cursor->end ? "its length does not match its counts" :
	       !result->pages.count	 ? "it has no pages" :
					   NULL;
}

/* @member is an offset within the cycles. */
static double baseline_of(const struct profile *result, size_t member, bool drop)
{
	AUTO_FREE double *values = xcalloc(result->pages.count, sizeof(*values));

	for (size_t i = 0; i < result->pages.count; i++)
		memcpy(&values[i], (const char *)&result->pages.at[i].cycles + member,
		       sizeof(*values));
	return summary_quantile(values, result->pages.count,
				drop ? 1 - BASELINE_QUANTILE : BASELINE_QUANTILE);
}

static int by_impact(const void *left, const void *right)
{
	const struct page_record *a = left, *b = right;

	return ORDER(b->impact.value, a->impact.value)	  ?:
		       strverscmp(a->mapping, b->mapping) ?:
							    ORDER(a->offset, b->offset);
}

static void rank(struct profile *result, bool drop)
{
	double usual = baseline_of(result, offsetof(struct estimate, value), drop);
	double nearest = baseline_of(
		result, drop ? offsetof(struct estimate, high) : offsetof(struct estimate, low),
		drop);

	vec_each(page, &result->pages) {
		struct estimate cycles = page->cycles;
		double gap = drop ? cycles.low - nearest : nearest - cycles.high;

		page->impact = (struct estimate){
			(drop ? cycles.value - usual : usual - cycles.value) / usual, NAN, NAN
		};
		page->significant = gap > MIN_GAP * usual;
	}
	vec_sort(&result->pages, by_impact);
}

struct error *legacy_parse(struct result *head, const char *data, size_t bytes,
			   const struct result_source *source)
{
	struct profile *result = (struct profile *)head;
	const char *name = source->path;
	bool drop = strcmp(source->legacy_mode ?: "", "drop") == 0;
	const char *problem = take_pages(&(struct cursor){ .at = data, data + bytes }, result);

	if (problem)
		return error_new(
			STATUS_USAGE,
			"name a result of bbprof, or a whole profile of the original BBProf",
			"%s begins like a profile of the original BBProf, but %s", name, problem);
	/* The defaults are those of a result that lacks these keys. */
	schema_set_defaults(machine_schema, &head->machine);

	int64_t trials = result->method.trials;

	schema_set_defaults(method_schema, &result->method);
	result->method.trials = trials;
	result->method.call_first = result->method.call_last = 1;
	head->complete = true;
	head->target.program = text_utf8(text_basename(name));
	head->target.function = xstrdup("a function");
	text_replace(&result->method.backend, "kernel");
	text_replace(&result->method.restart, "exec");
	text_replace(&result->method.mode, drop ? "drop" : "keep");
	rank(result, drop);
	warning_add(
		&result->head.warnings, "legacy",
		drop ? "read the original's file without --mode, unless it was measured with -m "
		       "nc" :
		       "read the original's file with --mode drop if it was measured with -m nc",
		"a profile of the original BBProf has no names, mode or baseline, so impacts "
		"are relative to its less important pages");
	return NULL;
}
