// SPDX-License-Identifier: GPL-2.0
/*
 * Reserved memory may hold firmware, so it becomes a pool only if its node's compatible string or a
 * module parameter asks for that. The kind of pool follows from how the kernel treats the memory,
 * and not from the node's properties.
 */
#define pr_fmt(format) KBUILD_MODNAME ": " format

#include <linux/ioport.h>
#include <linux/memory_hotplug.h>
#include <linux/moduleparam.h>
#include <linux/of.h>
#include <linux/of_address.h>
#include <linux/of_reserved_mem.h>
#include <linux/slab.h>

#include "compat.h"
#include "pool.h"
#include "range_pools.h"

/* The most entries in each of the two module parameters. */
#define MAX_PARAM_ENTRIES 16
/* alloc_contig_range() fails with -EBUSY while a page in the range is briefly in use. */
#define ALLOC_CONTIG_TRIES 5

static char *ranges[MAX_PARAM_ENTRIES];
static unsigned int range_count;
module_param_hw_array(ranges, charp, iomem, &range_count, 0444);
MODULE_PARM_DESC(ranges, "Physical memory ranges to use as pools, each as NAME:SIZE@START");

static char *regions[MAX_PARAM_ENTRIES];
static unsigned int region_count;
module_param_hw_array(regions, charp, iomem, &region_count, 0444);
MODULE_PARM_DESC(regions, "Names of additional /reserved-memory nodes to use as pools");

static const struct of_device_id pool_of_match[] __maybe_unused = {
	{ .compatible = "bbprof,pool" },
	{ .compatible = "genpool" },
	{},
};

/* Returns a reference on the /reserved-memory node that contains all of @range, or NULL. */
static struct device_node *find_reservation(const struct resource *range)
{
	struct device_node *parent = of_find_node_by_path("/reserved-memory"), *node = NULL;

	while (parent && (node = of_get_next_available_child(parent, node))) {
		struct reserved_mem *memory = of_reserved_mem_lookup(node);

		if (memory && memory->base <= range->start &&
		    range->end < memory->base + memory->size)
			break;
	}
	of_node_put(parent);
	return node;
}

static bool overlaps_pool(unsigned long first, unsigned long count)
{
	bool overlaps = false;
	struct pool *pool;
	u32 index;

	for (index = 0; (pool = pool_find("", index)); index++) {
		overlaps |= first < pool->first_frame + pool->pages &&
			    pool->first_frame < first + count;
		pool_put(pool);
	}
	return overlaps;
}

static int acquire_unmanaged(struct pool *pool)
{
	phys_addr_t start = PFN_PHYS(pool->first_frame), bytes = PFN_PHYS(pool->pages);

	pool->requested = request_mem_region(start, bytes, KPROFILER_NAME);
	return pool->requested ? 0 : -EBUSY;
}

/*
 * Takes over a range of system RAM in one zone. Its pages must either all be reserved by the device
 * tree, or all belong to the page allocator.
 */
static int acquire_ram(struct pool *pool, bool reserved_in_dt)
{
	unsigned long first = pool->first_frame, reserved = 0, i;
	struct page *page = pfn_to_online_page(first);
	int err = -EBUSY, tries;

	for (i = 0; i < pool->pages; i++) {
		struct page *other = pfn_to_online_page(first + i);

		if (!page || !other || page_zone(other) != page_zone(page))
			return -EINVAL;
		reserved += PageReserved(other) && page_ref_count(other) == 1;
		cond_resched();
	}
	/* PG_reserved alone is not enough: the kernel's own image and tables have it too. */
	if (reserved == pool->pages && reserved_in_dt) {
		pool->kind = KPROFILER_POOL_RESERVED;
		for (i = 0; i < pool->pages; i++)
			ClearPageReserved(pfn_to_page(first + i));
		return 0;
	}
	for (tries = 0; !reserved && err == -EBUSY && tries < ALLOC_CONTIG_TRIES; tries++)
		err = compat_alloc_contig(first, pool->pages, pool->reusable);
	return err;
}

