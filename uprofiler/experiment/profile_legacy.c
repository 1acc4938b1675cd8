#include "experiment/profile_legacy.h"

#include <endian.h>
#include <math.h>
#include <sys/param.h>

#include "stats/summary.h"

/* The size of one entry in the file's table of mappings, which is skipped. */
#define MAPPING_BYTES 24
/*
 * The size of the header field that later versions added. A file's length is a multiple of eight
 * with this field, and is not without it.
 */
#define HEAP_PAD_BYTES 4
/* Larger cycle counts mean a damaged file. A double holds integers up to here exactly. */
#define MAX_CYCLES 9e15
/*
 * The file has no baseline, so this quantile of the pages' cycles stands in for it (1 minus this in
 * drop mode). That assumes that at most this share of the pages matters.
 */
#define BASELINE_QUANTILE 0.75
/*
 * A page is significant if even its least extreme sample lies beyond the baseline's bound by this
 * fraction of the baseline.
 */
#define MIN_GAP 0.02

struct cursor {
	const char *at, *end;
	bool truncated;
};

/* Consumes @bytes, and returns up to eight as a little-endian number, or 0 past the end. */
static uint64_t read_le(struct cursor *cursor, size_t bytes)
{
	uint64_t value = 0;

	cursor->truncated |= (size_t)(cursor->end - cursor->at) < bytes;
	if (cursor->truncated)
		return 0;
	memcpy(&value, cursor->at, MIN(bytes, sizeof(value)));
	cursor->at += bytes;
	return le64toh(value);
}

static double read_double(struct cursor *cursor)
{
	uint64_t bits = read_le(cursor, 8);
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

/* Reads the pages of one mapping. Returns a description of the damage, or NULL. */
static const char *read_block(struct cursor *cursor, struct profile *result, int64_t samples)
{
	uint32_t mapping = (uint32_t)read_le(cursor, 4);

	for (uint64_t left = read_le(cursor, 4); left; left--) {
		int32_t offset = (int32_t)read_le(cursor, 8);
		struct estimate cycles;

		cycles.low = (double)read_le(cursor, 8);
		cycles.high = (double)read_le(cursor, 8);
		cycles.value = read_double(cursor);
		if (cursor->truncated)
			break;
		if (!is_plausible(cycles))
			return "it is truncated or damaged: a page has impossible times";
		vec_push(&result->pages, REGION_UNKNOWN, xasprintf("[vma:%u]", mapping), offset,
			 .group_pages = 1, .samples = samples, .min_ns = NAN, .mean_ns = NAN,
			 .max_ns = NAN, .cycles = cycles);
	}
	return NULL;
}

static const char *read_pages(struct cursor *cursor, struct profile *result)
{
	bool has_pad = !((cursor->end - cursor->at) % 8);

	read_le(cursor, MAPPING_BYTES * read_le(cursor, 4));

	uint64_t blocks = read_le(cursor, 4);
	int64_t samples = (int64_t)read_le(cursor, 4);

	read_le(cursor, has_pad ? HEAP_PAD_BYTES : 0);
	for (; blocks && !cursor->truncated; blocks--) {
		const char *problem = read_block(cursor, result, samples);

		if (problem)
			return problem;
	}
	result->method.trials = samples * (int64_t)result->pages.count;
	return cursor->truncated	 ? "it is truncated" :
	       cursor->at != cursor->end ? "its length does not match its counts" :
	       !result->pages.count	 ? "it has no pages" :
					   NULL;
}

/* Returns the baseline quantile of the member at offset @member in the pages' cycles. */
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

/* Computes each page's impact and significance from its cycles, and sorts by impact. */
static void rank_pages(struct profile *result, bool drop)
{
	double baseline = baseline_of(result, offsetof(struct estimate, value), drop);
	double baseline_bound = baseline_of(
		result, drop ? offsetof(struct estimate, high) : offsetof(struct estimate, low),
		drop);

	vec_each(page, &result->pages) {
		struct estimate cycles = page->cycles;
		double gap = drop ? cycles.low - baseline_bound : baseline_bound - cycles.high;

		page->impact = (struct estimate){
			(drop ? cycles.value - baseline : baseline - cycles.value) / baseline, NAN,
			NAN
		};
		page->significant = gap > MIN_GAP * baseline;
	}
	vec_sort(&result->pages, by_impact);
}

struct error *legacy_parse(struct result *head, const char *data, size_t bytes,
			   const struct result_source *source)
{
	struct profile *result = (struct profile *)head;
	const char *name = source->path;
	bool drop = strcmp(source->legacy_mode ?: "", "drop") == 0;
	const char *problem = read_pages(&(struct cursor){ .at = data, data + bytes }, result);

	if (problem)
		return error_new(
			STATUS_USAGE,
			"name a result of bbprof, or an undamaged profile of the original BBProf",
			"%s begins like a profile of the original BBProf, but %s", name, problem);
	/* Fields that the file does not have get the same defaults as missing JSON keys. */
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
	rank_pages(result, drop);
	warning_add(
		&result->head.warnings, "legacy",
		drop ? "read the original's file without --mode, unless it was measured with -m "
		       "nc" :
		       "read the original's file with --mode drop if it was measured with -m nc",
		"a profile of the original BBProf has no names, mode or baseline, so impacts "
		"are relative to its less important pages");
	return NULL;
}
