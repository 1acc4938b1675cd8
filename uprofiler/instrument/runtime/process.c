/* Attaches a process to the segment, allocates records, and registers modules and region names. */
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "runtime.h"

/*
 * Keeps the records of different threads out of the same cache line, or prefetched pair of lines.
 */
#define RECORD_ALIGNMENT 128
/* The unit in which make_writable() extends the accessible part of the segment. */
#define WRITABLE_STEP_BYTES (256ULL << 10)
/* The first size to try for a private segment. */
#define MAX_PRIVATE_BYTES (4ULL << 30)
/* The size assumed for the main stack if RLIMIT_STACK is larger or unlimited. */
#define MAX_STACK_BYTES (4ULL << 30)

struct rt_process rt_process;
RT_THREAD_LOCAL volatile bool rt_busy;

static bool locked, started;
static uint64_t module_count, region_count, writable_bytes;
static const char *region_names[RT_MAX_REGIONS];

void rt_lock(void)
{
	/* Sleep instead of spinning, so that a real-time thread cannot starve the lock's holder. */
	while (__atomic_test_and_set(&locked, __ATOMIC_ACQUIRE))
		nanosleep(&(struct timespec){ .tv_nsec = 20000 }, NULL);
}

void rt_unlock(void)
{
	__atomic_clear(&locked, __ATOMIC_RELEASE);
}

uint64_t rt_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void rt_set_error_flag(enum bbprof_trouble flag)
{
	if (rt_process.segment)
		__atomic_fetch_or(&rt_process.segment->troubles, flag, __ATOMIC_RELAXED);
}

void *rt_map(size_t bytes)
{
	int saved = errno;
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		rt_set_error_flag(BBPROF_TROUBLE_FULL);
	else
		madvise(memory, bytes, MADV_NOHUGEPAGE);
	errno = saved;
	return memory == MAP_FAILED ? NULL : memory;
}

/*
 * Makes the first @bytes of the segment accessible. The rest stays PROT_NONE, because an mlockall()
 * in the program would otherwise allocate memory for all of it.
 */
static bool make_writable(struct bbprof_segment *segment, uint64_t bytes)
{
	uint64_t rounded = (bytes + WRITABLE_STEP_BYTES - 1) & -WRITABLE_STEP_BYTES;
	int saved = errno;

	if (bytes <= __atomic_load_n(&writable_bytes, __ATOMIC_ACQUIRE))
		return true;

	bool done = !mprotect(segment, rounded, PROT_READ | PROT_WRITE);

	if (done)
		__atomic_store_n(&writable_bytes, rounded, __ATOMIC_RELEASE);
	errno = saved;
	return done;
}

void *rt_record_new(enum bbprof_kind kind, size_t bytes)
{
	struct bbprof_segment *segment = rt_process.segment;
	uint64_t aligned_bytes =
		(bytes + RECORD_ALIGNMENT - 1) / RECORD_ALIGNMENT * RECORD_ALIGNMENT;
	uint64_t offset = __atomic_fetch_add(&segment->used_bytes, aligned_bytes, __ATOMIC_RELAXED);

	if (offset + aligned_bytes > segment->bytes || bytes > UINT32_MAX ||
	    !make_writable(segment, offset + aligned_bytes)) {
		rt_set_error_flag(BBPROF_TROUBLE_FULL);
		return NULL;
	}

	struct bbprof_record *record = (void *)((char *)segment + offset);

	record->kind = kind;
	record->bytes = (uint32_t)bytes;
	return record;
}

