/*
 * Frames of chosen colors, without the module. Each core keeps the frames that it freed last, and
 * hands those out first. So a thread that stays on one core can give up a frame of its own, and
 * the next page fault that it causes, in any process, gets that frame.
 */
#pragma once

#include "platform/colors.h"
#include "platform/memory.h"
#include "util/vec.h"

struct frame_queue {
	VEC(char *) pages;
	size_t taken;
};

struct frame_reserve {
	struct colors colors;
	int pagemap;
	VEC(struct buffer) stock; /* frames of every color */
	struct frame_queue *queues; /* by color */
	uint64_t held; /* pages of the stock */
	size_t left; /* those of them that are in the queues */
	size_t max_gifts; /* that were asked for at once */
	uint32_t color; /* of the last one */
};

/* Fails with STATUS_MACHINE if frame numbers are hidden. Needs frame_reserve_deinit() even then. */
FALLIBLE frame_reserve_init(struct frame_reserve *reserve, const struct colors *colors);
void frame_reserve_deinit(struct frame_reserve *reserve);

/* How many frames the free memory can yield at once. */
uint64_t frame_reserve_capacity(const struct frame_reserve *reserve);
/* Stocks up for @count gifts, as far as memory allows. */
FALLIBLE frame_reserve_fill(struct frame_reserve *reserve, size_t count);
/* Frees a frame of the next color. False if none is left. */
bool frame_reserve_free_one(struct frame_reserve *reserve);
/*
 * A process that ends leaves its colored frames to the next one, which was to be left alone. This
 * keeps back frames until the next @pages or more have the colors in their usual share.
 */
void frame_reserve_drain_pcp(struct frame_reserve *reserve, uint64_t pages);
