#include "pool/frame_reserve.h"

#include <math.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "memmap/pagemap.h"
#include "platform/capability.h"
#include "pool/local_policy.h"
#include "util/signals.h"

/* Bounds on how many pages frame_reserve_fill() allocates at a time. */
#define MIN_CHUNK_PAGES 256U
#define MAX_CHUNK_PAGES 8192U
/* frame_reserve_drain_pcp() examines this many frames beyond those that it is asked for. */
#define MIN_DRAIN_PAGES 512U
/* The reserve is emptied when it exceeds twice the largest request's need by this many pages. */
#define MAX_EXCESS_PAGES 16384U

/* Counts the frames that frame_reserve_drain_pcp() has returned to the kernel. */
struct balance {
	double share; /* fraction of all frames that have the reserve's colors */
	double pages, colored; /* frames returned, and how many of them have the colors */
};

/*
 * Counts one more frame and returns true, unless that would leave the colored frames too many or
 * too few. The limit is 1 + 2 standard deviations of the binomial distribution.
 */
static bool admit(struct balance *balance, bool colored)
{
	double share = balance->share,
	       excess = balance->colored + colored - share * (balance->pages + 1);

	if ((colored ? excess : -excess) > 1 + 2 * sqrt(balance->pages * share * (1 - share)))
		return false;
	balance->pages++;
	balance->colored += colored;
	return true;
}

struct error *frame_reserve_find_colors(const struct frame_reserve *reserve, char *start,
					size_t count, uint32_t *colors)
{
	AUTO_FREE uint64_t *entries = xcalloc(count, sizeof(*entries));
	AUTO_FREE char **pages = xcalloc(count, sizeof(*pages));

	TRY(pagemap_read(reserve->pagemap, (uintptr_t)start, entries, count));
	for (size_t i = 0; i < count; i++) {
		uint64_t frame = entries[i] & PAGEMAP_FRAME;
		bool is_known = !reserve->timed && pagemap_is_private(entries[i]) &&
				colors_have(&reserve->colors, frame);

		pages[i] = start + i * page_bytes();
		colors[i] = is_known ? frame % reserve->colors.total : COLOR_UNKNOWN;
	}
	for (uint32_t color = 0; reserve->timed && color < reserve->colors.total; color++) {
		if (colors_have(&reserve->colors, color))
			color_search_label(reserve->timed, color, pages, count, colors);
	}
	return NULL;
}

static void keep_page(struct frame_reserve *reserve, char *page, uint32_t color)
{
	reserve->held_pages++;
	if (color == COLOR_UNKNOWN)
		return;
	vec_push(&reserve->queues[color].pages, page);
	reserve->queued_pages++;
}

/*
 * Faults in @pages new pages, and keeps their frames. If @balance is not NULL, the frames that it
 * admits are freed again.
 */
static struct error *add_chunk(struct frame_reserve *reserve, size_t pages, struct balance *balance)
{
	CLEANUP(local_policy_end) UNUSED struct local_policy policy = local_policy_begin();
	AUTO_FREE uint32_t *colors = xcalloc(pages, sizeof(*colors));
	struct buffer chunk;
	size_t first = 0;

	TRY(buffer_init(&chunk, pages * page_bytes()));
	vec_append(&reserve->chunks, chunk);
	/* Even a chunk that is empty costs a page table. */
	reserve->held_pages++;
	buffer_touch(&chunk);
	TRY(signals_check());
	TRY(frame_reserve_find_colors(reserve, chunk.start, pages, colors));
	for (size_t i = 0; i <= pages; i++) {
		if (i < pages && balance && admit(balance, colors[i] != COLOR_UNKNOWN))
			continue;
		if (i > first)
			madvise(chunk.start + first * page_bytes(), (i - first) * page_bytes(),
				MADV_DONTNEED);
		if (i < pages)
			keep_page(reserve, chunk.start + i * page_bytes(), colors[i]);
		first = i + 1;
	}
	return NULL;
}

struct error *frame_reserve_init(struct frame_reserve *reserve, const struct colors *colors,
				 const struct color_search *timed)
{
	*reserve = (struct frame_reserve){
		*colors, timed, .pagemap = -1, .last_color = colors->total - 1,
		.queues = xcalloc(colors->total, sizeof(*reserve->queues))
	};
	if (timed)
		return pagemap_open(getpid(), &reserve->pagemap);
	capability_raise(CAP_SYS_ADMIN);
	TRY(pagemap_open(getpid(), &reserve->pagemap));

	uint64_t entry = 0;

	TRY(pagemap_read(reserve->pagemap, page_floor((uintptr_t)reserve), &entry, 1));
	if (entry & PAGEMAP_FRAME)
		return NULL;
	return error_new(STATUS_MACHINE,
			 "run bbprof as root; the pools timed:LIST/TOTAL, huge and node:N need no "
			 "privileges",
			 "a pool of colors needs frame numbers, which only CAP_SYS_ADMIN may read");
}

