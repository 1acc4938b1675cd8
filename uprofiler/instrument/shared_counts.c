#include "instrument/shared_counts.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "util/text.h"

/*
 * The range of sizes to try for the segment. Only the part in use takes memory, so the smaller
 * sizes are needed only under RLIMIT_AS or RLIMIT_FSIZE.
 */
#define MAX_BYTES (16ULL << 30)
#define MIN_BYTES (16ULL << 20)
/* The longest chain of contexts that is followed, since a damaged chain may be circular. */
#define MAX_NESTING 1024

struct error *segment_init(struct segment *segment)
{
	void *shared = MAP_FAILED;
	struct rlimit space = { RLIM_INFINITY, RLIM_INFINITY };

	*segment = (struct segment){ .fd = memfd_create("bbprof-roi",
							MFD_CLOEXEC | MFD_ALLOW_SEALING) };
	getrlimit(RLIMIT_AS, &space);
	for (uint64_t bytes = MAX_BYTES; shared == MAP_FAILED && bytes >= MIN_BYTES; bytes /= 4) {
		segment->bytes = bytes;
		if ((bytes <= space.rlim_cur / 8 || bytes == MIN_BYTES) &&
		    !ftruncate(segment->fd, (off_t)bytes))
			shared = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, segment->fd,
				      0);
	}
	if (shared == MAP_FAILED)
		return error_errno(STATUS_MACHINE, "raise \"ulimit -f\" and \"ulimit -v\"",
				   "cannot make shared memory for the counts");
	segment->shared = shared;
	madvise(shared, segment->bytes, MADV_DONTDUMP);
	fcntl(segment->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
	*segment->shared = (struct bbprof_segment){ .magic = BBPROF_SEGMENT_MAGIC,
						    .bytes = segment->bytes,
						    .used_bytes = 4096,
						    .period = 1 };
	return NULL;
}

static void names_deinit(segment_names *names)
{
	vec_each(name, names)
		free(*name);
	vec_free(names);
}

void segment_deinit(struct segment *segment)
{
	if (!segment->bytes)
		return;
	if (segment->shared)
		munmap(segment->shared, segment->bytes);
	cleanup_close(&segment->fd);
	names_deinit(&segment->regions);
	names_deinit(&segment->unmatched);
	names_deinit(&segment->uncounted);
	vec_each(metadata, &segment->metadata)
		free(*metadata);
	vec_each(counter_block, &segment->counter_blocks)
		vec_free(&counter_block->region_stats);
	vec_free(&segment->processes);
	vec_free(&segment->metadata);
	vec_free(&segment->region_stats);
	vec_free(&segment->counter_blocks);
	vec_free(&segment->metadata_index);
	vec_free(&segment->region_stats_index);
}

char *segment_variable(const struct segment *segment)
{
	/*
	 * If bbprof has file capabilities, the program may not open bbprof's /proc/PID/fd, so it
	 * inherits the descriptor instead.
	 */
	if (getauxval(AT_SECURE) && !fcntl(segment->fd, F_SETFD, 0))
		return xasprintf("%s=/proc/self/fd/%d", BBPROF_SEGMENT_VARIABLE, segment->fd);
	return xasprintf("%s=/proc/%d/fd/%d", BBPROF_SEGMENT_VARIABLE, getpid(), segment->fd);
}

/*
 * Returns the record at @offset, or NULL unless it is of @kind (0 for any), has at least @min_bytes
 * and lies within the used part of the segment. Sets *@rest to its size beyond @min_bytes.
 */
static const void *record_at(const struct segment *segment, uint64_t offset, uint32_t kind,
			     size_t min_bytes, size_t *rest)
{
	/* Reading a hole in the file allocates memory, so stay within the used part. */
	uint64_t end = MIN(__atomic_load_n(&segment->shared->used_bytes, __ATOMIC_RELAXED),
			   segment->bytes);

	if (offset < sizeof(*segment->shared) || offset % 8 || offset > end ||
	    min_bytes > end - offset)
		return NULL;

	const struct bbprof_record *record = (const void *)((char *)segment->shared + offset);
	uint64_t bytes = __atomic_load_n(&record->bytes, __ATOMIC_RELAXED);

	if ((kind && record->kind != kind) || bytes < min_bytes || bytes > end - offset)
		return NULL;
	if (rest)
		*rest = bytes - min_bytes;
	return record;
}

