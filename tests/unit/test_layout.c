#include <sys/mman.h>
#include <sys/syscall.h>

#include "memmap/footprint.h"
#include "stats/random.h"
#include "support.h"

#define PAGES 48
#define BASE 0x10000000

/* What one page should be, worked out the slow way. */
struct model {
	mapping_id mapping; /* 0 if it is not mapped */
	int prot;
	int64_t offset;
};

static remote_addr address_of(size_t page)
{
	return BASE + page * page_bytes();
}

static void assert_agree(const struct layout *layout, const struct model *model)
{
	for (size_t page = 0; page < PAGES; page++) {
		remote_addr address = address_of(page);
		const struct area *area = layout_first(layout, address);
		bool mapped = layout_within(layout, area, (struct range){ address, address + 1 });

		assert_int_equal(mapped ? area->mapping : 0, model[page].mapping);
		if (mapped) {
			assert_int_equal(area_offset(area, address), model[page].offset);
			assert_int_equal(area->prot, model[page].prot);
		}
	}
}

TEST(follows_any_series_of_mapping_calls)
{
	CLEANUP(layout_deinit) struct layout layout = { 0 };
	struct model model[PAGES] = { 0 };
	struct random random = { 1 };
	mapping_id next = MAPPING_FIRST_ANON;

	for (int round = 0; round < 5000; round++) {
		static const long numbers[] = { SYS_mmap, SYS_munmap, SYS_mprotect };
		size_t first = random_below(&random, PAGES);
		size_t count = 1 + random_below(&random, PAGES - first) / 3;
		int prot = (int)random_below(&random, 4);
		struct syscall call = { numbers[random_below(&random, 3)],
					.args = { address_of(first), count * page_bytes() - 1, prot,
						  MAP_FIXED | MAP_ANONYMOUS } };

		call.result = round % 7 == 0	      ? -1 :
			      call.number == SYS_mmap ? (int64_t)call.args[0] :
							0;
		layout_follow(&layout, 0, &call);
		for (size_t i = 0; call.result >= 0 && i < count; i++) {
			if (call.number == SYS_mmap)
				model[first + i] = (struct model){ next, prot, (int64_t)i };
			else if (call.number == SYS_munmap)
				model[first + i].mapping = 0;
			else
				model[first + i].prot = prot;
		}
		next += call.result > 0;
		assert_agree(&layout, model);
	}
}

TEST(the_heap_grows_and_shrinks)
{
	CLEANUP(layout_deinit) struct layout layout = { 0 };
	struct syscall shrink = { SYS_brk, { address_of(2) }, (int64_t)address_of(2) };

	layout_follow(&layout, 0, &(struct syscall){ SYS_brk, .result = BASE });
	layout_follow(&layout, 0, &(struct syscall){ SYS_brk, .result = (int64_t)address_of(3) });
	layout_follow(&layout, 0,
		      &(struct syscall){ SYS_brk, .result = (int64_t)address_of(4) + 1 });
	assert_int_equal(layout.areas.count, 1);
	assert_int_equal(layout_at_risk(&layout, &shrink).ranges[0].start, address_of(2));
	assert_int_equal(layout_at_risk(&layout, &shrink).ranges[0].end, address_of(5));
	layout_follow(&layout, 0, &shrink);
	assert_int_equal(layout.areas.at[0].range.end, address_of(2));
}

TEST(a_cursor_visits_the_footprint_pages_that_are_readable)
{
	CLEANUP(layout_deinit) struct layout layout = { 0 };
	struct footprint footprint = { 0 };
	const int offsets[] = { 9, 0, 5, 3, 0, -1, 40 }, expected[] = { 0, 3, 9 };
	struct area area = { { BASE, address_of(10) }, BASE, .prot = PROT_READ };
	size_t seen = 0;

	layout_set_area(&layout, area);
	layout_set_area(&layout, (struct area){ { address_of(4), address_of(6) }, .origin = BASE });
	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++)
		vec_push(&footprint.pages, .offset = offsets[i]);
	footprint_sort(&footprint);
	assert_int_equal(footprint.pages.count, 6);

	for (struct page_cursor page = footprint_cursor(&footprint, &layout, EVERYWHERE);
	     page_cursor_next(&page); seen++)
		assert_int_equal(page.address, address_of(expected[seen % 3]));
	assert_int_equal(seen, 3);
	vec_free(&footprint.pages);
}

TEST(newer_flags_are_parsed_and_a_shadow_stack_is_not_measured)
{
	CLEANUP(layout_deinit) struct layout layout = { 0 };
	CLEANUP(maps_deinit) struct maps maps;

	maps_parse(&maps,
		   xstrdup("10000-20000 rw-p 00000000 00:00 0 \nVmFlags: rd wr mr mw me ac ss\n"
			   "20000-30000 rw-p 00000000 00:00 0 \nVmFlags: rd wr mt sl\n"));

	const struct vma *stack = maps_find(&maps, 0x10000), *data = maps_find(&maps, 0x20000);

	assert_true(stack->is_shadow_stack && !stack->has_tags && !stack->sealed);
	assert_true(!data->is_shadow_stack && data->has_tags && data->sealed);
	layout_rebuild(&layout, &maps, 0, 0);
	assert_false(area_is_measurable(layout_first(&layout, stack->range.start)));
	assert_true(area_is_measurable(layout_first(&layout, data->range.start)));
}

TEST(a_fork_may_wipe_the_state_of_getrandom)
{
	CLEANUP(maps_deinit) struct maps maps;

	maps_parse(&maps, xstrdup("10000-20000 rw-p 00000000 00:00 0 \nVmFlags: rd wr wf dd dp\n"
				  "20000-30000 rw-p 00000000 00:00 0 \nVmFlags: rd wr wf\n"));
	assert_false(maps_find(&maps, 0x10000)->lost_in_fork);
	assert_true(maps_find(&maps, 0x20000)->lost_in_fork);
}

TEST(smaps_is_parsed)
{
	CLEANUP(maps_deinit) struct maps maps;

	maps_parse(&maps, xstrdup("1000-3000 r-xp 0000a000 fe:00 12    /a b\\012c (deleted)\n"
				  "Rss:      8 kB\nReferenced:   0 kB\nVmFlags: rd ex dc\n"
				  "nonsense\n"
				  "a000-b000 rw-s 00000000 00:00 0 \nVmFlags: rd io\n"));
	assert_int_equal(maps.vmas.count, 2);

	const struct vma *code = maps_find(&maps, 0x2fff), *device = maps_find(&maps, 0xa000);

	assert_string_equal(code->path, "/a b\nc (deleted)");
	assert_int_equal(code->prot, PROT_READ | PROT_EXEC);
	assert_int_equal(code->file_offset, 0xa000);
	assert_true(code->resident && !code->referenced && code->lost_in_fork && !code->special);
	assert_true(device->shared && device->special && !*device->path);
	assert_null(maps_find(&maps, 0x3000));
}