/* Returns how many pages may be allocated, leaving an eighth of all memory to the system. */
static uint64_t spare_pages(void)
{
	struct memory_amount memory = memory_amount(MEMORY_ALL_NODES);

	return (memory.available_bytes - MIN(memory.available_bytes, memory.total_bytes / 8)) /
	       page_bytes();
}

static void release_all(struct frame_reserve *reserve)
{
	vec_each(chunk, &reserve->chunks)
		buffer_deinit(chunk);
	vec_free(&reserve->chunks);
	for (uint32_t color = 0; color < reserve->colors.total; color++) {
		vec_free(&reserve->queues[color].pages);
		reserve->queues[color].taken = 0;
	}
	reserve->queued_pages = reserve->held_pages = 0;
}

/*
 * The @pages frames that were just freed lack the colors that went to the target, and would be the
 * next to be handed out. This takes twice as many and frees them, so that ordinary ones come first.
 */
static void mix_free_frames(uint64_t pages)
{
	CLEANUP(local_policy_end) UNUSED struct local_policy policy = local_policy_begin();
	CLEANUP(buffer_deinit) struct buffer buffer = { 0 };

	if (pages)
		error_free(
			buffer_init(&buffer, MIN(2 * MIN(pages, MAX_EXCESS_PAGES), spare_pages()) *
						     page_bytes()));
	buffer_touch(&buffer);
}

void frame_reserve_deinit(struct frame_reserve *reserve)
{
	if (!reserve->queues)
		return;

	uint64_t held_pages = reserve->held_pages;

	release_all(reserve);
	mix_free_frames(held_pages);
	cleanup_close(&reserve->pagemap);
	free(reserve->queues);
}

uint64_t frame_reserve_capacity(const struct frame_reserve *reserve)
{
	return spare_pages() * colors_count(&reserve->colors) / reserve->colors.total;
}

/* Returns whether the queues can supply @count frames, taking the colors in turn. */
static bool has_enough(const struct frame_reserve *reserve, size_t count)
{
	uint32_t colors = colors_count(&reserve->colors), color = reserve->last_color;

	for (uint32_t i = 0; i < MIN(colors, count); i++) {
		color = colors_next(&reserve->colors, color);

		const struct frame_queue *queue = &reserve->queues[color];

		if (queue->pages.count - queue->taken < howmany(count - i, colors))
			return false;
	}
	return true;
}

/* Returns how many arbitrary frames are expected to include @count of the reserve's colors. */
static uint64_t expected_frames(const struct frame_reserve *reserve, uint64_t count)
{
	return howmany(count, colors_count(&reserve->colors)) * reserve->colors.total;
}

struct error *frame_reserve_fill(struct frame_reserve *reserve, size_t count)
{
	uint64_t expected = expected_frames(reserve, count);
	uint64_t chunk = MIN(MAX(expected / 4, MIN_CHUNK_PAGES), MAX_CHUNK_PAGES);

	reserve->max_request = MAX(reserve->max_request, count);
	/* If one color is scarce, stop looking for it, and let the other colors stand in. */
	for (uint64_t added = 0; !has_enough(reserve, count); added += chunk) {
		TRY(signals_check());
		if (spare_pages() < chunk ||
		    (added > 4 * (expected + MAX_CHUNK_PAGES) && reserve->queued_pages >= count))
			break;
		TRY(add_chunk(reserve, chunk, NULL));
	}
	return NULL;
}

void frame_reserve_drain_pcp(struct frame_reserve *reserve, uint64_t pages)
{
	struct balance balance = { .share = (double)colors_count(&reserve->colors) /
					    reserve->colors.total };
	uint64_t wanted = MIN_DRAIN_PAGES + pages;
	struct error *error = NULL;

	if (reserve->held_pages >
	    2 * expected_frames(reserve, reserve->max_request) + MAX_EXCESS_PAGES)
		release_all(reserve);
	/* Freed frames are handed out again first, so only a larger chunk reaches new frames. */
	for (uint64_t chunk = wanted; !error && balance.pages < (double)wanted / 2 &&
				      chunk <= MIN(64 * wanted, spare_pages());
	     chunk *= 2) {
		balance.pages = balance.colored = 0;
		error = add_chunk(reserve, chunk, &balance);
	}
	error_free(error);
}

void frame_reserve_discard(struct frame_reserve *reserve)
{
	for (uint32_t color = 0; color < reserve->colors.total; color++)
		reserve->queues[color].taken = reserve->queues[color].pages.count;
	reserve->queued_pages = 0;
}

bool frame_reserve_free_one(struct frame_reserve *reserve)
{
	while (reserve->queued_pages) {
		reserve->last_color = colors_next(&reserve->colors, reserve->last_color);

		struct frame_queue *queue = &reserve->queues[reserve->last_color];

		if (queue->taken == queue->pages.count)
			continue;
		reserve->queued_pages--;
		madvise(queue->pages.at[queue->taken++], page_bytes(), MADV_DONTNEED);
		return true;
	}
	return false;
}
