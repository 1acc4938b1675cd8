/* The module, through its device, as the witness sees it. */
#include <errno.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "subject.h"

static char data[3 << 16] = { 1 };

static char *map(size_t pages, int flags, int fd)
{
	char *memory = mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE,
			    flags | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	assert_true(memory != MAP_FAILED);
	return memory;
}

static long peek(void *address)
{
	return *(volatile unsigned char *)address;
}

static long poke(void *address)
{
	return ++*(volatile unsigned char *)address;
}

static struct kprofiler_check check(int device, uint64_t *first_lost)
{
	struct kprofiler_check answer = { KPROFILER_VERSION, first_lost != NULL,
					  .addresses = (uintptr_t)first_lost };

	assert_int_equal(ioctl(device, KPROFILER_IOC_CHECK, &answer), 0);
	return answer;
}

/* On arm64 the witness sees a page only once it has been accessed. */
static void assert_only_uncached(struct subject subject, void *address, size_t pages)
{
	bool has;

	subject_call(subject, peek, address);
	assert_int_equal(subject_uncached(subject, address, &has), pages);
	assert_int_equal(has, pages > 0);
}

TEST(every_kind_of_private_page_loses_its_cache_and_keeps_its_data)
{
	char stack = 5, *heap = scoped(xcalloc(1, 1)), *untouched = map(1, MAP_PRIVATE, -1);
	void *places[] = { heap, &stack, data + PAGE, untouched, (void *)peek, (void *)strlen };
	struct subject subject = subject_start(true), bystander = subject_start(false);

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		struct kprofiler_range range = range_at(places[i], 1);
		long expected = peek(places[i]);
		int device = open_device();

		assert_int_equal(uncache(device, subject.pid, &range, 1), 0);
		assert_only_uncached(subject, places[i], 1);
		assert_only_uncached(bystander, places[i], 0);
		assert_int_equal(pinned_pages(), 1);
		assert_int_equal(subject_call(subject, peek, places[i]), expected);
		if (range.mapping & KPROFILER_MAP_WRITE)
			expected = subject_call(subject, poke, places[i]);
		assert_int_equal(check(device, NULL).lost_pages, 0);

		close(device);
		assert_only_uncached(subject, places[i], 0);
		assert_int_equal(subject_call(subject, peek, places[i]), expected);
		assert_nothing_held();
	}
	subject_end(bystander);
	subject_end(subject);
}

static long thp_events(void)
{
	const char *key = "thp_split_pmd ";

	return strtol(strstr(read_file("/proc/vmstat", NULL), key) + strlen(key), NULL, 10);
}

static long fill_huge_page(void *start)
{
	size_t bytes = PAGE * PAGE / 8;

	madvise(start, bytes, MADV_HUGEPAGE);
	memset(start, 7, bytes);
	return 0;
}

TEST(one_page_of_a_transparent_huge_page_loses_its_cache)
{
	require(!access("/sys/kernel/mm/transparent_hugepage/enabled", F_OK), "thp",
		"this kernel has no transparent huge pages");
	write_text("/sys/kernel/mm/transparent_hugepage/enabled", "always");

	size_t bytes = PAGE * PAGE / 8;
	char *capacity = map(2 * bytes / PAGE, MAP_PRIVATE, -1),
	     *huge = capacity + bytes - (uintptr_t)capacity % bytes;
	struct kprofiler_range range = range_at(huge + 5 * PAGE, 1);
	struct subject subject = subject_start(true);
	AUTO_CLOSE int device = open_device();

	subject_call(subject, fill_huge_page, huge);

	long splits = thp_events();

	assert_int_equal(uncache(device, subject.pid, &range, 1), 0);
	assert_true(thp_events() > splits);
	assert_only_uncached(subject, huge + 5 * PAGE, 1);
	assert_int_equal(subject_call(subject, peek, huge + 5 * PAGE), 7);
	subject_end(subject);
	assert_nothing_held();
	munmap(capacity, 2 * bytes);
}

