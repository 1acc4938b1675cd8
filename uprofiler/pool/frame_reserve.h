/*
 * Supplies page frames of chosen colors without the module. The kernel's per-CPU page (PCP) lists
 * hand out the most recently freed frames first. So a thread that stays on one core can free a
 * frame of its own, and the next page fault that it causes, in any process, gets that frame. Both
 * must happen under local_policy_begin().
 */
#pragma once

#include "platform/colors.h"
#include "platform/memory.h"
#include "pool/color_search.h"

/* The reserve's pages of one color. The first @taken of them have been freed. */
struct frame_queue {
	VEC(char *) pages;
	size_t taken;
};

struct frame_reserve {
	struct colors colors;
	const struct color_search
		*timed; /* tells the colors of frames; or NULL for their numbers */
	int pagemap;
	VEC(struct buffer) chunks; /* mappings that hold the frames, of all colors */
	struct frame_queue *queues; /* indexed by color */
	uint64_t held_pages; /* frames that the chunks have kept, and one page table each */
	size_t queued_pages; /* frames that are still in the queues */
	size_t max_request; /* largest count that was passed to frame_reserve_fill() */
	uint32_t last_color; /* color of the frame that was freed last */
};

/*
 * Without @timed, fails with STATUS_MACHINE if frame numbers are hidden. Needs
 * frame_reserve_deinit() even then.
 */
FALLIBLE frame_reserve_init(struct frame_reserve *reserve, const struct colors *colors,
			    const struct color_search *timed);
void frame_reserve_deinit(struct frame_reserve *reserve);

/*
 * Finds the colors of the @count pages of bbprof's own from @start on, which are zero but for their
 * first byte. A color is COLOR_UNKNOWN unless it is one of the reserve's.
 */
FALLIBLE frame_reserve_find_colors(const struct frame_reserve *reserve, char *start, size_t count,
				   uint32_t *colors);
/* Returns how many frames of the colors the free memory can supply at once. */
uint64_t frame_reserve_capacity(const struct frame_reserve *reserve);
/* Collects frames for @count calls of frame_reserve_free_one(), as far as memory allows. */
FALLIBLE frame_reserve_fill(struct frame_reserve *reserve, size_t count);
/*
 * Stops offering the frames collected so far, but keeps holding them. Free lists are per zone, so
 * a frame does not come back once its zone has run low and page faults are served from the next.
 */
void frame_reserve_discard(struct frame_reserve *reserve);
/* Frees a frame of the next color in turn. Returns false if the reserve is empty. */
bool frame_reserve_free_one(struct frame_reserve *reserve);
/*
 * Takes frames off this core's free lists, until about the next @pages or more have the colors in
 * their natural share. Otherwise the colored frames of a process that has exited would go to the
 * next process, whose pages are meant to be ordinary.
 */
void frame_reserve_drain_pcp(struct frame_reserve *reserve, uint64_t pages);
