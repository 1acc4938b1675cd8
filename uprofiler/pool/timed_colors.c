#include "pool/timed_colors.h"

#include <sys/param.h>

#include "arch/flush_check.h"
#include "insn.h"
#include "platform/memory.h"
#include "platform/topology.h"
#include "util/clock.h"
#include "util/page.h"
#include "util/signals.h"

#define LINE_BYTES 64
/* A probe times this many lines of a page. With more, prefetchers fetch the rest ahead of it. */
#define PROBED_LINES 16
/* Reading a set this often evicts a page under replacement policies that are not quite LRU. */
#define PASSES 2
#define SEARCH_NS (8 * NS_PER_S)
#define MAX_SPREAD 4U
/* The sizes to assume if the kernel lists no caches. */
#define DEFAULT_L1_BYTES (64U << 10)
#define DEFAULT_L2_BYTES (1U << 20)

static struct {
	struct color_search search;
	struct buffer buffer;
	unsigned int users;
} shared;

/*
 * Reads PROBED_LINES lines of @page, each after the last has arrived, in an order that depends on
 * @seed. The order is that of a linear congruential generator, which repeats no line.
 */
static void chase(const char *page, uint64_t lines, uint64_t seed)
{
	uint64_t line = seed >> 32, multiplier = (seed >> 16) * 8 + 5, increment = seed | 1;

	for (int i = 0; i < PROBED_LINES; i++) {
		/* The last byte of each line is 0, but the processor has to wait to know that. */
		line += *(const volatile unsigned char *)(page + (line & (lines - 1)) * LINE_BYTES +
							  LINE_BYTES - 1);
		line = line * multiplier + increment;
	}
}

static void probe(void *random, const page_list *set, char *const *pages, size_t count,
		  double *ticks)
{
	uint64_t bytes = page_bytes(), seed = random_next(random);

	for (size_t i = 0; i < count; i++)
		chase(pages[i], bytes / LINE_BYTES, random_next(&(struct random){ seed + i }));
	for (int pass = 0; pass < PASSES; pass++) {
		vec_each(page, set) {
			for (uint64_t at = 0; at < bytes; at += LINE_BYTES)
				(void)*(volatile char *)(*page + at);
		}
	}
	for (size_t i = 0; i < count; i++) {
		uint64_t order = random_next(&(struct random){ seed + i });

		insn_fence();

		uint64_t start = insn_counter();

		chase(pages[i], bytes / LINE_BYTES, order);
		insn_fence();
		ticks[i] = (double)(insn_counter() - start);
	}
}

uint64_t timed_colors_cache_bytes(void)
{
	return core_read(CORES_DEVICES, sched_getcpu()).cache_bytes[1] ?: DEFAULT_L2_BYTES;
}

/*
 * Maps the pages to search among. Free frames may lack some colors, as after a colored program has
 * ended. So this asks for huge pages, which have all colors, and uses one page in @spread.
 */
static struct error *take_sample(uint64_t spread)
{
	struct color_search *search = &shared.search;
	uint64_t pages = COLOR_SEARCH_CACHES * search->cache_pages;

	buffer_deinit(&shared.buffer);
	TRY(memory_check_available(pages * spread * page_bytes(), "the search for colors"));
	TRY(buffer_init_huge(&shared.buffer, pages * spread * page_bytes()));
	buffer_touch(&shared.buffer);
	search->pages.count = 0;
	for (uint64_t i = 0; i < pages; i++)
		vec_push(&search->pages,
			 shared.buffer.start +
				 (i * spread + random_below(&search->random, spread)) *
					 page_bytes());
	return NULL;
}

static struct error *find_colors(void)
{
	struct color_search *search = &shared.search;
	uint64_t inner_bytes =
		core_read(CORES_DEVICES, sched_getcpu()).cache_bytes[0] ?: DEFAULT_L1_BYTES;

	if (cache_is_emulated())
		return error_new(
			STATUS_MACHINE, "use a pool of colors:LIST/TOTAL",
			"this machine is emulated, so it has no cache whose colors could be timed");
	*search = (struct color_search){
		probe, &search->random,
		.cache_pages = MAX(timed_colors_cache_bytes() / page_bytes(), 32U),
		.random = { clock_now_ns() }, .deadline_ns = clock_now_ns() + SEARCH_NS
	};
	search->inner_pages = MIN(2 * inner_bytes / page_bytes(), search->cache_pages / 2);
	for (uint64_t spread = 1;; spread = MIN(2 * spread, MAX_SPREAD)) {
		TRY(take_sample(spread));

		struct error *error = color_search_run(search);

		if (!error || clock_now_ns() >= search->deadline_ns)
			return error;
		error_free(error);
		TRY(signals_check());
	}
}

struct error *timed_colors_get(const struct color_search **search)
{
	struct error *error = shared.users++ ? NULL : find_colors();

	if (error)
		timed_colors_put();
	*search = error ? NULL : &shared.search;
	return error;
}

void timed_colors_put(void)
{
	if (--shared.users)
		return;
	color_search_deinit(&shared.search);
	buffer_deinit(&shared.buffer);
}
