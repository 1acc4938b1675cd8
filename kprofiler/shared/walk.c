// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * An iteration is split into segments, each of which one tight loop can run. The operation and the
 * vector width reach that loop as constants, so the compiler generates a loop for each combination.
 */
#include "walk.h"

#include "idle.h"
#include "line.h"

/* The multipliers of permute(). Any odd numbers with well-mixed bits will do. */
#define PERMUTE_MULTIPLIER_1 0x9e3779b97f4a7c15ULL
#define PERMUTE_MULTIPLIER_2 0xbf58476d1ce4e5b9ULL

struct segment {
	struct line *at;
	__u64 lines;
	__u64 repeats; /* how many times the segment is run */
	__u64 repeat_step; /* lines by which @at advances between repeats */
	__u64 step; /* stride in lines, or 0 for random order within the block at @at */
	__u64 first_pos; /* random order: position at which to start */
	unsigned int bits; /* random order: log2 of the lines in the block */
	__u64 copy_offset; /* distance from a line to its copy, in lines */
	struct throttle *throttle; /* NULL if the walk is not throttled */
	bool flushed, weak_flush;
};

enum kprofiler_vectors walk_widest_vectors(void)
{
	return line_features().widest;
}

int walk_check(const struct kprofiler_access *access)
{
	__u64 unit_bytes = KPROFILER_LINE_BYTES << walk_copies(access->op);
	bool strided = access->pattern == KPROFILER_PATTERN_STRIDED;
	struct line_features features = line_features();

	if (access->op > KPROFILER_OP_CHASE || access->pattern > KPROFILER_PATTERN_RANDOM ||
	    access->vectors > KPROFILER_VECTORS_512 || access->flushed > 1 || access->reserved ||
	    !access->bytes || access->bytes % unit_bytes || strided != !!access->stride_bytes ||
	    access->stride_bytes % KPROFILER_LINE_BYTES || access->stride_bytes > access->bytes)
		return -EINVAL;
	if (access->vectors > features.widest ||
	    (access->op == KPROFILER_OP_ZERO && !features.zeroing))
		return -EOPNOTSUPP;
	if (access->op == KPROFILER_OP_READ_NT || access->op == KPROFILER_OP_MODIFY_NT ||
	    access->op == KPROFILER_OP_COPY_NT)
		return features.streaming_loads ? 0 : -EOPNOTSUPP;
	return 0;
}

void walk_init(struct walk *walk, void *start, const struct kprofiler_access *access)
{
	*walk = (struct walk){
		.access = *access,
		.start = start,
		.iteration_lines = access->bytes / KPROFILER_LINE_BYTES >> walk_copies(access->op),
		.link = start,
		.weak_flush = access->flushed && line_features().weak_flush,
	};
}

bool walk_is_for(const struct walk *walk, const struct kprofiler_access *access)
{
	return !walk->broken && !memcmp(&walk->access, access, sizeof(*access));
}

/*
 * Maps @pos to a pseudo-random number below 2^bits with a multiply-xorshift-multiply hash. Each
 * step is invertible, so this is a permutation. It maps 0 to 0.
 */
static __always_inline __u64 permute(__u64 pos, unsigned int bits)
{
	__u64 mask = (1ULL << bits) - 1, mixed = pos * PERMUTE_MULTIPLIER_1 & mask;

	return (mixed ^ mixed >> (bits + 1) / 2) * PERMUTE_MULTIPLIER_2 & mask;
}

static unsigned int log2_floor(__u64 number)
{
	return 63 - __builtin_clzll(number);
}

/*
 * Returns the next segment of a strided walk, with at most @lines lines in total. Column c consists
 * of the lines c, c + step, c + 2 * step and so on. A segment is either part of the current column,
 * or as many whole columns of equal length as fit.
 */
static struct segment next_strided_segment(struct walk *walk, __u64 lines)
{
	__u64 step = min_t(__u64, walk->access.stride_bytes / KPROFILER_LINE_BYTES,
			   walk->iteration_lines);
	__u64 left = (walk->iteration_lines - walk->next + step - 1) / step;
	__u64 long_columns = walk->iteration_lines % step;
	struct segment segment = { walk->start + walk->next, min_t(__u64, lines, left), 1, 1,
				   .step = step };

	if (lines < left) {
		walk->next += lines * step;
		return segment;
	}
	if (walk->next == walk->column)
		segment.repeats =
			min_t(__u64, lines / left,
			      (walk->column < long_columns ? long_columns : step) - walk->column);
	walk->column = (walk->column + segment.repeats) % step;
	walk->next = walk->column;
	return segment;
}

/*
 * Returns the next segment of a random walk. The buffer is split into one power-of-two block for
 * each set bit of its length, largest first, and each block is permuted separately. Permuting one
 * larger block and skipping the lines past the end would cost a mispredicted branch for every other
 * line.
 */