TEST(some_pages_can_be_restored_and_the_rest_stay)
{
	char *memory = map(300, MAP_PRIVATE, -1);
	struct kprofiler_range all = range_at(memory, 300), max = range_at(memory + PAGE, 298);
	struct kprofiler_request restore = request_for(0, &max, 1);
	struct subject subject = subject_start(true);
	AUTO_CLOSE int device = open_device();

	assert_int_equal(uncache(device, subject.pid, &all, 1), 0);
	assert_only_uncached(subject, memory, 300);
	assert_int_equal(send_request(device, KPROFILER_IOC_RESTORE, &restore), 0);
	assert_only_uncached(subject, memory + 299 * PAGE, 2);
	assert_int_equal(check(device, NULL).held_pages, 2);

	/* The end of the process undoes the rest, though the file stays open. */
	subject_end(subject);
	assert_nothing_held();
	subject = subject_start(true);
	assert_int_equal(uncache(device, subject.pid, &all, 1), 0);
	subject_end(subject);
}

static long protect(void *page)
{
	mprotect(page, PAGE, PROT_READ);
	return (long)page;
}

static long discard(void *page)
{
	madvise(page, PAGE, MADV_DONTNEED);
	return (long)page;
}

static long move(void *page)
{
	return (long)mremap(page, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, (char *)page + PAGE);
}

static long spawn(void *page)
{
	if (!fork())
		_exit(0);
	wait(NULL);
	return (long)page;
}

TEST(a_page_that_the_target_changes_is_cached_again_and_reported)
{
	long (*const changes[])(void *) = { protect, discard, move, spawn };
	char *page = map(2, MAP_PRIVATE, -1);
	struct kprofiler_range range = range_at(page, 1);
	AUTO_CLOSE int device = open_device();

	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		struct subject subject = subject_start(true);
		uint64_t lost = 0;

		assert_int_equal(uncache(device, subject.pid, &range, 1), 0);
		assert_only_uncached(subject, (void *)subject_call(subject, changes[i], page), 0);
		assert_int_equal(check(device, &lost).lost_pages, 1);
		assert_int_equal(lost, range.start);
		subject_end(subject);
	}
	assert_nothing_held();
}

struct refusal {
	struct kprofiler_range range;
	int error;
	enum kprofiler_refusal reason;
};

/* The bad range follows a good one, which must stay cached. */
static void assert_refused(struct subject subject, struct kprofiler_range good, struct refusal bad)
{
	struct kprofiler_range ranges[] = { good, bad.range };
	struct kprofiler_request request = request_for(subject.pid, ranges, 2);
	AUTO_CLOSE int device = open_device();

	assert_int_equal(send_request(device, KPROFILER_IOC_UNCACHE, &request), bad.error);
	assert_int_equal(request.refusal, bad.reason);
	assert_int_equal(request.refused_range, 1);
	assert_nothing_held();
}