/* Adds an entry by insertion sort, which is cheap since records arrive nearly in offset order. */
static void index_add(segment_index *index, uint64_t offset)
{
	struct segment_entry entry = { offset, index->count };
	size_t at = index->count;

	vec_append(index, entry);
	for (; at && index->at[at - 1].offset > offset; at--)
		index->at[at] = index->at[at - 1];
	index->at[at] = entry;
}

static int by_offset(const void *a, const void *b)
{
	return ORDER(((const struct segment_entry *)a)->offset,
		     ((const struct segment_entry *)b)->offset);
}

static const struct segment_entry *index_find(const segment_index *index, uint64_t offset)
{
	return index->count ? bsearch(&(struct segment_entry){ offset, 0 }, index->at, index->count,
				      sizeof(*index->at), by_offset) :
			      NULL;
}

/* Returns the index of @text in @names, after adding it if it is new. */
static size_t intern(segment_names *names, const char *text, size_t max_bytes)
{
	AUTO_FREE char *raw = xasprintf("%.*s", (int)MIN(max_bytes, INT_MAX), text);
	AUTO_FREE char *valid = text_utf8(raw);
	size_t at = 0;

	while (at < names->count && strcmp(names->at[at], valid) != 0)
		at++;
	if (at == names->count)
		vec_push(names, xstrdup(valid));
	return at;
}

static bool read_process(struct segment *segment, uint64_t offset)
{
	const struct bbprof_process *process =
		record_at(segment, offset, BBPROF_PROCESS, sizeof(*process), NULL);

	if (process)
		vec_push(&segment->processes, process);
	return process;
}

static bool read_names(struct segment *segment, uint64_t offset)
{
	size_t rest = 0;
	const struct bbprof_record *record =
		record_at(segment, offset, BBPROF_NAMES, sizeof(*record), &rest);
	const char *name = record ? (const char *)(record + 1) : NULL;

	for (size_t length; name && (length = strnlen(name, rest)) && length < rest;) {
		if (*name == '+')
			intern(&segment->regions, name + 1, length - 1);
		else if (*name == '?')
			intern(&segment->unmatched, name + 1, length - 1);
		else if (*name == '!')
			intern(&segment->uncounted, name + 1, length - 1);
		name += length + 1;
		rest -= length + 1;
	}
	return record;
}

/* Returns whether all indexes in @metadata are in range, and computes its counter_words. */
static bool check_metadata(struct counter_metadata *metadata, size_t string_bytes)
{
	for (uint32_t i = 0; i < metadata->block_count; i++) {
		if (metadata->blocks[i].function >= string_bytes ||
		    metadata->blocks[i].function_file >= string_bytes ||
		    metadata->blocks[i].file >= string_bytes)
			return false;
	}
	for (const struct bbprof_term *term = metadata->terms;
	     term < metadata->terms + metadata->term_count; term++) {
		if (term->block >= metadata->block_count || term->name >= string_bytes ||
		    term->place > BBPROF_PLACES || term->words > BBPROF_PLACES ||
		    (term->place == BBPROF_PLACES && term->words != BBPROF_PLACES))
			return false;
		metadata->counter_words =
			MAX(metadata->counter_words, (uint64_t)term->counter + term->words);
	}
	return true;
}

static bool read_metadata(struct segment *segment, uint64_t offset)
{
	size_t rest = 0;
	const struct bbprof_chart *shared =
		record_at(segment, offset, BBPROF_CHART, sizeof(*shared), &rest);

	if (!shared)
		return false;

	struct counter_metadata *metadata = xcalloc(1, sizeof(*metadata) + rest + 1);

	metadata->block_count = shared->blocks;
	metadata->term_count = shared->terms;

	uint64_t tables = metadata->block_count * sizeof(struct bbprof_block) +
			  metadata->term_count * sizeof(struct bbprof_term);

	if (tables <= rest) {
		metadata->blocks = memcpy(metadata->copy, shared + 1, rest);
		metadata->terms = (const void *)(metadata->blocks + metadata->block_count);
		metadata->strings = metadata->copy + tables;
	}
	if (tables > rest || !check_metadata(metadata, rest - tables)) {
		free(metadata);
		return false;
	}
	index_add(&segment->metadata_index, offset);
	vec_push(&segment->metadata, metadata);
	return true;
}

