#include "trial/footprint_discovery.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "memmap/pagemap.h"
#include "ptrace/breakpoint.h"
#include "trial/prefault.h"
#include "util/file.h"

/* Limits the pages tested in one call, and so the size of smaps, at about a kilobyte a mapping. */
#define MAX_PAGES_PER_CALL 30000L

struct discovery_state {
	struct trial *trial;
	struct discovery *discovery;
	int pagemap;
	bool at_entry;
	uint64_t syscall_entry_ticks; /* the stopwatch when the current system call began */
};

struct area_scan {
	const struct discovery_state *state;
	const struct area *area;
	bool at_risk;
};

static void note_page(void *context, remote_addr address, uint64_t entry)
{
	const struct area_scan *scan = context;
	const struct discovery_state *state = scan->state;
	const struct area *area = scan->area;
	bool at_risk = scan->at_risk;
	bool anonymous = !(entry & PAGEMAP_FILE_OR_SHARED);
	/* In a fork of a snapshot, a page is exclusive only if it has been written. */
	bool written = anonymous && (entry & PAGEMAP_EXCLUSIVE) && (area->prot & PROT_WRITE);

	vec_push(&state->discovery->footprint->pages, area_offset(area, address), area->mapping,
		 area->region, .written = written || (anonymous && at_risk), .anonymous = anonymous,
		 .shared = area->shared, .executable = area->prot & PROT_EXEC,
		 .present_at_entry = state->at_entry,
		 .certain = at_risk || (written && state->trial->snapshot));
}

/*
 * Adds the present pages in @range to the footprint. With @at_risk a system call may be about to
 * unmap them, so they cannot be tested later, and count as touched.
 */
static struct error *scan_range(const struct discovery_state *state, struct range range,
				bool at_risk)
{
	const struct layout *layout = &state->trial->run.layout;

	for (const struct area *area = layout_first(layout, range.start);
	     layout_within(layout, area, range); area++) {
		struct range part = { MAX(area->range.start, range.start),
				      MIN(area->range.end, range.end) };

		state->discovery->has_special_memory |= area->special;
		if (area_is_measurable(area))
			TRY(pagemap_for_each_present(state->pagemap, part, note_page,
						     &(struct area_scan){ state, area, at_risk }));
	}
	return NULL;
}

static struct error *on_event(void *context, const struct event *event,
			      const struct syscall_ranges *affected)
{
	struct discovery_state *state = context;
	const struct run *run = &state->trial->run;

	if (event->kind == EVENT_SYSCALL_ENTRY) {
		syscall_set_add(&state->discovery->seen_syscalls, event->syscall.number);
		state->discovery->syscalls++;
	}
	if (run->in_call && event->tid == run->tid && event->kind == EVENT_SYSCALL_ENTRY)
		state->syscall_entry_ticks = run->tracee.stopwatch.ticks;
	if (run->in_call && event->tid == run->tid && event->kind == EVENT_SYSCALL_EXIT)
		state->discovery->syscall_ticks +=
			(double)(run->tracee.stopwatch.ticks - state->syscall_entry_ticks);
	for (size_t i = 0; i < ARRAY_SIZE(affected->ranges); i++) {
		state->discovery->changes_layout |=
			affected->ranges[i].start < affected->ranges[i].end;
		if (event->kind == EVENT_SYSCALL_ENTRY)
			TRY(scan_range(state, affected->ranges[i], true));
	}
	return NULL;
}

struct error *discover_present(struct trial *trial, struct discovery *discovery)
{
	AUTO_CLOSE int pagemap = -1;

	TRY(pagemap_open(trial->run.tid, &pagemap));

	struct discovery_state state = { trial, discovery, pagemap, .at_entry = true };

	*discovery = (struct discovery){ .footprint = discovery->footprint };
	discovery->footprint->pages.count = 0;
	TRY(scan_range(&state, EVERYWHERE, false));
	state.at_entry = false;
	trial->run.tracee.watch_syscalls = true;
	TRY(trial_call(trial, &(struct run_observer){ on_event, &state }));
	discovery->call_ns = target_elapsed_ns(trial->run.target, &trial->run.tracee.stopwatch);
	TRY(scan_range(&state, EVERYWHERE, false));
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

/*
 * Returns the index after the last page to test in this call. Splitting off a page can add two
 * mappings, and the total must stay below vm.max_map_count.
 */
static size_t window_end(const struct trial *trial, const struct discovery *discovery)
{
	long budget = file_read_number(65530, "/proc/sys/vm/max_map_count") -
		      (long)trial->run.layout.areas.count - 1000;
	size_t end = discovery->next;

	budget = MAX(1, MIN(budget / 2, MAX_PAGES_PER_CALL));
	for (; budget && end < discovery->footprint->pages.count; end++)
		budget -= !discovery->footprint->pages.at[end].certain;
	return end;
}

static void classify_page(struct page *page, remote_addr address, const struct maps *maps)
{
	const struct vma *vma = address ? maps_find(maps, address) : NULL;

	/*
	 * A page that did not exist at the entry was made present by the call. So was anonymous
	 * memory that has no frame: it reads as the zero page, whose use the kernel does not
	 * record.
	 */
	if (!vma || (page->anonymous && !vma->resident))
		page->written = page->anonymous;
	else if (!vma->referenced)
		return;
	page->certain = true;
}

struct error *discover_referenced(struct trial *trial, struct discovery *discovery)
{
	CLEANUP(prefault_deinit) struct prefault_list prefault = { 0 };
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
		prefault_add(&prefault, page.address, PREFAULT_SPLIT);
	}
	/* Reading the breakpoint's page later would mark its whole folio as referenced. */
	if (trial->run.site.pc)
		TRY(breakpoint_arm(&trial->run.tracee, trial->run.site.pc));
	TRY(prefault_run(&prefault, &trial->run));
	TRY(clear_references(trial->run.tid));
	TRY(trial_call(trial, NULL));
	TRY(maps_read(&maps, trial->run.tid, MAPS_DETAILS));

	for (size_t i = first; i < end; i++) {
		if (!pages[i].certain)
			classify_page(&pages[i], addresses[i - first], &maps);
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
