#include "pool/frame_reserve.h"

#include <math.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "memmap/pagemap.h"
#include "platform/capability.h"
#include "util/signals.h"

#define MIN_CHUNK_PAGES 256U
#define MAX_CHUNK_PAGES 8192U
#define RINSE_PAGES 512U
/* Kept beyond what the gifts need, before the stock is started anew. */
#define MAX_SPARE_PAGES 16384U

/* The frames that a rinse has given back so far. */
struct balance {
	double share; /* that the colors have of all frames */
	double pages, colored;
};

/* Whether one more frame leaves the colors as common as chance would make them. */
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

static void keep(struct frame_reserve *reserve, char *page, uint64_t frame)
{
	reserve->held++;
	if (!colors_have(&reserve->colors, frame))
		return;
	vec_push(&reserve->queues[frame % reserve->colors.total].pages, page);
	reserve->left++;
}

/* Keeps the next frames that this core hands out, except those that @balance, if any, admits. */
static struct error *add_chunk(struct frame_reserve *reserve, size_t pages, struct balance *balance)
{
	AUTO_FREE uint64_t *entries = xcalloc(pages, sizeof(*entries));
	struct buffer chunk;
	size_t first = 0;

	TRY(buffer_init(&chunk, pages * page_bytes()));
	vec_append(&reserve->stock, chunk);
	/* Even a chunk that is empty costs a page table. */
	reserve->held++;
	buffer_touch(&chunk);
	TRY(pagemap_read(reserve->pagemap, (uintptr_t)chunk.start, entries, pages));
	for (size_t i = 0; i <= pages; i++) {
		uint64_t frame = i < pages ? entries[i] & PAGEMAP_FRAME : 0;

		if (i < pages &&
		    (!frame || !pagemap_is_private(entries[i]) ||
		     (balance && admit(balance, colors_have(&reserve->colors, frame)))))
			continue;
		if (i > first)
			madvise(chunk.start + first * page_bytes(), (i - first) * page_bytes(),
				MADV_DONTNEED);
		if (i < pages)
			keep(reserve, chunk.start + i * page_bytes(), frame);
		first = i + 1;
	}
	return NULL;
}

struct error *frame_reserve_init(struct frame_reserve *reserve, const struct colors *colors)
{
	*reserve = (struct frame_reserve){ *colors, .pagemap = -1, .color = colors->total - 1,
					   .queues = xcalloc(colors->total,
							     sizeof(*reserve->queues)) };
	capability_raise(CAP_SYS_ADMIN);
	TRY(pagemap_open(getpid(), &reserve->pagemap));

	uint64_t entry = 0;

	TRY(pagemap_read(reserve->pagemap, page_floor((uintptr_t)reserve), &entry, 1));
	if (entry & PAGEMAP_FRAME)
		return NULL;
	return error_new(STATUS_MACHINE, "run bbprof as root; a node:N pool needs no privileges",
			 "a pool of colors needs frame numbers, which only CAP_SYS_ADMIN may read");
}

static void dismiss(struct frame_reserve *reserve)
{
	vec_each(chunk, &reserve->stock)
		buffer_deinit(chunk);
	vec_free(&reserve->stock);
	for (uint32_t color = 0; color < reserve->colors.total; color++) {
		vec_free(&reserve->queues[color].pages);
		reserve->queues[color].taken = 0;
	}
	reserve->left = reserve->held = 0;
}

void frame_reserve_deinit(struct frame_reserve *reserve)
{
	if (!reserve->queues)
		return;
	dismiss(reserve);
	cleanup_close(&reserve->pagemap);
	free(reserve->queues);
}

static uint64_t spare_pages(void)
{
	struct memory_amount memory = memory_amount(MEMORY_ALL_NODES);

	return (memory.available_bytes - MIN(memory.available_bytes, memory.total_bytes / 8)) /
	       page_bytes();
}

uint64_t frame_reserve_capacity(const struct frame_reserve *reserve)
{
	return spare_pages() * colors_count(&reserve->colors) / reserve->colors.total;
}

/* Whether each of the colors that come next has its share of @count. */
static bool is_stocked(const struct frame_reserve *reserve, size_t count)
{
	uint32_t colors = colors_count(&reserve->colors), color = reserve->color;

	for (uint32_t i = 0; i < MIN(colors, count); i++) {
		color = colors_next(&reserve->colors, color);

		const struct frame_queue *queue = &reserve->queues[color];

		if (queue->pages.count - queue->taken < howmany(count - i, colors))
			return false;
	}
	return true;
}

/* How many frames hold @count of the colors. */
static uint64_t default_pages(const struct frame_reserve *reserve, uint64_t count)
{
	return howmany(count, colors_count(&reserve->colors)) * reserve->colors.total;
}

struct error *frame_reserve_fill(struct frame_reserve *reserve, size_t count)
{
	uint64_t usual = default_pages(reserve, count);
	uint64_t chunk = MIN(MAX(usual / 4, MIN_CHUNK_PAGES), MAX_CHUNK_PAGES);

	reserve->max_gifts = MAX(reserve->max_gifts, count);
	/* Where one color is scarce, the others stand in for it. */
	for (uint64_t added = 0; !is_stocked(reserve, count); added += chunk) {
		TRY(signals_check());
		if (spare_pages() < chunk ||
		    (added > 4 * (usual + MAX_CHUNK_PAGES) && reserve->left >= count))
			break;
		TRY(add_chunk(reserve, chunk, NULL));
	}
	return NULL;
}

void frame_reserve_drain_pcp(struct frame_reserve *reserve, uint64_t pages)
{
	struct balance balance = { .share = (double)colors_count(&reserve->colors) /
					    reserve->colors.total };
	uint64_t wanted = RINSE_PAGES + pages;
	struct error *error = NULL;

	if (reserve->held > 2 * default_pages(reserve, reserve->max_gifts) + MAX_SPARE_PAGES)
		dismiss(reserve);
	/* Frames that are given back come again first, so only a larger chunk reaches new ones. */
	for (uint64_t chunk = wanted; !error && balance.pages < (double)wanted / 2 &&
				      chunk <= MIN(64 * wanted, spare_pages());
	     chunk *= 2) {
		balance.pages = balance.colored = 0;
		error = add_chunk(reserve, chunk, &balance);
	}
	error_free(error);
}

bool frame_reserve_free_one(struct frame_reserve *reserve)
{
	while (reserve->left) {
		reserve->color = colors_next(&reserve->colors, reserve->color);

		struct frame_queue *queue = &reserve->queues[reserve->color];

		if (queue->taken == queue->pages.count)
			continue;
		reserve->left--;
		madvise(queue->pages.at[queue->taken++], page_bytes(), MADV_DONTNEED);
		return true;
	}
	return false;
}
