/* Every kind of pool, as a witness sees it. The machine has two nodes, and its cores are on the
 * first. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "platform/memory.h"
#include "pools.h"

static const char *held_pool;

static char *field_of(const char *pool, const char *key)
{
	json_t *record;
	size_t i;

	succeeds(bbprof("pools", "--format=json"));
	json_array_foreach(json_object_get(load(".out"), "pools"), i, record) {
		if (strcmp(text_at(record, "name"), pool) == 0)
			return scoped(json_dumps(json_object_get(record, key), JSON_ENCODE_ANY));
	}
	return "unlisted";
}

/*
 * Uses up nearly all memory, and has the kernel drop and move whatever it can. The patched kernels
 * are slow with their checks, and do it only for the pool that no other has.
 */
static void press(enum stage stage)
{
	const char *free_kib = file_field(read_file("/proc/meminfo", NULL), "MemAvailable");
	size_t bytes = (strtoul(free_kib, NULL, 10) << 10) - (96 << 20);

	if (stage != STAGE_FORKED)
		return;

	char *ballast =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_true(ballast != MAP_FAILED);
	/* Huge pages fill it sooner, and make the kernel compact memory for them. */
	madvise(ballast, bytes, MADV_HUGEPAGE);
	buffer_touch(&(struct buffer){ ballast, bytes });
	write_text("/proc/sys/vm/drop_caches", "3");
	/* Compaction needs holes to move pages into. */
	for (size_t at = 0; at + (64 << 20) < bytes; at += 64 << 20)
		madvise(ballast + at, 16 << 20, MADV_DONTNEED);
	write_text("/proc/sys/vm/compact_memory", "1");
	munmap(ballast, bytes);
}

static void try_to_remove(enum stage stage)
{
	struct kprofiler_pool pool = pool_named(held_pool);
	AUTO_CLOSE int device = open_device();

	if (stage != STAGE_FORKED)
		return;
	/* The kernel's own data spreads into the pageblocks of the pool's frames. */
	for (int i = 0; i < 2000; i++) {
		AUTO_FREE char *name = xasprintf("link%d", i);

		assert_int_equal(symlink(formatted("%01000d", i), name), 0);
	}
	assert_in_range(pages_in_use(held_pool), GROUPS * GROUP_PAGES / 2, 200);
	assert_true(ioctl(device, KPROFILER_IOC_POOL_REMOVE, &pool) && errno == EBUSY);
}

static void assert_pins(const char *top, const char *pool, struct zone zone,
			void (*meddle)(enum stage stage))
{
	if (!kernel_can_migrate()) {
		fails_with(bbprof("run", "--top", top, "--pool", pool, target("placed"), "work"),
			   STATUS_MACHINE, "allow DEVICE_MIGRATION without ZONE_DEVICE");
		return;
	}
	assert_run_places(top, pool, zone, STAGE_FORKED, meddle);
	assert_null(strstr(read_file(".err", NULL), "warning"));
	assert_all_returned(pool);
	assert_int_equal(pinned_pages(), 0);
}

TEST(colors_hold_after_a_fork_and_under_pressure)
{
	const char *top = rank_every_second_page();

	/* Without migration, the colors are those of a machine without the module. */
	assert_run_places(top, "colors:5-6/64", COLORS_ZONE(5, 6, 64),
			  kernel_can_migrate() ? STAGE_FORKED : STAGE_AFTER,
			  kernel_can_migrate() && !kernel_is_patched() ? press : NULL);
	assert_migrate_places(top, "colors:21-22/64", COLORS_ZONE(21, 22, 64), "snapshot");
	assert_int_equal(has_warning(load("bbprof-migrate.json"), "not_pinned"),
			 !kernel_can_migrate());
	assert_string_equal(text_at(load("bbprof-migrate.json"), "verdict"), "unknown");
}

/* Returns the share of the machine's 1 GiB that is in use or in a CMA area, and no pool can take.
 */
static double unfree_share(void)
{
	const char *info = read_file("/proc/meminfo", NULL);
	double free_kib = strtod(file_field(info, "MemFree"), NULL) -
			  strtod(file_field(info, "CmaFree") ?: "0", NULL);

	return 1 - free_kib / (1 << 20);
}

