#include "pool/frame_handover.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "memmap/pagemap.h"
#include "pool/local_policy.h"
#include "util/file.h"

/* Limits how many pages are saved, dropped and rewritten at a time. */
#define BATCH_PAGES 256U
/* Attempts per page. An interrupt can take the freed frame before the page fault does. */
#define TRIES 6
/* From this attempt on, the frames are collected anew, from the zone that is now in use. */
#define FIRST_FRESH_TRY 2
/* The size of the first struct rseq. */
#define RSEQ_V1_BYTES 32

/*
 * Returns whether the page with this pagemap @entry has one of the colors. Only bbprof's own pages
 * are ever timed, so in timed colors it counts if a frame @was_freed for it.
 */
static bool is_in_pool(const struct frame_reserve *reserve, uint64_t entry, bool was_freed)
{
	return pagemap_is_private(entry) &&
	       (reserve->timed ? was_freed : colors_have(&reserve->colors, entry & PAGEMAP_FRAME));
}

struct error *handover_reserve(struct pool *pool, uint64_t pages)
{
	uint64_t capacity = frame_reserve_capacity(reserve_of(pool));

	return pages > capacity ? pool_too_small(pool, capacity, pages) : NULL;
}

/* The state while the pages of one process are moved into the pool. */
struct transfer {
	struct pool *pool;
	struct run *run;
	int pagemap;
	bool may_drop; /* private pages may be dropped: at the entry, and if it is safe */
	bool is_unsafe; /* is_safe_to_drop() said no */
	struct spare_scratch spare;
	struct buffer contents; /* saved contents of the current batch */
};

static void transfer_deinit(struct transfer *transfer)
{
	cleanup_close(&transfer->pagemap);
	buffer_deinit(&transfer->contents);
}

static bool has_direct_file(pid_t tid)
{
	AUTO_FREE char *pattern = xasprintf("/proc/%d/fdinfo/*", tid);
	bool direct = false;
	glob_t paths;

	if (glob(pattern, 0, NULL, &paths))
		return false;
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		AUTO_FREE char *info = file_read("%s", paths.gl_pathv[i]);

		direct |= (strtol(file_field(info, "flags") ?: "", NULL, 8) & O_DIRECT) != 0;
	}
	globfree(&paths);
	return direct;
}

static bool has_tags(pid_t tid)
{
	CLEANUP(maps_deinit) struct maps maps = { 0 };
	bool found = false;

	if (arch_has_memory_tags())
		error_free(maps_read(&maps, tid, MAPS_DETAILS));
	vec_each(vma, &maps.vmas)
		found |= vma->has_tags;
	return found;
}

/*
 * Returns whether the process's pages can be dropped safely. A device that is about to write to a
 * page would go on using the old frame. VmPin counts long-term pins but not those of direct I/O,
 * and a request in an AIO or io_uring ring outlives the file that it was made on. A page
 * with MTE tags would lose them.
 */
static bool is_safe_to_drop(const struct tracee *tracee, pid_t tid)
{
	AUTO_FREE char *status = file_read("/proc/%d/status", tid);
	AUTO_FREE char *maps = file_read("/proc/%d/maps", tid);
	const char *pinned = file_field(status, "VmPin");
	struct error *error = remote_check_allowed(tracee, tid);
	bool safe = !error && pinned && !strtol(pinned, NULL, 10) && maps &&
		    !strstr(maps, "[aio]") && !strstr(maps, "[io_uring]") &&
		    !strstr(maps, "/dev/vfio") && !strstr(maps, "[vfio") && !has_direct_file(tid) &&
		    !has_tags(tid);

	error_free(error);
	return safe;
}

/*
 * Returns the pages of a struct rseq that the kernel validates. If a thread has registered a larger
 * one than the first, newer kernels kill it when they find other contents than they wrote last.
 */
static struct range validated_rseq_pages(pid_t tid)
{
	struct range area = tracee_rseq_area(tid);

	if (area.end - area.start <= RSEQ_V1_BYTES)
		return (struct range){ 0 };
	return (struct range){ page_floor(area.start), page_ceil(area.end) };
}

/*
 * Moves @count adjacent pages by writing their contents back to them. A write gives a shared or
 * absent page a new frame, and a private page is dropped first to the same end.
 */
static struct error *move_batch(struct transfer *transfer, struct move *moves, size_t count)
{
	struct range range = { moves->address, moves->address + count * page_bytes() };
	struct tracee *tracee = &transfer->run->tracee;
	uint64_t entries[BATCH_PAGES];
	bool any_private = false, dropped = false, freed[BATCH_PAGES] = { 0 };

