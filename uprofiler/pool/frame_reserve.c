#include "pool/frame_reserve.h"

#include <math.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "memmap/pagemap.h"
#include "platform/capability.h"
#include "util/signals.h"

#define LEAST_CHUNK_PAGES 256U
#define MOST_CHUNK_PAGES 8192U
#define RINSE_PAGES 512U
/* Kept beyond what the gifts need, before the stock is started anew. */
#define MOST_SPARE_PAGES 16384U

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

static void keep(struct donors *donors, char *page, uint64_t frame)
{
	donors->held++;
	if (!colors_have(&donors->colors, frame))
		return;
	vec_push(&donors->queues[frame % donors->colors.total].pages, page);
	donors->left++;
}

/* Keeps the next frames that this core hands out, except those that @balance, if any, admits. */
static struct error *add_chunk(struct donors *donors, size_t pages, struct balance *balance)
{
	AUTO_FREE uint64_t *entries = xcalloc(pages, sizeof(*entries));
	struct buffer chunk;
	size_t first = 0;

	TRY(buffer_init(&chunk, pages * page_bytes()));
	vec_append(&donors->stock, chunk);
	/* Even a chunk that is empty costs a page table. */
	donors->held++;
	buffer_touch(&chunk);
	TRY(pagemap_read(donors->pagemap, (uintptr_t)chunk.start, entries, pages));
	for (size_t i = 0; i <= pages; i++) {
		uint64_t frame = i < pages ? entries[i] & PAGEMAP_FRAME : 0;

		if (i < pages && (!frame || !pagemap_is_private(entries[i]) ||
				  (balance && admit(balance, colors_have(&donors->colors, frame)))))
			continue;
		if (i > first)
			madvise(chunk.start + first * page_bytes(), (i - first) * page_bytes(),
				MADV_DONTNEED);
		if (i < pages)
			keep(donors, chunk.start + i * page_bytes(), frame);
		first = i + 1;
	}
	return NULL;
}

struct error *donors_init(struct donors *donors, const struct colors *colors)
{
	*donors = (struct donors){ *colors, .pagemap = -1, .color = colors->total - 1,
				   .queues = xcalloc(colors->total, sizeof(*donors->queues)) };
	capability_raise(CAP_SYS_ADMIN);
	TRY(pagemap_open(getpid(), &donors->pagemap));

	uint64_t entry = 0;

	TRY(pagemap_read(donors->pagemap, page_floor((uintptr_t)donors), &entry, 1));
	if (entry & PAGEMAP_FRAME)
		return NULL;
	return error_new(STATUS_MACHINE, "run bbprof as root; a node:N pool needs no privileges",
			 "a pool of colors needs frame numbers, which only CAP_SYS_ADMIN may read");
}

static void dismiss(struct donors *donors)
{
	vec_each(chunk, &donors->stock)
		buffer_deinit(chunk);
	vec_free(&donors->stock);
	for (uint32_t color = 0; color < donors->colors.total; color++) {
		vec_free(&donors->queues[color].pages);
		donors->queues[color].taken = 0;
	}
	donors->left = donors->held = 0;
}

void donors_deinit(struct donors *donors)
{
	if (!donors->queues)
		return;
	dismiss(donors);
	cleanup_close(&donors->pagemap);
	free(donors->queues);
}

static uint64_t spare_pages(void)
{
	struct memory_amount memory = memory_amount(MEMORY_ALL_NODES);

	return (memory.available_bytes - MIN(memory.available_bytes, memory.total_bytes / 8)) /
	       page_bytes();
}

uint64_t donors_room(const struct donors *donors)
{
	return spare_pages() * colors_count(&donors->colors) / donors->colors.total;
}

/* Whether each of the colors that come next has its share of @count. */
static bool is_stocked(const struct donors *donors, size_t count)
{
	uint32_t colors = colors_count(&donors->colors), color = donors->color;

	for (uint32_t i = 0; i < MIN(colors, count); i++) {
		color = colors_next(&donors->colors, color);

		const struct donor_queue *queue = &donors->queues[color];

		if (queue->pages.count - queue->taken < howmany(count - i, colors))
			return false;
	}
	return true;
}

/* How many frames hold @count of the colors. */
static uint64_t usual_pages(const struct donors *donors, uint64_t count)
{
	return howmany(count, colors_count(&donors->colors)) * donors->colors.total;
}

struct error *donors_gather(struct donors *donors, size_t count)
{
	uint64_t usual = usual_pages(donors, count);
	uint64_t chunk = MIN(MAX(usual / 4, LEAST_CHUNK_PAGES), MOST_CHUNK_PAGES);

	donors->most_gifts = MAX(donors->most_gifts, count);
	/* Where one color is scarce, the others stand in for it. */
	for (uint64_t added = 0; !is_stocked(donors, count); added += chunk) {
		TRY(signals_check());
		if (spare_pages() < chunk ||
		    (added > 4 * (usual + MOST_CHUNK_PAGES) && donors->left >= count))
			break;
		TRY(add_chunk(donors, chunk, NULL));
	}
	return NULL;
}

void donors_rinse(struct donors *donors, uint64_t pages)
{
	struct balance balance = { .share = (double)colors_count(&donors->colors) /
					    donors->colors.total };
	uint64_t wanted = RINSE_PAGES + pages;
	struct error *error = NULL;

	if (donors->held > 2 * usual_pages(donors, donors->most_gifts) + MOST_SPARE_PAGES)
		dismiss(donors);
	/* Frames that are given back come again first, so only a larger chunk reaches new ones. */
	for (uint64_t chunk = wanted; !error && balance.pages < (double)wanted / 2 &&
				      chunk <= MIN(64 * wanted, spare_pages());
	     chunk *= 2) {
		balance.pages = balance.colored = 0;
		error = add_chunk(donors, chunk, &balance);
	}
	error_free(error);
}

bool donors_give(struct donors *donors)
{
	while (donors->left) {
		donors->color = colors_next(&donors->colors, donors->color);

		struct donor_queue *queue = &donors->queues[donors->color];

		if (queue->taken == queue->pages.count)
			continue;
		donors->left--;
		madvise(queue->pages.at[queue->taken++], page_bytes(), MADV_DONTNEED);
		return true;
	}
	return false;
}
