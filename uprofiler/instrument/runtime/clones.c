/*
 * Finds a function's clone, the copy that has counters, by the address that a call would go to. A
 * lookup by name would be wrong, since the linker or the loader may have chosen another function of
 * that name.
 */
#include "runtime.h"

/*
 * A hash table with linear probing. Readers take no lock, so an outgrown table is never freed, and
 * an entry's key never changes.
 */
struct clone_table {
	uint64_t mask, used;
	struct rt_clone entries[];
};

/* Fills the empty slots of the cache. Its address matches no function, nor a null pointer. */
static const struct rt_clone no_clone = { (void *)1, NULL };
const struct rt_clone *bbprof_rt_twins[RT_CACHED_CLONES] = { [0 ... RT_CACHED_CLONES - 1] =
								     &no_clone };

static struct clone_table *clone_table;
/*
 * The modules whose clones are not in the table yet. The first lookup adds them, so that a program
 * that counts nothing starts quickly.
 */
static struct rt_module *unindexed;

/* Returns the entry for @plain, or the empty entry where it belongs. */
static struct rt_clone *clone_slot(struct clone_table *table, const void *plain)
{
	for (uint64_t at = (uint64_t)plain * 0x9e3779b97f4a7c15ULL >> 32;; at++) {
		struct rt_clone *entry = &table->entries[at & table->mask];
		const void *found = __atomic_load_n(&entry->plain, __ATOMIC_ACQUIRE);

		if (!found || found == plain)
			return entry;
	}
}

static void clone_insert(struct clone_table *table, struct rt_clone clone)
{
	struct rt_clone *entry = clone_slot(table, clone.plain);

	table->used += !entry->plain;
	__atomic_store_n(&entry->counting, clone.counting, __ATOMIC_RELAXED);
	__atomic_store_n(&entry->plain, clone.plain, __ATOMIC_RELEASE);
}

static void flush_clone_cache(void)
{
	for (size_t i = 0; i < RT_CACHED_CLONES; i++)
		__atomic_store_n(&bbprof_rt_twins[i], &no_clone, __ATOMIC_RELAXED);
}

/* Grows the table if @more entries would make it half full. Returns false on failure. */
static bool clone_table_reserve(uint64_t more)
{
	struct clone_table *old = clone_table, *table;
	uint64_t wanted = 2 * (more + (old ? old->used : 0)), entries = 256;

	if (old && wanted <= old->mask)
		return true;
	while (entries <= 2 * wanted)
		entries *= 2;
	table = rt_map(sizeof(*table) + entries * sizeof(*table->entries));
	if (!table)
		return false;
	table->mask = entries - 1;
	for (uint64_t i = 0; old && i <= old->mask; i++) {
		if (old->entries[i].counting)
			clone_insert(table, old->entries[i]);
	}
	__atomic_store_n(&clone_table, table, __ATOMIC_RELEASE);
	return true;
}

static void index_modules(void)
{
	rt_busy = true;
	rt_lock();
	for (struct rt_module *module = unindexed; module; module = module->unindexed) {
		for (uint64_t i = 0; i < module->clone_count && clone_table_reserve(1); i++)
			clone_insert(clone_table, module->clones[i]);
	}
	__atomic_store_n(&unindexed, NULL, __ATOMIC_RELEASE);
	rt_unlock();
	rt_busy = false;
}

void rt_clones_add(struct rt_module *module)
{
	module->unindexed = unindexed;
	__atomic_store_n(&unindexed, module, __ATOMIC_RELEASE);
}

void rt_clones_remove(struct rt_module *module)
{
	for (struct rt_module **link = &unindexed; *link; link = &(*link)->unindexed) {
		if (*link == module) {
			*link = module->unindexed;
			return;
		}
	}
	for (uint64_t i = 0; clone_table && i < module->clone_count; i++) {
		struct rt_clone *entry = clone_slot(clone_table, module->clones[i].plain);

		if (entry->counting == module->clones[i].counting)
			__atomic_store_n(&entry->counting, NULL, __ATOMIC_RELAXED);
	}
	flush_clone_cache();
}

void *bbprof_rt_twin(void *plain, uint64_t *unseen)
{
	if (__atomic_load_n(&unindexed, __ATOMIC_ACQUIRE) && !rt_busy)
		index_modules();

	struct clone_table *table = __atomic_load_n(&clone_table, __ATOMIC_ACQUIRE);
	struct rt_clone *entry = table && plain ? clone_slot(table, plain) : NULL;
	void *counting = entry && __atomic_load_n(&entry->plain, __ATOMIC_ACQUIRE) == plain ?
				 entry->counting :
				 NULL;

	if (!counting) {
		++*unseen;
		return plain;
	}
	__atomic_store_n(&bbprof_rt_twins[((uint64_t)plain >> RT_CLONE_SHIFT) % RT_CACHED_CLONES],
			 entry, __ATOMIC_RELEASE);
	return counting;
}
