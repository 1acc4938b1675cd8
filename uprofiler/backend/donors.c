#include "backend/donors.h"

#include <sys/mman.h>
#include <sys/param.h>

#include "tracee/pagemap.h"
#include "util/capability.h"
#include "util/signals.h"

#define LEAST_CHUNK_PAGES 256U
#define MOST_CHUNK_PAGES 8192U
/*
 * The stock is twice what is needed, and gifts come from its start. Its end, which is freed last
 * and so reused first, then lacks no color: a process that is left alone gets ordinary frames.
 */
#define SURPLUS 2

static struct error *add_chunk(struct donors *donors, size_t pages)
{
	AUTO_FREE uint64_t *entries = xcalloc(pages, sizeof(*entries));
	struct buffer chunk;

	TRY(buffer_init(&chunk, pages * page_bytes()));
	vec_append(&donors->stock, chunk);
	buffer_touch(&chunk);
	TRY(pagemap_read(donors->pagemap, (uintptr_t)chunk.start, entries, pages));
	for (size_t i = 0; i < pages; i++) {
		uint64_t frame = entries[i] & PAGEMAP_FRAME;

		if (!pagemap_is_private(entries[i]))
			continue;
		if (!frame)
			return error_new(STATUS_MACHINE,
					 "run bbprof as root; a node:N pool needs no privileges",
					 "a pool of colors needs frame numbers, which only "
					 "CAP_SYS_ADMIN may read");
		if (!colors_have(&donors->colors, frame))
			continue;
		vec_push(&donors->queues[frame % donors->colors.total].pages,
			 chunk.start + i * page_bytes());
		donors->left++;
	}
	return NULL;
}

struct error *donors_init(struct donors *donors, const struct colors *colors)
{
	*donors = (struct donors){ *colors, .pagemap = -1, .color = colors->total - 1,
				   .queues = xcalloc(colors->total, sizeof(*donors->queues)) };
	capability_raise(CAP_SYS_ADMIN);
	TRY(pagemap_open(getpid(), &donors->pagemap));
	return add_chunk(donors, 1);
}

void donors_dismiss(struct donors *donors)
{
	vec_each(chunk, &donors->stock)
		buffer_deinit(chunk);
	vec_free(&donors->stock);
	for (uint32_t color = 0; color < donors->colors.total; color++) {
		vec_free(&donors->queues[color].pages);
		donors->queues[color].taken = 0;
	}
	donors->left = 0;
}

void donors_deinit(struct donors *donors)
{
	donors_dismiss(donors);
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

struct error *donors_gather(struct donors *donors, size_t count)
{
	uint64_t usual =
		howmany(SURPLUS * count, colors_count(&donors->colors)) * donors->colors.total;
	uint64_t chunk = MIN(MAX(usual / 4, LEAST_CHUNK_PAGES), MOST_CHUNK_PAGES);

	/* Where one color is scarce, the others stand in for it. */
	for (uint64_t added = 0; !is_stocked(donors, SURPLUS * count); added += chunk) {
		TRY(signals_check());
		if (spare_pages() < chunk ||
		    (added > 4 * (usual + MOST_CHUNK_PAGES) && donors->left >= count))
			break;
		TRY(add_chunk(donors, chunk));
	}
	return NULL;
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
