// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A lap is cut into stretches, each of which one tight loop can do. The operation and the vectors
 * reach that loop as constants, so the compiler makes one for each pair.
 */
#include "walk.h"

#include "idle.h"
#include "line.h"

/* Any odd numbers with well mixed bits. */
#define SCATTER_FIRST 0x9e3779b97f4a7c15ULL
#define SCATTER_SECOND 0xbf58476d1ce4e5b9ULL

struct stretch {
	struct line *at;
	__u64 lines;
	__u64 rounds, shift; /* it is done so many times, each that many lines further */
	__u64 step; /* in lines, or 0 for the random order of a block at @at */
	__u64 first; /* turn in that order */
	unsigned int bits; /* the logarithm of the block's lines */
	__u64 target; /* from a line to its copy, in lines */
	struct throttle *throttle; /* or NULL */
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

/* Each step can be undone, so this permutes the numbers below 2^bits. It leaves 0 where it is. */
static __always_inline __u64 scatter(__u64 turn, unsigned int bits)
{
	__u64 mask = (1ULL << bits) - 1, mixed = turn * SCATTER_FIRST & mask;

	return (mixed ^ mixed >> (bits + 1) / 2) * SCATTER_SECOND & mask;
}

static unsigned int log2_floor(__u64 number)
{
	return 63 - __builtin_clzll(number);
}

/* Takes up to @lines from a lap's current column, or as many whole ones as have its length. */
static struct stretch take_strided(struct walk *walk, __u64 lines)
{
	__u64 step = min_t(__u64, walk->access.stride_bytes / KPROFILER_LINE_BYTES,
			   walk->iteration_lines);
	__u64 left = (walk->iteration_lines - walk->next + step - 1) / step,
	      longer = walk->iteration_lines % step;
	struct stretch stretch = { walk->start + walk->next, min_t(__u64, lines, left), 1, 1,
				   .step = step };

	if (lines < left) {
		walk->next += lines * step;
		return stretch;
	}
	if (walk->next == walk->column)
		stretch.rounds = min_t(__u64, lines / left,
				       (walk->column < longer ? longer : step) - walk->column);
	walk->column = (walk->column + stretch.rounds) % step;
	walk->next = walk->column;
	return stretch;
}

/*
 * A random lap has a block for each bit of its length, largest first. Skipping the numbers past
 * its end instead would cost a mispredicted branch for every other line.
 */
static struct stretch take_random(const struct walk *walk, __u64 lines)
{
	unsigned int bits = log2_floor(walk->iteration_lines ^ walk->done);
	__u64 first = walk->done & ((1ULL << bits) - 1);

	return (struct stretch){ .at = walk->start + walk->done - first,
				 .lines = min_t(__u64, lines, (1ULL << bits) - first),
				 .rounds = 1,
				 .first = first,
				 .bits = bits };
}

/* A chain is written off the clock, so its random order spans the whole buffer. */
static struct line *next_in_chain(struct walk *walk)
{
	unsigned int bits = log2_floor(2 * walk->iteration_lines - 1);
	__u64 line;