static bool read_stats(struct segment *segment, uint64_t offset)
{
	size_t rest = 0;
	const struct bbprof_tally *shared =
		record_at(segment, offset, BBPROF_TALLY, sizeof(*shared), &rest);
	const struct bbprof_process *process =
		shared ? record_at(segment, shared->process, BBPROF_PROCESS, sizeof(*process),
				   NULL) :
			 NULL;

	if (!process)
		return false;

	size_t region = intern(&segment->regions, (const char *)(shared + 1), rest);

	index_add(&segment->region_stats_index, offset);
	vec_push(&segment->region_stats, shared, process, region, 0, 0);
	return true;
}

static bool read_counter_block(struct segment *segment, uint64_t offset)
{
	size_t rest = 0;
	struct counter_block counter_block = { .shared = record_at(segment, offset, BBPROF_SHEET,
								   sizeof(*counter_block.shared),
								   &rest) };
	const struct segment_entry *metadata =
		counter_block.shared ?
			index_find(&segment->metadata_index, counter_block.shared->chart) :
			NULL;

	if (!metadata ||
	    segment->metadata.at[metadata->index]->counter_words > rest / sizeof(uint64_t))
		return false;
	counter_block.metadata = metadata->index;
	for (uint64_t next = counter_block.shared->context; next;) {
		const struct bbprof_context *context =
			record_at(segment, next, BBPROF_CONTEXT, sizeof(*context), NULL);
		const struct segment_entry *stats =
			context ? index_find(&segment->region_stats_index, context->tally) : NULL;

		if (!stats || counter_block.region_stats.count == MAX_NESTING) {
			vec_free(&counter_block.region_stats);
			return false;
		}
		vec_push(&counter_block.region_stats, stats->index);
		next = context->outer;
	}
	vec_append(&segment->counter_blocks, counter_block);
	return true;
}

/* Adds the record at @offset to @segment's vectors. Returns false if it is invalid. */
static bool read_record(struct segment *segment, uint64_t offset)
{
	const struct bbprof_record *record = (const void *)((char *)segment->shared + offset);

	switch (record->kind) {
	case BBPROF_PROCESS:
		return read_process(segment, offset);
	case BBPROF_NAMES:
		return read_names(segment, offset);
	case BBPROF_CHART:
		return read_metadata(segment, offset);
	case BBPROF_TALLY:
		return read_stats(segment, offset);
	case BBPROF_SHEET:
		return read_counter_block(segment, offset);
	default:
		return true;
	}
}

/* Reads the records added since the last call, oldest first, since each refers to older ones. */
static void read_new_records(struct segment *segment)
{
	uint64_t newest = __atomic_load_n(&segment->shared->newest, __ATOMIC_ACQUIRE);
	uint64_t checkpoint = 0;
	VEC(uint64_t) offsets AUTO_VEC = { 0 };

	for (uint64_t offset = newest; offset != segment->newest;) {
		const struct bbprof_record *record =
			record_at(segment, offset, 0, sizeof(*record), NULL);

		/* Brent's cycle detection: a circular list returns to the checkpoint. */
		if (!record || offset == checkpoint) {
			segment->damaged = true;
			segment->newest = newest;
			return;
		}
		vec_push(&offsets, offset);
		if (!(offsets.count & (offsets.count - 1)))
			checkpoint = offset;
		offset = __atomic_load_n(&record->older, __ATOMIC_ACQUIRE);
	}
	segment->newest = newest;
	while (offsets.count)
		segment->damaged |= !read_record(segment, offsets.at[--offsets.count]);
}

void segment_poll(struct segment *segment, uint64_t now_ns)
{
	read_new_records(segment);

	AUTO_FREE uint64_t *sums = xcalloc(segment->region_stats.count + 1, sizeof(*sums));

	vec_each(counter_block, &segment->counter_blocks) {
		uint64_t bytes = __atomic_load_n(&counter_block->shared->bytes, __ATOMIC_RELAXED);

		vec_each(stats, &counter_block->region_stats)
			sums[*stats] += bytes;
	}
	for (size_t i = 0; i < segment->region_stats.count; i++) {
		struct region_stats *stats = &segment->region_stats.at[i];

		if (stats->bytes != sums[i])
			stats->changed_ns = now_ns;
		stats->bytes = sums[i];
	}
}

uint64_t segment_poll_bytes(struct segment *segment)
{
	uint64_t bytes = 0;

	read_new_records(segment);
	vec_each(counter_block, &segment->counter_blocks) {
		if (counter_block->region_stats.count)
			bytes += __atomic_load_n(&counter_block->shared->bytes, __ATOMIC_RELAXED);
	}
	return bytes;
}