TEST(bad_ranges_are_refused_by_name_and_change_nothing)
{
	AUTO_CLOSE int file = open("one-page", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	char *low = mmap((void *)(1L << 28), 200 * PAGE, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	char *private = map(2, MAP_PRIVATE, -1), *past_end = map(2, MAP_PRIVATE, file);
	uint64_t at = (uintptr_t) private;
	struct kprofiler_range good = range_at(low, 200);
	const struct refusal cases[] = {
		{ { at + 1, PAGE, 0, READ_WRITE, 0 }, EINVAL, KPROFILER_REFUSED_MALFORMED },
		{ { at, 100, 0, READ_WRITE, 0 }, EINVAL, KPROFILER_REFUSED_MALFORMED },
		{ { at, 0, 0, READ_WRITE, 0 }, EINVAL, KPROFILER_REFUSED_MALFORMED },
		{ { at, -PAGE, 0, READ_WRITE, 0 }, EINVAL, KPROFILER_REFUSED_MALFORMED },
		{ { at, PAGE, 0, 1 << 9, 0 }, EINVAL, KPROFILER_REFUSED_MALFORMED },
		{ range_at(low + PAGE, 1), EINVAL, KPROFILER_REFUSED_ORDER },
		{ { 1L << 30, PAGE, 0, READ_WRITE, 0 }, EFAULT, KPROFILER_REFUSED_UNMAPPED },
		{ { -2 * PAGE, PAGE, 0, READ_WRITE, 0 }, EFAULT, KPROFILER_REFUSED_UNMAPPED },
		{ { at, PAGE, 0, KPROFILER_MAP_READ, 0 }, ESTALE, KPROFILER_REFUSED_MISMATCH },
		{ range_at(map(1, MAP_SHARED, -1), 1), EOPNOTSUPP, KPROFILER_REFUSED_SHARED },
		{ range_at((void *)getauxval(AT_SYSINFO_EHDR), 1), EOPNOTSUPP,
		  KPROFILER_REFUSED_DEVICE },
		{ range_at(map(1, MAP_PRIVATE | MAP_HUGETLB | MAP_NORESERVE, -1), 1), EOPNOTSUPP,
		  KPROFILER_REFUSED_HUGETLB },
		/* This one fails only after the good range has been changed. */
		{ range_at(past_end, 2), EFAULT, KPROFILER_REFUSED_UNMAPPED },
	};

	assert_int_equal(ftruncate(file, (off_t)PAGE), 0);

	struct subject subject = subject_start(true);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_refused(subject, good, cases[i]);
	assert_only_uncached(subject, low, 0);
	subject_end(subject);
}

TEST(bad_requests_are_refused)
{
	size_t all_memory = sysconf(_SC_PHYS_PAGES);
	char *memory = map(all_memory, MAP_PRIVATE | MAP_NORESERVE, -1);
	struct kprofiler_range one = range_at(memory, 1), vast = range_at(memory, all_memory);
	struct subject subject = subject_start(true), other = subject_start(true);
	struct subject untraced = subject_start(false);
	struct kprofiler_request request = request_for(subject.pid, &one, 1);
	AUTO_CLOSE int device = open_device();
	AUTO_CLOSE int second = open_device();

	request.version++;
	assert_int_equal(send_request(device, KPROFILER_IOC_UNCACHE, &request), EPROTO);
	assert_int_equal(send_request(device, KPROFILER_IOC_UNCACHE, NULL), EFAULT);
	assert_int_equal(send_request(device, _IO(0xBB, 99), &request), ENOTTY);
	assert_int_equal(uncache(device, subject.pid, NULL, 1), EFAULT);
	assert_int_equal(uncache(device, subject.pid, &one, KPROFILER_MAX_RANGES + 1), E2BIG);
	assert_int_equal(uncache(device, subject.pid, &vast, 1), E2BIG);
	assert_int_equal(uncache(device, untraced.pid, &one, 1), EPERM);
	assert_int_equal(uncache(device, getpid(), &one, 1), EPERM);
	assert_int_equal(uncache(device, -1, &one, 1), ESRCH);
	assert_nothing_held();

	assert_int_equal(uncache(device, subject.pid, &one, 1), 0);
	assert_int_equal(uncache(device, subject.pid, &one, 1), EEXIST);
	assert_int_equal(uncache(device, other.pid, &one, 1), EBUSY);
	assert_int_equal(uncache(second, subject.pid, &one, 1), EBUSY);
	assert_only_uncached(subject, memory, 1);

	/* Dead, and then reaped too. */
	kill(other.pid, SIGKILL);
	assert_int_equal(waitid(P_PID, other.pid, &(siginfo_t){ 0 }, WEXITED | WNOWAIT), 0);
	assert_int_equal(uncache(second, other.pid, &one, 1), ESRCH);
	subject_end(other);
	assert_int_equal(uncache(second, other.pid, &one, 1), ESRCH);
	subject_end(untraced);
	subject_end(subject);
	munmap(memory, all_memory * PAGE);
}

TEST(the_capability_is_needed_to_open_to_call_and_to_map)
{
	AUTO_CLOSE int device = open_device();
	struct kprofiler_info info;

	assert_int_equal(fchmod(device, 0666) || seteuid(NOBODY), 0);

	int opening = open("/dev/" KPROFILER_NAME, O_RDWR) < 0 ? errno : 0;
	int calling = ioctl(device, KPROFILER_IOC_INFO, &info) ? errno : 0;
	int mapping = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, device, 0) == MAP_FAILED ? errno : 0;

	assert_int_equal(seteuid(0) || fchmod(device, 0600), 0);
	assert_int_equal(opening, EPERM);
	assert_int_equal(calling, EPERM);
	assert_int_equal(mapping, EPERM);
}