void rt_record_publish(struct bbprof_record *record)
{
	uint64_t *newest = &rt_process.segment->newest;

	record->older = __atomic_load_n(newest, __ATOMIC_RELAXED);
	while (!__atomic_compare_exchange_n(newest, &record->older, rt_offset(record), true,
					    __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
		;
}

/* Maps the segment that the environment names. Returns NULL if there is no valid one. */
static struct bbprof_segment *attach(void)
{
	const char *path = getauxval(AT_SECURE) ? NULL : getenv(BBPROF_SEGMENT_VARIABLE);
	struct bbprof_segment *segment;
	struct stat info;

	/* A stale /proc path may lead to any file, such as a device, so check before opening. */
	if (!path || stat(path, &info) || !S_ISREG(info.st_mode) || !info.st_size ||
	    info.st_size % WRITABLE_STEP_BYTES)
		return NULL;

	int fd = open(path, O_RDWR | O_CLOEXEC);

	if (fd < 0)
		return NULL;
	segment = mmap(NULL, (size_t)info.st_size, PROT_NONE, MAP_SHARED, fd, 0);
	close(fd);
	if (segment == MAP_FAILED)
		return NULL;
	if (!make_writable(segment, sizeof(*segment)) || segment->magic != BBPROF_SEGMENT_MAGIC ||
	    segment->bytes != (uint64_t)info.st_size) {
		munmap(segment, (size_t)info.st_size);
		return NULL;
	}
	madvise(segment, (size_t)info.st_size, MADV_DONTDUMP);
	return segment;
}

/* Returns the address range of the executable's loadable segments. */
static struct bbprof_range find_image(void)
{
	const ElfW(Phdr) *headers = (const void *)getauxval(AT_PHDR);
	uint64_t low = UINT64_MAX, high = 0, bias = 0;

	for (size_t i = 0; headers && i < getauxval(AT_PHNUM); i++) {
		uint64_t start = headers[i].p_vaddr, end = start + headers[i].p_memsz;

		if (headers[i].p_type == PT_LOAD) {
			low = start < low ? start : low;
			high = end > high ? end : high;
		}
	}
	/* A static PIE has no PT_PHDR, but the headers are in its first page. */
	if (high)
		bias = ((uint64_t)headers & -getauxval(AT_PAGESZ)) - low;
	for (size_t i = 0; high && i < getauxval(AT_PHNUM); i++) {
		if (headers[i].p_type == PT_PHDR)
			bias = (uint64_t)headers - headers[i].p_vaddr;
	}
	return high ? (struct bbprof_range){ bias + low, high - low } : (struct bbprof_range){ 0 };
}

/*
 * Returns the range that the main stack can grow to. The kernel puts the program's name at the top
 * of the stack, and maps nothing else within RLIMIT_STACK below it.
 */
static struct bbprof_range find_main_stack(void)
{
	uint64_t page = getauxval(AT_PAGESZ), top = (getauxval(AT_EXECFN) + page) & -page;
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_STACK, &limit);

	uint64_t bytes = limit.rlim_cur < MAX_STACK_BYTES ? limit.rlim_cur : MAX_STACK_BYTES;

	return (struct bbprof_range){ top - bytes, bytes };
}

/* Returns the nanoseconds that one read of the clock takes, as the best of several batches. */
static uint64_t measure_clock(void)
{
	const int reads = 32;
	uint64_t min_ns = UINT64_MAX;

	for (int batch = 0; batch < 8; batch++) {
		uint64_t start_ns = rt_now_ns(), end_ns = start_ns;

		for (int i = 0; i < reads; i++)
			end_ns = rt_now_ns();
		min_ns = end_ns - start_ns < min_ns ? end_ns - start_ns : min_ns;
	}
	return (min_ns + reads / 2) / reads;
}

static void publish_process(void)
{
	rt_process.record = rt_record_new(BBPROF_PROCESS, sizeof(*rt_process.record));
	if (!rt_process.record)
		return;
	rt_process.record->pid = (uint64_t)getpid();
	rt_record_publish(&rt_process.record->record);
}

/* Holds the lock across fork(), so that the child does not get half-updated tables. */
static void before_fork(void)
{
	rt_busy = true;
	rt_lock();
}

static void after_fork_in_parent(void)
{
	rt_unlock();
	rt_busy = false;
}

static void after_fork_in_child(void)
{
	rt_unlock();
	if (rt_process.segment) {
		publish_process();
		rt_spawned_clear();
		rt_thread_forked();
	}
	rt_busy = false;
}

static void use_segment(struct bbprof_segment *segment)
{
	rt_process.segment = segment;
	if (!segment)
		return;
	rt_process.image = find_image();
	rt_process.main_stack = find_main_stack();
	rt_process.clock_cost_ns = measure_clock();
	rt_threads_init();
	publish_process();
}

static void init_process(void)
{
	started = true;
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
	use_segment(attach());
}

static struct bbprof_segment *make_private_segment(void)
{
	for (uint64_t bytes = MAX_PRIVATE_BYTES; bytes >= WRITABLE_STEP_BYTES; bytes /= 16) {
		struct bbprof_segment *segment = mmap(
			NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

		if (segment == MAP_FAILED || !make_writable(segment, sizeof(*segment)))
			continue;
		*segment =
			(struct bbprof_segment){ .bytes = bytes, .used_bytes = 4096, .period = 1 };
		return segment;
	}
	return NULL;
}

void rt_enable_regions(void)
{
	if (rt_busy)
		return;
	rt_busy = true;
	rt_lock();
	if (!started)
		init_process();
	if (!rt_process.segment)
		use_segment(make_private_segment());
	rt_unlock();
	rt_busy = false;
}

/*
 * Records the end of the process. It runs at exit(), or when dlclose() unloads the library that
 * holds this copy of the runtime.
 */
__attribute__((destructor(101))) static void finish_process(void)
{
	if (!rt_process.record)
		return;
	rt_process.record->ended_ns = rt_now_ns();
	if (rt_self && !rt_busy)
		rt_regions_add_open_events(rt_self);
	rt_threads_deinit();
}

static void publish_names(const char *names, size_t bytes)
{
	struct bbprof_record *record = rt_record_new(BBPROF_NAMES, sizeof(*record) + bytes + 1);

	if (!record)
		return;
	memcpy(record + 1, names, bytes);
	rt_record_publish(record);
}

void bbprof_rt_load_v1(struct rt_module *module)
{
	int saved = errno;

	if (rt_busy)
		return;
	rt_busy = true;
	rt_lock();
	if (!started)
		init_process();
	if (!module->id && module_count + 1 < RT_MAX_MODULES) {
		module->id = ++module_count;
		rt_clones_add(module);
		if (rt_process.segment && module->names_bytes)
			publish_names(module->names, module->names_bytes);
	} else if (!module->id) {
		rt_set_error_flag(BBPROF_TROUBLE_FULL);
	}
	rt_unlock();
	rt_busy = false;
	errno = saved;
}

void bbprof_rt_unload(struct rt_module *module)
{
	struct bbprof_range image = rt_process.image;

	/* A module of the executable stays mapped, and other threads may still be running it. */
	if (rt_busy || (uint64_t)module - image.start < image.bytes)
		return;
	rt_busy = true;
	rt_lock();
	rt_clones_remove(module);
	rt_unlock();
	rt_busy = false;
}

/* Returns a new ID for the region @name, or 0 on failure. The caller holds the lock. */
static uint64_t add_region(const char *name)
{
	size_t bytes = strlen(name) + 1;
	/* Copy the name into an unpublished record, since its library may be unloaded. */
	struct bbprof_record *copy = region_count + 1 < RT_MAX_REGIONS ?
					     rt_record_new(BBPROF_NAMES, sizeof(*copy) + bytes) :
					     NULL;

	if (!copy) {
		rt_set_error_flag(BBPROF_TROUBLE_FULL);
		return 0;
	}
	region_names[++region_count] = memcpy(copy + 1, name, bytes);
	return region_count;
}

uint64_t rt_region_of(struct rt_site *site)
{
	uint64_t region = __atomic_load_n(&site->region, __ATOMIC_ACQUIRE);

	if (region)
		return region;
	rt_lock();
	for (region = region_count; region && strcmp(region_names[region], site->name) != 0;)
		region--;
	region = region ?: add_region(site->name);
	__atomic_store_n(&site->region, region, __ATOMIC_RELEASE);
	rt_unlock();
	return region;
}

const char *rt_region_name(uint64_t region)
{
	return region_names[region];
}
