/*
 * The operations of a pool of colors without the module. Each page is dropped, and faulted in again
 * just after a frame of the right color has been freed.
 */
#pragma once

#include "pool/frame_reserve.h"
#include "pool/pool.h"

/* The state of such a pool. */
struct handover_pool {
	struct pool base;
	struct frame_reserve reserve;
};

static inline struct frame_reserve *reserve_of(struct pool *pool)
{
	return &((struct handover_pool *)pool)->reserve;
}

/* See struct pool_ops. */
FALLIBLE handover_reserve(struct pool *pool, uint64_t pages);
FALLIBLE handover_place(struct pool *pool, struct run *run, bool at_entry, move_list *moves);
FALLIBLE handover_map(struct pool *pool, uint64_t bytes, struct buffer *buffer);
void handover_reset_allocator(struct pool *pool, uint64_t pages);
