#include "commands/roi/code_breakdown.h"

#include <math.h>

#include "util/text.h"

static void add_counters(double *counters, const struct counter_metadata *metadata,
			 const struct counter_block *counter_block, double scale)
{
	const uint64_t *shared = (const void *)(counter_block->shared + 1);

	for (uint64_t i = 0; i < metadata->counter_words; i++)
		counters[i] += scale * (double)shared[i];
}

/* Adds counter * weight to the member of @sums that @term selects, and returns that product. */
static double add_term(struct traffic_sums *sums, const struct counter_metadata *metadata,
		       const struct bbprof_term *term, const double *counters)
{
	double *bytes = term->meaning == BBPROF_READ ? sums->read : sums->written, total = 0;

	for (int word = 0; word < term->words; word++) {
		double amount = counters[term->counter + word] * term->weight;

		total += amount;
		if (term->meaning == BBPROF_READ || term->meaning == BBPROF_WRITTEN)
			bytes[term->place == BBPROF_PLACES ? word : term->place] += amount;
	}
	for (int kind = 0; term->meaning == BBPROF_EXECUTIONS && kind < BBPROF_MIXES; kind++)
		sums->mix[kind] += total * metadata->blocks[term->block].mix[kind];
	if (term->meaning == BBPROF_UNSEEN)
		sums->unseen_calls += total;
	return total;
}

struct traffic_sums code_breakdown_sum(const struct segment *segment,
				       const struct counter_block *counter_block)
{
	const struct counter_metadata *metadata = segment->metadata.at[counter_block->metadata];
	AUTO_FREE double *counters = xcalloc(metadata->counter_words + 1, sizeof(*counters));
	struct traffic_sums sums = { 0 };

	add_counters(counters, metadata, counter_block, 1);
	for (uint32_t i = 0; i < metadata->term_count; i++)
		add_term(&sums, metadata, &metadata->terms[i], counters);
	return sums;
}

void code_breakdown_add(struct code_breakdown *code, const struct counter_block *counter_block,
			size_t region, double scale)
{
	const struct counter_metadata *metadata =
		code->segment->metadata.at[counter_block->metadata];
	size_t at = code->parts.count;

	while (at && (code->parts.at[at - 1].region != region ||
		      code->parts.at[at - 1].metadata != counter_block->metadata))
		at--;
	if (!at) {
		vec_push(&code->parts, region, counter_block->metadata,
			 xcalloc(metadata->counter_words + 1, sizeof(double)));
		at = code->parts.count;
	}
	add_counters(code->parts.at[at - 1].counters, metadata, counter_block, scale);
}

/* Returns a copy of @counts with the names and source location of @block, or of its function. */
static struct traffic_record record_with_source(const struct traffic_record *counts,
						const char *region,
						const struct counter_metadata *metadata,
						const struct bbprof_block *block, bool as_function)
{
	struct traffic_record record = *counts;

	record.region = xstrdup(region);
	record.name = text_utf8(metadata->strings + block->function);
	record.file =
		text_utf8(metadata->strings + (as_function ? block->function_file : block->file));
	record.line = as_function ? block->function_line : block->line;
	return record;
}

/*
 * Adds a block record and a function record for each basic block that has run. The caller merges
 * the duplicates.
 */
static void list_part(const struct code_breakdown *code, const struct code_part *part,
		      struct traffic_result *traffic)
{
	const struct counter_metadata *metadata = code->segment->metadata.at[part->metadata];
	const char *region = code->segment->regions.at[part->region];
	AUTO_FREE struct traffic_record *counts =
		xcalloc(metadata->block_count + 1, sizeof(*counts));

	for (const struct bbprof_term *term = metadata->terms;
	     term < metadata->terms + metadata->term_count; term++) {
		double amount = add_term(&counts[term->block].sums, metadata, term, part->counters);

		if (term->meaning == BBPROF_EXECUTIONS)
			counts[term->block].calls += amount;
		if (term->meaning == BBPROF_UNSEEN && amount > 0)
			vec_push(&traffic->unseen, xstrdup(region),
				 text_utf8(metadata->strings + term->name),
				 text_utf8(metadata->strings +
					   metadata->blocks[term->block].function),
				 amount);
	}
	for (uint32_t i = 0; i < metadata->block_count; i++) {
		const struct bbprof_block *block = &metadata->blocks[i];

		traffic_record_derive(&counts[i]);
		if (!counts[i].calls && !traffic_bytes(&counts[i]))
			continue;

		struct traffic_record block_record =
			record_with_source(&counts[i], region, metadata, block, false);
		struct traffic_record function =
			record_with_source(&counts[i], region, metadata, block, true);

		block_record.block = block->index;
		function.calls = block->index ? 0 : block_record.calls;
		vec_append(&traffic->lists[BREAKDOWN_BLOCK], block_record);
		vec_append(&traffic->lists[BREAKDOWN_FUNCTION], function);
	}
}

static int by_source(const void *left, const void *right)
{
	const struct traffic_record *a = left, *b = right;

	return strcmp(a->region, b->region)	?:
		       strcmp(a->name, b->name) ?:
		       strcmp(a->file, b->file) ?:
		       ORDER(a->line, b->line)	?:
						  ORDER(a->block, b->block);
}

/* Sorts @list, and adds up the records that describe the same code in the same region. */
static void merge_records(traffic_list *list)
{
	size_t kept = 0;

	vec_sort(list, by_source);
	vec_each(record, list) {
		if (!kept || by_source(&list->at[kept - 1], record)) {
			list->at[kept++] = *record;
			continue;
		}
		list->at[kept - 1].calls += record->calls;
		traffic_sums_add(&list->at[kept - 1].sums, &record->sums, 1);
		traffic_record_derive(&list->at[kept - 1]);
		traffic_record_deinit(record);
	}
	list->count = kept;
}

static int by_names(const void *left, const void *right)
{
	const struct traffic_count *a = left, *b = right;

	return strcmp(a->region, b->region)	?:
		       strcmp(a->name, b->name) ?:
						  strcmp(a->caller, b->caller);
}

static int by_count(const void *left, const void *right)
{
	const struct traffic_count *a = left, *b = right;

	return ORDER(b->count, a->count) ?: by_names(a, b);
}

/* Adds up the entries that have the same names, and sorts @list by descending count. */
static void merge_counts(traffic_count_list *list)
{
	size_t kept = 0;

	vec_sort(list, by_names);
	vec_each(entry, list) {
		if (!kept || by_names(&list->at[kept - 1], entry)) {
			list->at[kept++] = *entry;
			continue;
		}
		list->at[kept - 1].count += entry->count;
		traffic_count_deinit(entry);
	}
	list->count = kept;
	vec_sort(list, by_count);
}

void code_breakdown_list(const struct code_breakdown *code, struct traffic_result *traffic)
{
	vec_each(part, &code->parts)
		list_part(code, part, traffic);
	merge_records(&traffic->lists[BREAKDOWN_FUNCTION]);
	/*
	 * A function that contains the region was called before it began, so its calls are unknown.
	 */
	vec_each(function, &traffic->lists[BREAKDOWN_FUNCTION])
		function->calls = function->calls ? function->calls : NAN;
	merge_records(&traffic->lists[BREAKDOWN_BLOCK]);
	merge_counts(&traffic->unseen);
}

void code_breakdown_deinit(struct code_breakdown *code)
{
	vec_each(part, &code->parts)
		free(part->counters);
	vec_free(&code->parts);
}
