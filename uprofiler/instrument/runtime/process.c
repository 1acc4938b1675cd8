/* A process's share of the segment: attaching, records, modules and the names of regions. */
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

/* Records of different threads must not share a cache line, or a pair of them. */
#define RECORD_ALIGNMENT 128
#define WRITABLE_STEP_BYTES (256ULL << 10)
#define MAX_PRIVATE_BYTES (4ULL << 30)
#define LARGEST_STACK_BYTES (4ULL << 30)

struct rt_process rt_process;
RT_THREAD_LOCAL volatile bool rt_busy;

static bool locked, started;
static uint64_t module_count, region_count, writable_bytes;
static const char *region_names[RT_MAX_REGIONS];

void rt_lock(void)
{
	/* It sleeps, so that a real-time thread cannot starve the holder. */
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

void rt_set_error_flag(enum bbprof_trouble trouble)
{
	if (rt_process.segment)
		__atomic_fetch_or(&rt_process.segment->troubles, trouble, __ATOMIC_RELAXED);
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

/* The rest stays inaccessible, or mlockall() would fill all of the segment with memory. */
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
	uint64_t capacity = (bytes + RECORD_ALIGNMENT - 1) / RECORD_ALIGNMENT * RECORD_ALIGNMENT;
	uint64_t offset = __atomic_fetch_add(&segment->used_bytes, capacity, __ATOMIC_RELAXED);

	if (offset + capacity > segment->bytes || bytes > UINT32_MAX ||
	    !make_writable(segment, offset + capacity)) {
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

static struct bbprof_segment *attach(void)
{
	const char *path = getauxval(AT_SECURE) ? NULL : getenv(BBPROF_SEGMENT_VARIABLE);
	struct bbprof_segment *segment = MAP_FAILED;
	struct stat info;

	/* An old path of /proc may lead to any file, which must not even be opened. */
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

/* The kernel puts the program's name at the stack's top, and maps nothing within its limit. */
static struct bbprof_range find_main_stack(void)
{
	uint64_t page = getauxval(AT_PAGESZ), top = (getauxval(AT_EXECFN) + page) & -page;
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_STACK, &limit);

	uint64_t bytes =
		limit.rlim_cur < LARGEST_STACK_BYTES ? limit.rlim_cur : LARGEST_STACK_BYTES;

	return (struct bbprof_range){ top - bytes, bytes };
}

static uint64_t measure_clock(void)
{
	const int reads = 32;
	uint64_t min_ns = UINT64_MAX;

	for (int round = 0; round < 8; round++) {
		uint64_t start_ns = rt_now_ns(), end_ns = start_ns;

		for (int i = 0; i < reads; i++)
			end_ns = rt_now_ns();
		min_ns = end_ns - start_ns < min_ns ? end_ns - start_ns : min_ns;
	}
	return (min_ns + reads / 2) / reads;
}

static void announce(void)
{
	rt_process.record = rt_record_new(BBPROF_PROCESS, sizeof(*rt_process.record));
	if (!rt_process.record)
		return;
	rt_process.record->pid = (uint64_t)getpid();
	rt_record_publish(&rt_process.record->record);
}

/* The child must not get tables that another thread is changing. */
static void before_fork(void)
{
	rt_busy = true;
	rt_lock();
}

static void in_parent(void)
{
	rt_unlock();
	rt_busy = false;
}

static void in_child(void)
{
	rt_unlock();
	if (rt_process.segment) {
		announce();
		rt_spawned_forget();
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
	announce();
}

static void start(void)
{
	started = true;
	pthread_atfork(before_fork, in_parent, in_child);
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

void rt_follow_regions(void)
{
	if (rt_busy)
		return;
	rt_busy = true;
	rt_lock();
	if (!started)
		start();
	if (!rt_process.segment)
		use_segment(make_private_segment());
	rt_unlock();
	rt_busy = false;
}

/* At exit(), and when a library that holds this copy of the runtime is closed. */
__attribute__((destructor(101))) static void finish(void)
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
		start();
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

	/* The program's own code stays, and other threads may be using it. */
	if (rt_busy || (uint64_t)module - image.start < image.bytes)
		return;
	rt_busy = true;
	rt_lock();
	rt_clones_remove(module);
	rt_unlock();
	rt_busy = false;
}

static uint64_t add_region(const char *name)
{
	size_t bytes = strlen(name) + 1;
	/* The copy outlives a library that is closed. It is never published. */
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
