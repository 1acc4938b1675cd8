#include "trial/discover.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "memmap/pagemap.h"
#include "trial/prefault.h"
#include "util/file.h"

/* Bounds the text of smaps, at about a kilobyte a mapping. */
#define MAX_PAGES_PER_CALL 30000L

struct discovery_state {
	struct trial *trial;
	struct discovery *discovery;
	int pagemap;
};

struct area_scan {
	const struct discovery_state *state;
	const struct area *area;
	bool last_chance;
};

static void note_page(void *context, remote_addr address, uint64_t entry)
{
	const struct area_scan *pages = context;
	const struct discovery_state *state = pages->state;
	const struct area *area = pages->area;
	bool last_chance = pages->last_chance;
	bool anonymous = !(entry & PAGEMAP_FILE_OR_SHARED);
	/* In a copy, only a page that was written is no longer shared with the snapshot. */
	bool written = anonymous && (entry & PAGEMAP_EXCLUSIVE) && (area->prot & PROT_WRITE);

	vec_push(&state->discovery->footprint->pages, area_offset(area, address), area->mapping,
		 area->region, .written = written || (anonymous && last_chance),
		 .anonymous = anonymous, .shared = area->shared,
		 .certain = last_chance || (written && state->trial->snapshot));
}

/* With @last_chance the pages are about to go, so they count as touched unasked. */
static struct error *scan(const struct discovery_state *state, struct range range, bool last_chance)
{
	const struct layout *layout = &state->trial->run.layout;

	for (const struct area *area = layout_first(layout, range.start);
	     layout_within(layout, area, range); area++) {
		struct range part = { MAX(area->range.start, range.start),
				      MIN(area->range.end, range.end) };

		state->discovery->has_special_memory |= area->special;
		if (area_is_measurable(area))
			TRY(pagemap_for_each_present(
				state->pagemap, part, note_page,
				&(struct area_scan){ state, area, last_chance }));
	}
	return NULL;
}

static struct error *state_notice(void *context, const struct event *event,
				  const struct syscall_ranges *reach)
{
	const struct discovery_state *state = context;

	if (event->kind == EVENT_SYSCALL_ENTRY)
		syscall_set_add(&state->discovery->default_calls, event->syscall.number);
	state->discovery->syscalls += event->kind == EVENT_SYSCALL_ENTRY;
	for (size_t i = 0; i < ARRAY_SIZE(reach->ranges); i++) {
		state->discovery->changes_layout |= reach->ranges[i].start < reach->ranges[i].end;
		if (event->kind == EVENT_SYSCALL_ENTRY)
			TRY(scan(state, reach->ranges[i], true));
	}
	return NULL;
}

struct error *discover_present(struct trial *trial, struct discovery *discovery)
{
	AUTO_CLOSE int pagemap = -1;

	TRY(pagemap_open(trial->run.tid, &pagemap));

	struct discovery_state state = { trial, discovery, pagemap };

	*discovery = (struct discovery){ .footprint = discovery->footprint };
	discovery->footprint->pages.count = 0;
	trial->run.tracee.watch_syscalls = true;
	TRY(trial_call(trial, &(struct run_observer){ state_notice, &state }));
	discovery->call_ns = target_elapsed_ns(trial->run.target, &trial->run.tracee.stopwatch);
	TRY(scan(&state, EVERYWHERE, false));
	footprint_sort(discovery->footprint);
	return NULL;
}

static struct error *clear_references(pid_t tid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/clear_refs", tid);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);

	/* "1" clears the bits. Only "4" flushes the TLB, whose entries would hide new accesses. */
	if (fd < 0 || !file_write_all(fd, "1", 1) || !file_write_all(fd, "4", 1))
		return error_errno(STATUS_MACHINE, PAGEMAP_HINT,
				   "cannot clear the target's reference bits");
	return NULL;
}

/* The end of the pages to settle in this call. Splitting one off can add two mappings. */
static size_t window_end(const struct trial *trial, const struct discovery *discovery)
{
	long capacity = file_read_number(65530, "/proc/sys/vm/max_map_count") -
			(long)trial->run.layout.areas.count - 1000;
	size_t end = discovery->next;

	capacity = MAX(1, MIN(capacity / 2, MAX_PAGES_PER_CALL));
	for (; capacity && end < discovery->footprint->pages.count; end++)
		capacity -= !discovery->footprint->pages.at[end].certain;
	return end;
}

static void settle_page(struct page *page, remote_addr address, const struct maps *maps)
{
	const struct vma *vma = address ? maps_find(maps, address) : NULL;

	/*
	 * What did not exist at the entry was made present by the call. So was anonymous memory
	 * that has no frame: it reads as the zero page, whose use the kernel does not record.
	 */
	if (!vma || (page->anonymous && !vma->resident))
		page->written = page->anonymous;
	else if (!vma->referenced)
		return;
	page->certain = true;
}

struct error *discover_referenced(struct trial *trial, struct discovery *discovery)
{
	CLEANUP(prefault_deinit) struct prefault_list batch = { 0 };
	CLEANUP(maps_deinit) struct maps maps = { 0 };
	struct page *pages = discovery->footprint->pages.at;
	size_t first = discovery->next, end = window_end(trial, discovery);
	AUTO_FREE remote_addr *addresses = xcalloc(end - first, sizeof(*addresses));

	for (struct page_cursor page =
		     footprint_cursor(discovery->footprint, &trial->run.layout, EVERYWHERE);
	     page_cursor_next(&page);) {
		if (page.index < first || page.index >= end || pages[page.index].certain)
			continue;
		addresses[page.index - first] = page.address;
		prefault_add(&batch, page.address, PREPARE_SPLIT);
	}
	TRY(prefault_run(&batch, &trial->run));
	TRY(clear_references(trial->run.tid));
	TRY(trial_call(trial, NULL));
	TRY(maps_read(&maps, trial->run.tid, MAPS_DETAILS));

	for (size_t i = first; i < end; i++) {
		if (!pages[i].certain)
			settle_page(&pages[i], addresses[i - first], &maps);
	}
	discovery->next = end;
	return NULL;
}

bool discover_is_done(struct discovery *discovery)
{
	struct footprint *footprint = discovery->footprint;
	size_t kept = 0;

	while (discovery->next < footprint->pages.count &&
	       footprint->pages.at[discovery->next].certain)
		discovery->next++;
	if (discovery->next < footprint->pages.count)
		return false;
	vec_each(page, &footprint->pages) {
		if (page->certain)
			footprint->pages.at[kept++] = *page;
	}
	footprint->pages.count = kept;
	return true;
}