static struct segment next_random_segment(const struct walk *walk, __u64 lines)
{
	unsigned int bits = log2_floor(walk->iteration_lines ^ walk->done);
	__u64 first_pos = walk->done & ((1ULL << bits) - 1);

	return (struct segment){ .at = walk->start + walk->done - first_pos,
				 .lines = min_t(__u64, lines, (1ULL << bits) - first_pos),
				 .repeats = 1,
				 .first_pos = first_pos,
				 .bits = bits };
}

/*
 * Returns the next line to link into the pointer chain. Building the chain is not timed, so its
 * random order can span the whole buffer, by rejection sampling.
 */
static struct line *next_in_chain(struct walk *walk)
{
	unsigned int bits = log2_floor(2 * walk->iteration_lines - 1);
	__u64 line;

	if (walk->access.pattern == KPROFILER_PATTERN_SEQUENTIAL)
		return walk->start + walk->linked;
	if (walk->access.pattern == KPROFILER_PATTERN_STRIDED)
		return next_strided_segment(walk, 1).at;
	do {
		line = permute(walk->draws++, bits);
		line = permute(line ^ line >> (bits + 1) / 2, bits);
	} while (line >= walk->iteration_lines);
	return walk->start + line;
}

bool walk_prepare(struct walk *walk, __u64 lines)
{
	if (walk->access.op != KPROFILER_OP_CHASE || walk->linked == walk->iteration_lines)
		return true;
	/* Every pattern begins with the first line, which is where walk->link starts. */
	for (; lines && walk->linked < walk->iteration_lines; lines--, walk->linked++) {
		struct line *next = next_in_chain(walk);

		walk->link->words[0] = (unsigned long)next;
		walk->link = next;
	}
	if (walk->linked < walk->iteration_lines)
		return false;
	walk->link->words[0] = (unsigned long)walk->start;
	walk->link = walk->start;
	return true;
}

/* Counts one access, and runs the idle instructions when they are due. */
static __always_inline void throttle_access(struct throttle *throttle)
{
	if (++throttle->done < throttle->accesses)
		return;
	throttle->done = 0;
	throttle->chain = bbprof_idle(throttle->chain, throttle->idles);
}

/*
 * Follows @lines pointers of the chain. The bounds check on each is a predicted branch, which the
 * next load does not wait for. The plain case has a loop of its own, because even an extra register
 * move costs some cores a cycle.
 */
static noinline void chase(struct walk *walk, __u64 lines)
{
	unsigned long start = (unsigned long)walk->start, at = (unsigned long)walk->link;
	__u64 last_bytes = walk->access.bytes - KPROFILER_LINE_BYTES;
	bool weak = walk->weak_flush;

	if (walk->access.flushed) {
		for (; lines && at - start <= last_bytes; lines--) {
			struct line *line = (struct line *)at;

			at = line->words[0];
			line_flush(line, weak);
		}
	} else if (walk->throttle.idles) {
		for (; lines && at - start <= last_bytes; lines--) {
			at = ((struct line *)at)->words[0];
			throttle_access(&walk->throttle);
		}
	} else {
		for (; lines && at - start <= last_bytes; lines--)
			at = ((struct line *)at)->words[0];
	}
	walk->broken |= at - start > last_bytes;
	walk->link = (struct line *)at;
}

static __always_inline void access_line(struct line *at, __u64 copy_offset, int op, int vectors)
{
	if (op == KPROFILER_OP_READ || op == KPROFILER_OP_MODIFY || op == KPROFILER_OP_COPY)
		line_load(at, vectors);
	if (op == KPROFILER_OP_READ_NT || op == KPROFILER_OP_MODIFY_NT ||
	    op == KPROFILER_OP_COPY_NT)
		line_load_nt(at, vectors);
	if (op == KPROFILER_OP_MODIFY || op == KPROFILER_OP_MODIFY_NT)
		line_increment(vectors);
	if (op == KPROFILER_OP_WRITE || op == KPROFILER_OP_MODIFY || op == KPROFILER_OP_COPY)
		line_store(at + copy_offset, vectors);
	if (op == KPROFILER_OP_WRITE_NT || op == KPROFILER_OP_MODIFY_NT ||
	    op == KPROFILER_OP_COPY_NT)
		line_store_nt(at + copy_offset, vectors);
	if (op >= KPROFILER_OP_PREFETCH_L1 && op <= KPROFILER_OP_PREFETCH_L3)
		line_prefetch(at, op - KPROFILER_OP_PREFETCH_L1 + 1);
	if (op == KPROFILER_OP_ZERO)
		line_zero(at);
}