	TRY(tracee_read(tracee, range.start, transfer->contents.start, range.end - range.start));
	TRY(pagemap_read(transfer->pagemap, range.start, entries, count));
	for (size_t i = 0; i < count; i++)
		any_private |= pagemap_is_private(entries[i]);
	if (any_private && transfer->may_drop) {
		TRY(remote_use_spare_scratch(tracee, transfer->run->tid, &transfer->spare));
		TRY(remote_drop_pages(tracee, transfer->run->tid, range, &dropped));
	}
	for (size_t i = 0; i < count; i++) {
		if (!dropped && pagemap_is_private(entries[i])) {
			moves[i].status = transfer->is_unsafe ? MOVE_UNSAFE : MOVE_FAILED;
			continue;
		}
		/* Before Linux 5.19, a write to an absent read-only page copies it twice. */
		if (dropped && !(moves[i].vma->prot & PROT_WRITE))
			error_free(tracee_read(tracee, moves[i].address, &(char){ 0 }, 1));
		freed[i] = frame_reserve_free_one(reserve_of(transfer->pool));
		moves[i].status = freed[i] ? MOVE_FAILED : MOVE_POOL_FULL;

		struct error *error =
			tracee_write(tracee, moves[i].address,
				     transfer->contents.start + i * page_bytes(), page_bytes());

		if (error && dropped)
			return error_because(CAUSE_DAMAGED, error);
		error_free(error);
	}
	TRY(pagemap_read(transfer->pagemap, range.start, entries, count));
	for (size_t i = 0; i < count; i++) {
		if (is_in_pool(reserve_of(transfer->pool), entries[i], freed[i]))
			moves[i].status = MOVE_PLACED;
	}
	return NULL;
}

static bool is_pending(const struct move *move)
{
	return move->status != MOVE_PLACED && move->status != MOVE_RSEQ;
}

/* Returns how many pages from @first on are still to be moved and adjacent in one mapping. */
static size_t batch_length(const move_list *moves, size_t first)
{
	const struct move *at = &moves->at[first];
	size_t count = 0;

	while (count < MIN(BATCH_PAGES, moves->count - first) && is_pending(&at[count]) &&
	       at[count].vma == at->vma && at[count].address == at->address + count * page_bytes())
		count++;
	return count;
}

static struct error *move_remaining(struct transfer *transfer, move_list *moves, bool fresh)
{
	size_t left = 0;

	vec_each(move, moves)
		left += is_pending(move);
	if (left && fresh)
		frame_reserve_discard(reserve_of(transfer->pool));
	TRY(frame_reserve_fill(reserve_of(transfer->pool), left));
	for (size_t first = 0, count; first < moves->count; first += count ?: 1) {
		count = batch_length(moves, first);
		if (count)
			TRY(move_batch(transfer, &moves->at[first], count));
	}
	return NULL;
}

struct error *handover_place(struct pool *pool, struct run *run, bool at_entry, move_list *moves)
{
	CLEANUP(local_policy_end) UNUSED struct local_policy policy = local_policy_begin();
	bool safe = at_entry && is_safe_to_drop(&run->tracee, run->tid);
	CLEANUP(transfer_deinit)
	struct transfer transfer = { pool, run, -1, safe, .is_unsafe = at_entry && !safe };
	struct range rseq = validated_rseq_pages(run->tid);
	struct error *error = NULL;

	vec_each(move, moves) {
		if (move->address >= rseq.start && move->address < rseq.end)
			move->status = MOVE_RSEQ;
	}
	/* A drain could free a frame between the freeing of ours and the write that takes it. */
	run->tracee.keeps_frames = false;
	TRY(pagemap_open(run->tid, &transfer.pagemap));
	TRY(buffer_init(&transfer.contents, MIN(moves->count, BATCH_PAGES) * page_bytes()));
	for (int tries = 0; !error && tries < (transfer.may_drop ? TRIES : 1); tries++)
		error = move_remaining(&transfer, moves, tries >= FIRST_FRESH_TRY);
	run->tracee.keeps_frames = true;

	struct error *restore_error =
		remote_restore_scratch(&run->tracee, run->tid, &transfer.spare);

	if (!error)
		return restore_error;
	error_free(restore_error);
	return error;
}

/* Faults in @page of bbprof itself, and sets *@colored if its frame has one of the colors. */
static struct error *color_own_page(struct pool *pool, char *page, bool *colored)
{
	struct frame_reserve *reserve = reserve_of(pool);
	uint32_t color = COLOR_UNKNOWN;

	for (int tries = 0; tries < TRIES && color == COLOR_UNKNOWN; tries++) {
		if (tries >= FIRST_FRESH_TRY)
			frame_reserve_discard(reserve);
		if (tries) {
			madvise(page, page_bytes(), MADV_DONTNEED);
			TRY(frame_reserve_fill(reserve, 1));
		}
		frame_reserve_free_one(reserve);
		*(volatile char *)page = 1;
		TRY(frame_reserve_find_colors(reserve, page, 1, &color));
	}
	*colored = color != COLOR_UNKNOWN;
	return NULL;
}

struct error *handover_map(struct pool *pool, uint64_t bytes, struct buffer *buffer)
{
	CLEANUP(local_policy_end) UNUSED struct local_policy policy = local_policy_begin();
	uint64_t pages = page_ceil(bytes) / page_bytes(), done = 0;

	TRY(handover_reserve(pool, pages));
	TRY(buffer_init(buffer, bytes));
	TRY(frame_reserve_fill(reserve_of(pool), pages));
	for (bool colored = true; colored && done < pages; done += colored)
		TRY(color_own_page(pool, buffer->start + done * page_bytes(), &colored));
	return done < pages ? pool_too_small(pool, done, pages) : NULL;
}

void handover_reset_allocator(struct pool *pool, uint64_t pages)
{
	frame_reserve_drain_pcp(reserve_of(pool), pages);
}