/* Takes over the pool's memory range, and sets the kind of pool accordingly. */
static int acquire_memory(struct pool *pool)
{
	struct resource range = DEFINE_RES_MEM(PFN_PHYS(pool->first_frame), PFN_PHYS(pool->pages));
	struct device_node *reservation;
	int err;

	if (region_intersects(range.start, resource_size(&range), IORESOURCE_SYSTEM_RAM,
			      IORES_DESC_NONE) == REGION_DISJOINT) {
		pool->kind = KPROFILER_POOL_UNMANAGED;
		return acquire_unmanaged(pool);
	}
	reservation = find_reservation(&range);
	pool->reusable = reservation && of_property_read_bool(reservation, "reusable");
	err = acquire_ram(pool, reservation);
	of_node_put(reservation);
	return err;
}

static int publish_pool(const char *name, u64 start, u64 bytes)
{
	struct pool *pool;
	unsigned long i;
	int err;

	if (!bytes || !PAGE_ALIGNED(start | bytes) || start + bytes < start ||
	    (start + bytes) >> MAX_PHYSMEM_BITS || strlen(name) >= KPROFILER_POOL_NAME_BYTES)
		return -EINVAL;
	if (overlaps_pool(PHYS_PFN(start), PHYS_PFN(bytes)))
		return -EBUSY;
	pool = pool_new(name, KPROFILER_POOL_MANAGED);
	if (!pool)
		return -ENOMEM;
	pool->first_frame = PHYS_PFN(start);
	pool->pages = PHYS_PFN(bytes);

	err = pool_track_range(pool, pool->first_frame, pool->pages) ?: acquire_memory(pool);
	for (i = 0; !err && i < pool->pages; i++)
		pool_add_frame(pool, pool->first_frame + i);
	if (!err)
		err = pool_publish(pool);
	pool_put(pool);
	return err;
}

/* Publishes @node as the pool "dt:NAME", or "dt:NAME@ADDRESS" if that name is taken. */
static int publish_node(struct device_node *node)
{
	struct reserved_mem *memory = of_reserved_mem_lookup(node);
	char name[KPROFILER_POOL_NAME_BYTES];
	struct resource range;
	struct pool *same_name;
	int err;

	snprintf(name, sizeof(name), "dt:%pOFn", node);
	same_name = pool_find(name, 0);
	if (same_name) {
		snprintf(name, sizeof(name), "dt:%s", kbasename(of_node_full_name(node)));
		pool_put(same_name);
	}
	if (memory)
		err = publish_pool(name, memory->base, memory->size);
	else
		err = of_address_to_resource(node, 0, &range) ?:
			      publish_pool(name, range.start, resource_size(&range));
	if (err)
		pr_warn("cannot create a pool from %pOF: %pe\n", node, ERR_PTR(err));
	return err;
}

/* Handles one entry of "regions". A node that matches pool_of_match was handled already. */
static int publish_regions_param(const char *name)
{
	struct device_node *parent = of_find_node_by_path("/reserved-memory");
	struct device_node *node = parent ? of_get_child_by_name(parent, name) : NULL;
	int err = -ENOENT;

	if (node)
		err = of_match_node(pool_of_match, node) ? 0 : publish_node(node);
	else
		pr_err("there is no node %s under /reserved-memory\n", name);
	of_node_put(node);
	of_node_put(parent);
	return err;
}

/* Handles one entry of "ranges", which has the form NAME:SIZE@START. */
static int publish_ranges_param(const char *text)
{
	char name[KPROFILER_POOL_NAME_BYTES + 1], *at = strchr(text, ':');
	u64 start, bytes;
	int err = -EINVAL;

	if (at && at != text) {
		snprintf(name, sizeof(name), "%.*s", (int)(at - text), text);
		bytes = memparse(at + 1, &at);
		start = *at == '@' && at[1] ? memparse(at + 1, &at) : U64_MAX;
		if (!*at)
			err = publish_pool(name, start, bytes);
	}
	if (err)
		pr_err("cannot create pool %s (expected page-aligned NAME:SIZE@START): %pe\n", text,
		       ERR_PTR(err));
	return err;
}

int regions_publish(void)
{
	struct device_node *node;
	unsigned int i;
	int err = 0;

	/* A bad node only gets a warning, so that the module still loads. */
	for_each_matching_node(node, pool_of_match) {
		if (of_device_is_available(node))
			publish_node(node);
	}
	for (i = 0; i < region_count && !err; i++)
		err = publish_regions_param(regions[i]);
	for (i = 0; i < range_count && !err; i++)
		err = publish_ranges_param(ranges[i]);
	return err;
}
