#include "pool/placer.h"

const char *placer_reason(enum move_status status)
{
	static const char *const reasons[] = {
		[MOVE_PLACED] = "it was moved",
		[MOVE_FAILED] = "the kernel kept it in its frame",
		[MOVE_POOL_FULL] = "the pool was full",
		[MOVE_SHARED] = "other processes may map it",
		[MOVE_ABSENT] = "it was not mapped",
		[MOVE_UNDONE] = "it left the pool during the call",
		[MOVE_NO_BLOCK] = "no aligned huge page fits around it in anonymous memory",
		[MOVE_UNSAFE] =
			"the program has direct I/O, MTE or a sandbox, so only the module moves it",
		[MOVE_RSEQ] = "it holds the thread's struct rseq, so only the module moves it",
	};

	return reasons[status];
}

void placer_begin(struct placer *placer, const struct footprint *footprint, const uint32_t *chosen,
		  size_t count, struct pool *pool, struct pool *rest)
{
	if (!placer->pages) {
		placer->count = footprint->pages.count;
		placer->pages = xcalloc(placer->count, sizeof(*placer->pages));
	}
	placer->pools[0] = pool;
	placer->pools[1] = rest;
	for (size_t i = 0; i < placer->count; i++) {
		placer->pages[i].pool = rest;
		placer->pages[i].address = 0;
		placer->pages[i].status = MOVE_ABSENT;
	}
	for (size_t i = 0; i < count; i++) {
		if (chosen[i] < placer->count)
			placer->pages[chosen[i]].pool = pool;
	}
}

void placer_deinit(struct placer *placer)
{
	free(placer->pages);
	*placer = (struct placer){ 0 };
}

/*
 * Returns the pages for @pool that are mapped now. @attempted selects those that have, or have not,
 * been tried at their current address.
 */
static move_list list_pages(const struct placer *placer, const struct trial *trial,
			    const struct pool *pool, bool attempted)
{
	move_list moves = { 0 };

	for (struct page_cursor page =
		     footprint_cursor(trial->footprint, &trial->run.layout, EVERYWHERE);
	     pool && page_cursor_next(&page);) {
		const struct placement *state = &placer->pages[page.index];

		if (state->pool == pool && trial->addresses[page.index] == page.address &&
		    (state->address == page.address) == attempted)
			vec_push(&moves, page.address, NULL, page.index, state->status);
	}
	return moves;
}

/*
 * Removes the unmapped and shared pages from @moves, and records why. Reading a page can grow the
 * stack, so the pages are read before @maps is.
 */
static struct error *filter_movable(struct placer *placer, struct run *run, move_list *moves,
				    struct maps *maps)
{
	size_t kept = 0;

	vec_each(move, moves) {
		char byte;
		struct error *error = tracee_read(&run->tracee, move->address, &byte, 1);

		move->status = error ? MOVE_ABSENT : MOVE_FAILED;
		error_free(error);
	}
	TRY(maps_read(maps, run->tid, MAPS_BRIEF));
	vec_each(move, moves) {
		struct placement *state = &placer->pages[move->page];

		move->vma = maps_find(maps, move->address);
		state->address = move->address;
		state->status = !move->vma	  ? MOVE_ABSENT :
				move->vma->shared ? MOVE_SHARED :
						    move->status;
		if (state->status == MOVE_FAILED)
			moves->at[kept++] = *move;
	}
	moves->count = kept;
	return NULL;
}

static struct error *fill_pool(struct placer *placer, struct trial *trial, struct pool *pool,
			       bool at_entry)
{
	move_list moves AUTO_VEC = list_pages(placer, trial, pool, false);
	CLEANUP(maps_deinit) struct maps maps = { 0 };

	if (!moves.count)
		return NULL;
	TRY(tracee_pause_all(&trial->run.tracee));
	TRY(filter_movable(placer, &trial->run, &moves, &maps));
	if (moves.count)
		TRY(pool->ops->place(pool, &trial->run, at_entry, &moves));
	trial->run.tracee.keeps_frames = true;
	vec_each(move, &moves)
		placer->pages[move->page].status = move->status;
	return NULL;
}

struct error *placer_arrange(struct placer *placer, struct trial *trial, bool at_entry)
{
	/* A page that is about to be unmapped may come back with another frame, so try it again. */
	for (size_t i = 0; i < placer->count; i++) {
		if (placer->pages[i].address != trial->addresses[i])
			placer->pages[i].address = 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(placer->pools); i++)
		TRY(fill_pool(placer, trial, placer->pools[i], at_entry));
	return NULL;
}

struct error *placer_split_huge_pages(const struct placer *placer, struct trial *trial, pid_t tid)
{
	CLEANUP(maps_deinit) struct maps maps = { 0 };
	struct tracee *tracee = &trial->run.tracee;
	uint64_t huge_bytes = memory_min_huge_page_bytes();

	for (size_t i = 0; huge_bytes && i < ARRAY_SIZE(placer->pools); i++) {
		const struct pool *pool = placer->pools[i];
		move_list moves AUTO_VEC = list_pages(placer, trial, pool, false);
		const struct vma *last = NULL;
		remote_addr block = 0;
		bool accepted;

		if (!moves.count || !(pool->colors.total || pool->persistent) ||
		    remote_is_filtered(tracee, tid))
			continue;
		if (!maps.text)
			TRY(maps_read(&maps, tid, MAPS_DETAILS));
		vec_each(move, &moves) {
			const struct vma *vma = maps_find(&maps, move->address);

			if (!vma || !vma->may_have_huge_pages || vma->shared ||
			    (vma == last && move->address / huge_bytes == block))
				continue;
			/* Advice on a part would split the mapping, and mremap() fails across a
			 * split. */
			if (vma != last)
				TRY(remote_advise(tracee, tid, vma->range, MADV_NOHUGEPAGE,
						  &accepted));
			/* MADV_COLD splits a huge page that it covers only in part. */
			TRY(remote_advise(
				tracee, tid,
				(struct range){ move->address, move->address + page_bytes() },
				MADV_COLD, &accepted));
			last = vma;
			block = move->address / huge_bytes;
		}
	}
	return NULL;
}

bool placer_is_waiting(const struct placer *placer)
{
	for (size_t i = 0; i < placer->count; i++) {
		if (placer->pages[i].pool && placer->pages[i].status == MOVE_ABSENT)
			return true;
	}
	return false;
}

struct error *placer_verify(struct placer *placer, const struct trial *trial)
{
	for (size_t i = 0; i < ARRAY_SIZE(placer->pools); i++) {
		struct pool *pool = placer->pools[i];
		move_list moves AUTO_VEC = list_pages(placer, trial, pool, true);

		if (!moves.count || !pool->ops->verify)
			continue;
		TRY(pool->ops->verify(pool, trial->run.tid, &moves));
		vec_each(move, &moves) {
			if (placer->pages[move->page].status == MOVE_PLACED)
				placer->pages[move->page].status = move->status;
		}
	}
	return NULL;
}

void placer_end(struct placer *placer)
{
	placer->missed = 0;
	placer->missed_intermittently = false;
	for (struct placement *page = placer->pages; page < placer->pages + placer->count; page++) {
		if (!page->pool || page->pool->takes_any_frame)
			continue;
		page->tries++;
		if (page->status == MOVE_PLACED)
			continue;
		page->failures++;
		page->last_failure = page->status;
		placer->missed++;
		placer->missed_intermittently |= page->failures < page->tries;
	}
}