static __always_inline void run_segment_once(const struct segment *segment, struct line *at, int op,
					     int vectors)
{
	const __u64 step = segment->step, copy_offset = walk_copies(op) ? segment->copy_offset : 0;
	const unsigned int bits = segment->bits;
	__u64 lines = segment->lines, pos = segment->first_pos;

	if (segment->flushed) {
		for (; lines; lines--, at += step) {
			struct line *line = step ? at : at + permute(pos++, bits);

			access_line(line, copy_offset, op, vectors);
			line_flush(line, segment->weak_flush);
			if (copy_offset)
				line_flush(line + copy_offset, segment->weak_flush);
		}
	} else if (segment->throttle) {
		struct throttle throttle = *segment->throttle;

		for (; lines; lines--, at += step) {
			access_line(step ? at : at + permute(pos++, bits), copy_offset, op,
				    vectors);
			throttle_access(&throttle);
		}
		*segment->throttle = throttle;
	} else if (!step) {
		for (lines += pos; pos < lines; pos++)
			access_line(at + permute(pos, bits), copy_offset, op, vectors);
	} else {
		for (; step == 1 && lines >= 4; lines -= 4, at += 4) {
			access_line(at, copy_offset, op, vectors);
			access_line(at + 1, copy_offset, op, vectors);
			access_line(at + 2, copy_offset, op, vectors);
			access_line(at + 3, copy_offset, op, vectors);
		}
		for (; lines; lines--, at += step)
			access_line(at, copy_offset, op, vectors);
	}
}

static __always_inline void run_segment(const struct segment *original, int op, int vectors)
{
	/* Use a local copy, or each "memory" clobber would make the compiler reload it. */
	struct segment segment = *original;

	for (; segment.repeats; segment.repeats--, segment.at += segment.repeat_step)
		run_segment_once(&segment, segment.at, op, vectors);
}

#define OP_CASE(name)                                               \
	case KPROFILER_OP_##name:                                   \
		run_segment(segment, KPROFILER_OP_##name, vectors); \
		break

static __always_inline void dispatch_op(const struct segment *segment, int op, int vectors)
{
	line_begin(vectors);
	line_set_ones(vectors);
	switch (op) {
		OP_CASE(READ);
		OP_CASE(WRITE);
		OP_CASE(MODIFY);
		OP_CASE(COPY);
		OP_CASE(READ_NT);
		OP_CASE(WRITE_NT);
		OP_CASE(MODIFY_NT);
		OP_CASE(COPY_NT);
		OP_CASE(PREFETCH_L1);
		OP_CASE(PREFETCH_L2);
		OP_CASE(PREFETCH_L3);
		OP_CASE(ZERO);
	}
}

/* Runs the next segment, of at most @lines lines. Returns how many lines it accessed. */
static __u64 run_next_segment(struct walk *walk, __u64 lines)
{
	const struct kprofiler_access *access = &walk->access;
	__u64 in_iteration = min_t(__u64, lines, walk->iteration_lines - walk->done);
	struct segment segment = { walk->start + walk->done, in_iteration, 1, .step = 1 };

	if (access->pattern == KPROFILER_PATTERN_STRIDED)
		segment = next_strided_segment(walk, in_iteration);
	else if (access->pattern == KPROFILER_PATTERN_RANDOM)
		segment = next_random_segment(walk, in_iteration);
	/* Run whole iterations in one segment, or this setup would dominate in a small buffer. */
	if (segment.lines == walk->iteration_lines) {
		segment.repeats = lines / walk->iteration_lines;
		segment.repeat_step = 0;
	}
	segment.copy_offset = walk->iteration_lines;
	segment.throttle = walk->throttle.idles ? &walk->throttle : NULL;
	segment.flushed = access->flushed;
	segment.weak_flush = walk->weak_flush;

	if (LINE_HAS_WIDE_VECTORS && access->vectors == KPROFILER_VECTORS_512)
		dispatch_op(&segment, access->op, KPROFILER_VECTORS_512);
	else if (LINE_HAS_WIDE_VECTORS && access->vectors == KPROFILER_VECTORS_256)
		dispatch_op(&segment, access->op, KPROFILER_VECTORS_256);
	else
		dispatch_op(&segment, access->op, KPROFILER_VECTORS_128);
	return segment.lines * segment.repeats;
}

void walk_advance(struct walk *walk, __u64 lines)
{
	bool flushed = walk->access.flushed;

	while (lines) {
		__u64 count =
			flushed ? min_t(__u64, lines, walk->iteration_lines - walk->done) : lines;

		if (walk->access.op == KPROFILER_OP_CHASE)
			chase(walk, count);
		else
			count = run_next_segment(walk, count);
		lines -= count;
		walk->done += count;
		if (walk->done < walk->iteration_lines)
			continue;
		walk->done %= walk->iteration_lines;
		/* Wait for the flushes, or the next iteration could still hit a line. */
		if (flushed)
			line_drain();
	}
	line_end(walk->access.vectors);
}