TEST(an_exclusive_pool_keeps_its_colors_from_everyone_else)
{
	const struct zone zone = COLORS_ZONE(4, 7, 32);
	const char *top = rank_every_second_page();
	double unfree = unfree_share();

	assert_contains(
		succeeds(bbprof("pools", "create", "mine", "colors:4-7/32", "--exclusive")).out,
		"% that it could not take");
	assert_between(strtod(field_of("mine", "untaken_share"), NULL), 0.001, unfree + 0.15);
	assert_string_equal(field_of("mine", "colors"), "\"4-7/32\"");

	/* Small pages: a huge one could only come from a CMA area, which no pool may take from. */
	struct buffer fresh;

	assert_ok(buffer_init(&fresh, 64 << 20));
	buffer_touch(&fresh);

	AUTO_CLOSE int pagemap = open("/proc/self/pagemap", O_RDONLY);
	size_t count = fresh.bytes / PAGE, colored = 0;
	uint64_t *frames = scoped(xcalloc(count, 8));

	assert_int_equal(
		pread(pagemap, frames, count * 8, (off_t)((uintptr_t)fresh.start / PAGE * 8)),
		count * 8);
	buffer_deinit(&fresh);
	/* What the pool could not take lies in small gaps, which are handed out first. */
	for (size_t i = count / 2; i < count; i++)
		colored += zone_has(zone, frames[i] << 9 >> 9);
	/* Chance would give an eighth of them. */
	assert_in_range(colored, 0, count / 2 / 32);

	held_pool = "mine";

	const char *size = field_of("mine", "size_bytes");

	assert_pins(top, "mine", zone, try_to_remove);
	assert_string_equal(field_of("mine", "size_bytes"), size);
	fails_with(bbprof("pools", "create", "mine", "colors:0/32"), STATUS_USAGE, "already");
	fails_with(bbprof("pools", "create", "most", "colors:0-30/32", "--exclusive"), STATUS_USAGE,
		   "starve");
	succeeds(bbprof("pools", "remove", "mine"));
	assert_string_equal(field_of("mine", "colors"), "unlisted");
	fails_with(bbprof("pools", "remove", "mine"), STATUS_USAGE, "unknown pool");
}

TEST(regions_take_pages_or_name_the_patch)
{
	const char *top = rank_every_second_page();

	assert_pins(top, "fast", RANGE_POOL_ZONE, NULL);
	assert_int_equal(!strstr(succeeds(bbprof("doctor")).out, "allow DEVICE_MIGRATION"),
			 kernel_can_migrate());
	fails_with(bbprof("pools", "remove", "fast"), STATUS_USAGE, "is a memory range");
#ifdef __aarch64__
	assert_pins(top, "dt:reusable", BYTES_ZONE(0x60000000, 32 << 20),
		    kernel_is_patched() ? NULL : press);
	assert_pins(top, "dt:dram", BYTES_ZONE(0x66000000, 8 << 20), NULL);
	if (kernel_is_patched()) {
		assert_pins(top, "dt:plain", BYTES_ZONE(0x62000000, 8 << 20), press);
		assert_pins(top, "dt:lent", BYTES_ZONE(0x63000000, 2 << 20), NULL);
		assert_migrate_places(top, "dt:plain", BYTES_ZONE(0x62000000, 8 << 20), "exec");
	} else if (kernel_can_migrate()) {
		fails_with(bbprof("run", "--top", top, "--pool=dt:plain", target("placed"), "work"),
			   STATUS_MACHINE, "add folio_take_back()");
		assert_contains(succeeds(bbprof("doctor")).out, "add folio_take_back()");
	}
	fails_with(bbprof("run", "--top", top, "--pool=dt:ocm", target("placed"), "work"),
		   STATUS_MACHINE, "does not manage");
	assert_string_equal(field_of("dt:hole", "kind"), "unlisted");
#endif
	fails_with(bbprof("run", "--top", top, "--pool=dt:none", target("placed"), "work"),
		   STATUS_USAGE, "unknown pool");
}

#ifdef __aarch64__
static long toggle_writeback(void *page)
{
	AUTO_CLOSE int witness = open("/dev/witness", O_WRONLY);

	return write(witness, page, 1);
}

static int place_page(int device, struct subject subject, void *page)
{
	struct kprofiler_range range = range_at(page, 1);
	uint8_t outcome = KPROFILER_NOT_MOVED;
	struct kprofiler_placement placement = { request_for(subject.pid, &range, 1),
						 (uintptr_t)&outcome };

	assert_int_equal(ioctl(device, KPROFILER_IOC_PLACE, &placement) ? errno : 0,
			 kernel_can_migrate() ? 0 : EOPNOTSUPP);
	return outcome;
}