	if (walk->access.pattern == KPROFILER_PATTERN_SEQUENTIAL)
		return walk->start + walk->linked;
	if (walk->access.pattern == KPROFILER_PATTERN_STRIDED)
		return take_strided(walk, 1).at;
	do {
		line = scatter(walk->draws++, bits);
		line = scatter(line ^ line >> (bits + 1) / 2, bits);
	} while (line >= walk->iteration_lines);
	return walk->start + line;
}

bool walk_prepare(struct walk *walk, __u64 lines)
{
	if (walk->access.op != KPROFILER_OP_CHASE || walk->linked == walk->iteration_lines)
		return true;
	/* Every order begins with the first line. */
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

static __always_inline void pace(struct throttle *throttle)
{
	if (++throttle->done < throttle->accesses)
		return;
	throttle->done = 0;
	throttle->chain = bbprof_idle(throttle->chain, throttle->idles);
}

/*
 * The test of each link is a predicted branch, which the next load does not wait for. The loop that
 * flushes nothing is apart, as even a move between registers costs some cores a cycle.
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
			pace(&walk->throttle);
		}
	} else {
		for (; lines && at - start <= last_bytes; lines--)
			at = ((struct line *)at)->words[0];
	}
	walk->broken |= at - start > last_bytes;
	walk->link = (struct line *)at;
}

static __always_inline void touch(struct line *at, __u64 target, int op, int vectors)
{
	if (op == KPROFILER_OP_READ || op == KPROFILER_OP_MODIFY || op == KPROFILER_OP_COPY)
		line_load(at, vectors);
	if (op == KPROFILER_OP_READ_NT || op == KPROFILER_OP_MODIFY_NT ||
	    op == KPROFILER_OP_COPY_NT)
		line_load_nt(at, vectors);
	if (op == KPROFILER_OP_MODIFY || op == KPROFILER_OP_MODIFY_NT)
		line_increment(vectors);
	if (op == KPROFILER_OP_WRITE || op == KPROFILER_OP_MODIFY || op == KPROFILER_OP_COPY)
		line_store(at + target, vectors);
	if (op == KPROFILER_OP_WRITE_NT || op == KPROFILER_OP_MODIFY_NT ||
	    op == KPROFILER_OP_COPY_NT)
		line_store_nt(at + target, vectors);
	if (op >= KPROFILER_OP_PREFETCH_L1 && op <= KPROFILER_OP_PREFETCH_L3)
		line_prefetch(at, op - KPROFILER_OP_PREFETCH_L1 + 1);
	if (op == KPROFILER_OP_ZERO)
		line_zero(at);
}

static __always_inline void cover_once(const struct stretch *stretch, struct line *at, int op,
				       int vectors)
{
	const __u64 step = stretch->step, target = walk_copies(op) ? stretch->target : 0;
	const unsigned int bits = stretch->bits;
	__u64 lines = stretch->lines, turn = stretch->first;

	if (stretch->flushed) {
		for (; lines; lines--, at += step) {
			struct line *line = step ? at : at + scatter(turn++, bits);

			touch(line, target, op, vectors);
			line_flush(line, stretch->weak_flush);
			if (target)
				line_flush(line + target, stretch->weak_flush);
		}
	} else if (stretch->throttle) {
		struct throttle throttle = *stretch->throttle;

		for (; lines; lines--, at += step) {
			touch(step ? at : at + scatter(turn++, bits), target, op, vectors);
			pace(&throttle);
		}
		*stretch->throttle = throttle;
	} else if (!step) {
		for (lines += turn; turn < lines; turn++)
			touch(at + scatter(turn, bits), target, op, vectors);
	} else {
		for (; step == 1 && lines >= 4; lines -= 4, at += 4) {
			touch(at, target, op, vectors);
			touch(at + 1, target, op, vectors);
			touch(at + 2, target, op, vectors);
			touch(at + 3, target, op, vectors);
		}
		for (; lines; lines--, at += step)
			touch(at, target, op, vectors);
	}
}

static __always_inline void cover(const struct stretch *given, int op, int vectors)
{
	/* The asm statements would make the compiler load @given again and again. */
	struct stretch stretch = *given;

	for (; stretch.rounds; stretch.rounds--, stretch.at += stretch.shift)
		cover_once(&stretch, stretch.at, op, vectors);
}

#define COVER_CASE(name)                                      \
	case KPROFILER_OP_##name:                             \
		cover(stretch, KPROFILER_OP_##name, vectors); \
		break

static __always_inline void cover_with(const struct stretch *stretch, int op, int vectors)
{
	line_begin(vectors);
	line_set_ones(vectors);
	switch (op) {
		COVER_CASE(READ);
		COVER_CASE(WRITE);
		COVER_CASE(MODIFY);
		COVER_CASE(COPY);
		COVER_CASE(READ_NT);
		COVER_CASE(WRITE_NT);
		COVER_CASE(MODIFY_NT);
		COVER_CASE(COPY_NT);
		COVER_CASE(PREFETCH_L1);
		COVER_CASE(PREFETCH_L2);
		COVER_CASE(PREFETCH_L3);
		COVER_CASE(ZERO);
	}
}

/* Returns how many of the @lines it has done. */
static __u64 take_and_cover(struct walk *walk, __u64 lines)
{
	const struct kprofiler_access *access = &walk->access;
	__u64 in_iteration = min_t(__u64, lines, walk->iteration_lines - walk->done);
	struct stretch stretch = { walk->start + walk->done, in_iteration, 1, .step = 1 };

	if (access->pattern == KPROFILER_PATTERN_STRIDED)
		stretch = take_strided(walk, in_iteration);
	else if (access->pattern == KPROFILER_PATTERN_RANDOM)
		stretch = take_random(walk, in_iteration);
	/* In a small buffer, getting here for each lap would be most of the time. */
	if (stretch.lines == walk->iteration_lines) {
		stretch.rounds = lines / walk->iteration_lines;
		stretch.shift = 0;
	}
	stretch.target = walk->iteration_lines;
	stretch.throttle = walk->throttle.idles ? &walk->throttle : NULL;
	stretch.flushed = access->flushed;
	stretch.weak_flush = walk->weak_flush;

	if (LINE_HAS_WIDE_VECTORS && access->vectors == KPROFILER_VECTORS_512)
		cover_with(&stretch, access->op, KPROFILER_VECTORS_512);
	else if (LINE_HAS_WIDE_VECTORS && access->vectors == KPROFILER_VECTORS_256)
		cover_with(&stretch, access->op, KPROFILER_VECTORS_256);
	else
		cover_with(&stretch, access->op, KPROFILER_VECTORS_128);
	return stretch.lines * stretch.rounds;
}

void walk_advance(struct walk *walk, __u64 lines)
{
	bool flushed = walk->access.flushed;

	while (lines) {
		__u64 taken =
			flushed ? min_t(__u64, lines, walk->iteration_lines - walk->done) : lines;

		if (walk->access.op == KPROFILER_OP_CHASE)
			chase(walk, taken);
		else
			taken = take_and_cover(walk, taken);
		lines -= taken;
		walk->done += taken;
		if (walk->done < walk->iteration_lines)
			continue;
		walk->done %= walk->iteration_lines;
		/* Otherwise the next lap could find a line before its flush does. */
		if (flushed)
			line_drain();
	}
	line_end(walk->access.vectors);
}
