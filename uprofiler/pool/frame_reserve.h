/*
 * Frames of chosen colors, without the module. Each core keeps the frames that it freed last, and
 * hands those out first. So a thread that stays on one core can give up a frame of its own, and
 * the next page fault that it causes, in any process, gets that frame.
 */
#pragma once

#include "platform/colors.h"
#include "platform/memory.h"
#include "util/vec.h"

struct donor_queue {
	VEC(char *) pages;
	size_t taken;
};

struct donors {
	struct colors colors;
	int pagemap;
	VEC(struct buffer) stock; /* frames of every color */
	struct donor_queue *queues; /* by color */
	uint64_t held; /* pages of the stock */
	size_t left; /* those of them that are in the queues */
	size_t most_gifts; /* that were asked for at once */
	uint32_t color; /* of the last one */
};

/* Fails with STATUS_MACHINE if frame numbers are hidden. Needs donors_deinit() even then. */
FALLIBLE donors_init(struct donors *donors, const struct colors *colors);
void donors_deinit(struct donors *donors);

/* How many frames the free memory can yield at once. */
uint64_t donors_room(const struct donors *donors);
/* Stocks up for @count gifts, as far as memory allows. */
FALLIBLE donors_gather(struct donors *donors, size_t count);
/* Frees a frame of the next color. False if none is left. */
bool donors_give(struct donors *donors);
/*
 * A process that ends leaves its colored frames to the next one, which was to be left alone. This
 * keeps back frames until the next @pages or more have the colors in their usual share.
 */
void donors_rinse(struct donors *donors, uint64_t pages);
