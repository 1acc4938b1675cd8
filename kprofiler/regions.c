// SPDX-License-Identifier: GPL-2.0
/*
 * A reserved region may hold firmware, so none becomes a pool unless its node or a parameter says
 * so. What a region is good for follows from how the kernel treats it, and not from its node.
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
#include "regions.h"

#define MAX_PARAMETERS 16
#define CLAIM_TRIES 5

static char *ranges[MAX_PARAMETERS];
static unsigned int range_count;
module_param_hw_array(ranges, charp, iomem, &range_count, 0444);
MODULE_PARM_DESC(ranges, "Physical memory to make pools of, each as NAME:SIZE@START");

static char *regions[MAX_PARAMETERS];
static unsigned int region_count;
module_param_hw_array(regions, charp, iomem, &region_count, 0444);
MODULE_PARM_DESC(regions, "Names of further nodes under /reserved-memory to make pools of");

static const struct of_device_id declared[] __maybe_unused = {
	{ .compatible = "bbprof,pool" },
	{ .compatible = "genpool" },
	{},
};

/* The node under /reserved-memory that holds all of @range, or NULL. */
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

static bool overlaps_a_pool(unsigned long first, unsigned long count)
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

static int adopt_unmanaged(struct pool *pool)
{
	phys_addr_t start = PFN_PHYS(pool->first_frame), bytes = PFN_PHYS(pool->pages);

	pool->requested = request_mem_region(start, bytes, KPROFILER_NAME);
	return pool->requested ? 0 : -EBUSY;
}

static int adopt_ram(struct pool *pool, bool in_tree)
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
	/* The kernel's own image and tables are marked as reserved too. */
	if (reserved == pool->pages && in_tree) {
		pool->kind = KPROFILER_POOL_RESERVED;
		for (i = 0; i < pool->pages; i++)
			ClearPageReserved(pfn_to_page(first + i));
		return 0;
	}
	for (tries = 0; !reserved && err == -EBUSY && tries < CLAIM_TRIES; tries++)
		err = compat_claim_frames(first, pool->pages, pool->reusable);
	return err;
}

static int adopt(struct pool *pool)
{
	struct resource range = DEFINE_RES_MEM(PFN_PHYS(pool->first_frame), PFN_PHYS(pool->pages));
	struct device_node *reservation;
	int err;

	if (region_intersects(range.start, resource_size(&range), IORESOURCE_SYSTEM_RAM,
			      IORES_DESC_NONE) == REGION_DISJOINT) {
		pool->kind = KPROFILER_POOL_UNMANAGED;
		return adopt_unmanaged(pool);
	}
	reservation = find_reservation(&range);
	pool->reusable = reservation && of_property_read_bool(reservation, "reusable");
	err = adopt_ram(pool, reservation);
	of_node_put(reservation);
	return err;
}

static int publish(const char *name, u64 start, u64 bytes)
{
	struct pool *pool;
	unsigned long i;
	int err;

	if (!bytes || !PAGE_ALIGNED(start | bytes) || start + bytes < start ||
	    (start + bytes) >> MAX_PHYSMEM_BITS || strlen(name) >= KPROFILER_POOL_NAME_BYTES)
		return -EINVAL;
	if (overlaps_a_pool(PHYS_PFN(start), PHYS_PFN(bytes)))
		return -EBUSY;
	pool = pool_new(name, KPROFILER_POOL_MANAGED);
	if (!pool)
		return -ENOMEM;
	pool->first_frame = PHYS_PFN(start);
	pool->pages = PHYS_PFN(bytes);

	err = pool_cover(pool, pool->first_frame, pool->pages) ?: adopt(pool);
	for (i = 0; !err && i < pool->pages; i++)
		pool_add_frame(pool, pool->first_frame + i);
	if (!err)
		err = pool_publish(pool);
	pool_put(pool);
	return err;
}

/* It goes by the node's name, with the unit address if an earlier node has the same. */
static int publish_node(struct device_node *node)
{
	struct reserved_mem *memory = of_reserved_mem_lookup(node);
	char name[KPROFILER_POOL_NAME_BYTES];
	struct resource range;
	struct pool *namesake;
	int err;

	snprintf(name, sizeof(name), "dt:%pOFn", node);
	namesake = pool_find(name, 0);
	if (namesake) {
		snprintf(name, sizeof(name), "dt:%s", kbasename(of_node_full_name(node)));
		pool_put(namesake);
	}
	if (memory)
		err = publish(name, memory->base, memory->size);
	else
		err = of_address_to_resource(node, 0, &range) ?:
			      publish(name, range.start, resource_size(&range));
	if (err)
		pr_warn("cannot make a pool of %pOF: %pe\n", node, ERR_PTR(err));
	return err;
}

static int publish_named_region(const char *name)
{
	struct device_node *parent = of_find_node_by_path("/reserved-memory");
	struct device_node *node = parent ? of_get_child_by_name(parent, name) : NULL;
	int err = -ENOENT;

	if (node)
		err = of_match_node(declared, node) ? 0 : publish_node(node);
	else
		pr_err("there is no node %s under /reserved-memory\n", name);
	of_node_put(node);
	of_node_put(parent);
	return err;
}

static int publish_range(const char *text)
{
	char name[KPROFILER_POOL_NAME_BYTES + 1], *at = strchr(text, ':');
	u64 start, bytes;
	int err = -EINVAL;

	if (at && at != text) {
		snprintf(name, sizeof(name), "%.*s", (int)(at - text), text);
		bytes = memparse(at + 1, &at);
		start = *at == '@' && at[1] ? memparse(at + 1, &at) : U64_MAX;
		if (!*at)
			err = publish(name, start, bytes);
	}
	if (err)
		pr_err("cannot make a pool of %s (whole pages, as NAME:SIZE@START): %pe\n", text,
		       ERR_PTR(err));
	return err;
}

int regions_publish(void)
{
	struct device_node *node;
	unsigned int i;
	int err = 0;

	/* A bad node must not cost the user the rest of the module. */
	for_each_matching_node(node, declared) {
		if (of_device_is_available(node))
			publish_node(node);
	}
	for (i = 0; i < region_count && !err; i++)
		err = publish_named_region(regions[i]);
	for (i = 0; i < range_count && !err; i++)
		err = publish_range(ranges[i]);
	return err;
}