TEST(a_page_stays_where_it_is_while_it_is_written_to_swap)
{
	char *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct subject subject = subject_start(true);
	struct kprofiler_pool pool = pool_named("fast");
	AUTO_CLOSE int device = open_device();

	assert_int_equal(ioctl(device, KPROFILER_IOC_POOL_BIND, &pool), 0);
	assert_int_equal(subject_call(subject, toggle_writeback, page), 1);
	assert_int_equal(place_page(device, subject, page), KPROFILER_NOT_MOVED);
	assert_int_equal(subject_call(subject, toggle_writeback, page), 1);
	assert_int_equal(place_page(device, subject, page),
			 kernel_can_migrate() ? KPROFILER_MOVED : KPROFILER_NOT_MOVED);
	subject_end(subject);
	assert_all_returned("fast");
}
#endif

/* Before Linux 6.8 there is no such size, and this tests small pages. */
TEST(pages_move_out_of_smaller_huge_pages)
{
	const char *top = rank_every_second_page();
	AUTO_CLOSE int setting =
		open("/sys/kernel/mm/transparent_hugepage/hugepages-64kB/enabled", O_WRONLY);

	file_write_all(setting, "always", 6);
	assert_pins(top, "fast", RANGE_POOL_ZONE, NULL);
	file_write_all(setting, "never", 5);
}

TEST(pages_move_to_the_other_node)
{
	const char *top = rank_every_second_page();

	assert_run_places(top, "node:1", SECOND_NODE_ZONE, STAGE_AFTER, NULL);
	assert_migrate_places(top, "node:1", SECOND_NODE_ZONE, "snapshot");

	struct watch seen = watch(start((struct launch){ 0 }, "run", "--top", top, "--pool=node:0",
					"--rest=node:1", target("placed"), "work"),
				  NULL);

	assert_true(has_top_in(seen.sightings, STAGE_AFTER, RANGE_ZONE(0, SECOND_NODE / PAGE)));
	assert_int_equal(count_in(seen.sightings, STAGE_AFTER, SECOND_NODE_ZONE),
			 GROUPS * GROUP_PAGES / 2);
}

static void assert_can_be_mapped(const char *name)
{
	struct kprofiler_pool pool = pool_named(name);
	AUTO_CLOSE int device = open_device();

	assert_true(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, device, 0) == MAP_FAILED &&
		    errno == ENODEV);
	assert_int_equal(ioctl(device, KPROFILER_IOC_POOL_BIND, &pool), 0);
	assert_true(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, device, 0) == MAP_FAILED &&
		    errno == EINVAL);
	for (int round = 0; round < 2; round++) {
		char *all = mmap(NULL, pool.pages * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED,
				 device, 0);

		assert_true(all != MAP_FAILED);
		assert_int_equal(pages_in_use(name), pool.pages);
		assert_true(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, device, 0) == MAP_FAILED &&
			    errno == ENOMEM);
		/* Each page is zeroed, and has a frame of its own. */
		for (size_t page = 0; page < pool.pages; page++)
			assert_int_equal(all[page * PAGE + 9]++, 0);
		assert_true(!munmap(all, PAGE) && !munmap(all, pool.pages * PAGE));
		assert_int_equal(pages_in_use(name), 0);
	}
}

TEST(programs_and_stressors_can_map_every_pool)
{
	succeeds(bbprof("pools", "create", "small", "colors:1/8",
			formatted("--size=%zu", 8 * PAGE)));
	assert_can_be_mapped("small");
	assert_can_be_mapped("fast");
#ifdef __aarch64__
	assert_can_be_mapped("dt:plain");
	assert_can_be_mapped("dt:ocm");
#endif
	succeeds(bbprof("migrate", QUICK, "--interfere=write:64K", "--interfere-pool=fast",
			target("chase-static"), "work"));
	fails_with(bbprof("migrate", QUICK, "--interfere=write:1M", "--interfere-pool=small",
			  target("chase-static"), "work"),
		   STATUS_USAGE, "too full");

	const char *top = rank_every_second_page();
	struct kprofiler_pool pool = pool_named("small");
	int device = open_device();

	if (kernel_can_migrate())
		fails_with(bbprof("run", "--top", top, "--pool=small", target("placed"), "work"),
			   STATUS_USAGE, "too full");
	assert_int_equal(ioctl(device, KPROFILER_IOC_POOL_BIND, &pool), 0);
	fails_with(bbprof("pools", "remove", "small"), STATUS_USAGE, "in use");
	close(device);
	succeeds(bbprof("pools", "remove", "small"));
}
