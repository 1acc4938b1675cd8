#include "pool/pool_node.h"

#include <errno.h>
#include <linux/mempolicy.h>

#include "memmap/pagemap.h"
#include "pool/local_policy.h"
#include "util/parse.h"

/* Attempts to migrate the pages, since the kernel skips a page that is briefly busy. */
#define TRIES 3

static struct error *node_reserve(struct pool *pool, uint64_t pages)
{
	uint64_t capacity = memory_amount(pool->node).available_bytes / page_bytes();

	return pages > capacity ? pool_too_small(pool, capacity, pages) : NULL;
}

static struct error *numa_error(const struct pool *pool)
{
	return error_errno(STATUS_MACHINE,
			   "the node must be in this process's cpuset, and a container must allow "
			   "move_pages and mbind",
			   "cannot put pages on %s", pool->name);
}

/*
 * Sets each status to MOVE_PLACED if the page is on the pool's node, and otherwise to @elsewhere.
 * If @nodes is not NULL, migrates the pages first.
 */
static struct error *locate(struct pool *pool, pid_t tid, move_list *moves, const int *nodes,
			    enum move_status elsewhere)
{
	AUTO_FREE remote_addr *addresses = xcalloc(moves->count, sizeof(*addresses));
	AUTO_FREE int *status = xcalloc(moves->count, sizeof(*status));

	for (size_t i = 0; i < moves->count; i++)
		addresses[i] = moves->at[i].address;
	if (nodes && syscall(SYS_move_pages, tid, moves->count, addresses, nodes, status,
			     MPOL_MF_MOVE) < 0) {
		if (errno != ENOMEM)
			return numa_error(pool);
		elsewhere = MOVE_POOL_FULL;
	}
	/* Query separately, because a move that fails in part leaves the status array unset. */
	if (syscall(SYS_move_pages, tid, moves->count, addresses, NULL, status, 0) < 0)
		return numa_error(pool);
	for (size_t i = 0; i < moves->count; i++)
		moves->at[i].status = status[i] == pool->node ? MOVE_PLACED : elsewhere;
	return NULL;
}

static bool all_placed(const move_list *moves)
{
	vec_each(move, moves) {
		if (move->status != MOVE_PLACED)
			return false;
	}
	return true;
}

static struct error *node_place(struct pool *pool, struct run *run, bool at_entry, move_list *moves)
{
	AUTO_FREE int *nodes = xcalloc(moves->count, sizeof(*nodes));
	AUTO_CLOSE int pagemap = -1;

	(void)at_entry;
	TRY(pagemap_open(run->tid, &pagemap));
	for (size_t i = 0; i < moves->count; i++) {
		remote_addr address = moves->at[i].address;
		uint64_t entry;
		char byte;

		/*
		 * Only a frame that is private to the process can move, so break copy-on-write by
		 * rewriting a byte. Do not rewrite a private page: a device may be writing to it.
		 */
		TRY(pagemap_read(pagemap, address, &entry, 1));
		if (!pagemap_is_private(entry))
			error_free(tracee_read(&run->tracee, address, &byte, 1) ?:
					   tracee_write(&run->tracee, address, &byte, 1));
		nodes[i] = pool->node;
	}
	for (int tries = 0; tries < TRIES && !all_placed(moves); tries++)
		TRY(locate(pool, run->tid, moves, nodes, MOVE_FAILED));
	return NULL;
}

static struct error *node_verify(struct pool *pool, pid_t tid, move_list *moves)
{
	return locate(pool, tid, moves, NULL, MOVE_UNDONE);
}

static struct error *node_map(struct pool *pool, uint64_t bytes, struct buffer *buffer)
{
	uint64_t mask[POOL_MAX_NODES / 64] = { 0 };

	mask[pool->node / 64] = 1ULL << pool->node % 64;
	TRY(node_reserve(pool, page_ceil(bytes) / page_bytes()));
	TRY((pool->maps_huge ? buffer_init_huge : buffer_init)(buffer, bytes));
	/* The kernel reads one bit fewer than it is told. */
	if (syscall(SYS_mbind, buffer->start, buffer->bytes, MPOL_BIND, mask, POOL_MAX_NODES + 1,
		    0))
		return numa_error(pool);
	buffer_touch(buffer);
	return NULL;
}

static const struct pool_ops node_ops = {
	.reserve = node_reserve,
	.place = node_place,
	.verify = node_verify,
	.map = node_map,
	.pinning_hint = "turn NUMA balancing and swap off to keep the pages in place",
};

struct error *pool_node_confine(const struct pool *pool)
{
	uint64_t mask[POOL_MAX_NODES / 64] = { 0 };

	mask[pool->node / 64] = 1ULL << pool->node % 64;
	return syscall(SYS_set_mempolicy, MPOL_BIND, mask, POOL_MAX_NODES + 1) ? numa_error(pool) :
										 NULL;
}

void pool_node_release(void)
{
	syscall(SYS_set_mempolicy, MPOL_DEFAULT, NULL, 0);
}

static struct error *node_open(UNUSED const char *name, const char *number, struct pool **pool)
{
	uint64_t node;

	if (!parse_integer(number, 0, POOL_MAX_NODES - 1, &node) ||
	    !memory_amount((int)node).total_bytes)
		return error_new(STATUS_USAGE, "\"bbprof pools\" lists the nodes",
				 "unknown pool \"node:%s\": no such NUMA node has memory", number);

	*pool = pool_new(sizeof(**pool), &node_ops, xasprintf("node:%d", (int)node));
	(*pool)->node = (int)node;
	(*pool)->is_own_memory = true;
	return NULL;
}

static struct error *node_list(pool_record_list *pools, UNUSED warning_list *warnings)
{
	size_t first = pools->count;

	for (int node = 0; node < POOL_MAX_NODES; node++) {
		AUTO_FREE char *name = xasprintf("node:%d", node);

		pool_records_add_memory(pools, name, "node", memory_amount(node));
	}
	if (pools->count == first + 1)
		pools->at[first].same_as_default = true;
	return NULL;
}

const struct pool_type node_pool_type = { .open = node_open, .list = node_list };
