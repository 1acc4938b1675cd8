#include "platform/module_client.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/utsname.h>

#include "platform/capability.h"
#include "util/file.h"
#include "util/signals.h"

#define DEVICE "/dev/" KPROFILER_NAME
#define LOAD_HINT                                                   \
	"sudo modprobe " KPROFILER_NAME                             \
	" with bbprof-dkms installed, or in the source tree: make " \
	"module && sudo insmod build/module/" KPROFILER_NAME ".ko"
#define RELOAD_HINT "sudo rmmod " KPROFILER_NAME "; " LOAD_HINT
#define USE_EVICT "use --backend evict"

/* Returns the kernel release that the module beside this program was built for, or NULL. */
static char *module_kernel_release(void)
{
	const char key[] = "vermagic=";
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
	AUTO_FREE char *path = xasprintf("%.*s/module/" KPROFILER_NAME ".ko",
					 self ? (int)(strrchr(self, '/') - self) : 0, self ?: "");
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t bytes;
	AUTO_FREE char *image = fd < 0 ? NULL : file_read_fd(fd, 64 << 20, &bytes);
	const char *magic = image ? memmem(image, bytes, key, strlen(key)) : NULL;

	if (!magic)
		return NULL;
	magic += strlen(key);
	return xasprintf("%.*s", (int)strcspn(magic, " "), magic);
}

bool module_is_loaded(void)
{
	return !access("/sys/module/" KPROFILER_NAME, F_OK);
}

static struct error *explain_missing_device(void)
{
	AUTO_FREE char *lockdown = file_read("/sys/kernel/security/lockdown");
	AUTO_FREE char *signatures = file_read("/sys/module/module/parameters/sig_enforce");
	AUTO_FREE char *release = module_kernel_release();
	struct utsname system = { 0 };

	uname(&system);
	if (module_is_loaded())
		return error_new(STATUS_MACHINE,
				 "if this is a container, give it access to " DEVICE,
				 "the kprofiler module is loaded, but there is no " DEVICE);
	if (file_read_number(1, "/proc/sys/kernel/modules_disabled"))
		return error_new(
			STATUS_MACHINE,
			"boot a kernel that loads modules, or work without the module",
			"the kprofiler module is not loaded, and this kernel loads no modules");
	if ((lockdown && !strstr(lockdown, "[none]")) || (signatures && signatures[0] == 'Y'))
		return error_new(STATUS_MACHINE,
				 "sign it with a key enrolled by mokutil, or turn Secure Boot off",
				 "the kprofiler module is not loaded, and this kernel is locked "
				 "down to signed modules");
	if (release && strcmp(release, system.release) != 0)
		return error_new(STATUS_MACHINE, "build it for this kernel: " LOAD_HINT,
				 "the kprofiler module was built for Linux %s, and this is %s",
				 release, system.release);
	return error_new(STATUS_MACHINE, "to load it: " LOAD_HINT,
			 "the kprofiler module is not loaded");
}

struct error *module_check_info(const struct kprofiler_info *info)
{
	if (info->version == KPROFILER_VERSION)
		return NULL;
	return error_new(STATUS_MACHINE, RELOAD_HINT,
			 "the loaded kprofiler module has interface version %u, and this bbprof "
			 "needs version %d",
			 info->version, KPROFILER_VERSION);
}

struct error *module_open(int *fd)
{
	struct kprofiler_info info;

	capability_raise(CAP_SYS_ADMIN);
	*fd = open(DEVICE, O_RDWR | O_CLOEXEC);
	if (*fd < 0 && (errno == ENOENT || errno == ENODEV || errno == ENXIO))
		return explain_missing_device();
	if (*fd < 0)
		return error_errno(STATUS_MACHINE,
				   "the module needs CAP_SYS_ADMIN and access to the "
				   "device: run bbprof as root",
				   "cannot open " DEVICE);
	if (ioctl(*fd, KPROFILER_IOC_INFO, &info))
		return error_errno(STATUS_MACHINE, RELOAD_HINT,
				   DEVICE " does not report its version");
	return module_check_info(&info);
}

static struct error *explain_refusal(const struct kprofiler_request *request)
{
	static const char *const reasons[] = {
		[KPROFILER_REFUSED_MALFORMED] = "the range is empty, unaligned or too large",
		[KPROFILER_REFUSED_ORDER] = "the range overlaps the one before it",
		[KPROFILER_REFUSED_UNMAPPED] = "it is not mapped",
		[KPROFILER_REFUSED_MISMATCH] = "its mapping has changed",
		[KPROFILER_REFUSED_SHARED] = "it is a shared mapping",
		[KPROFILER_REFUSED_DEVICE] = "it is device memory, or another special mapping",
		[KPROFILER_REFUSED_HUGETLB] = "it is a hugetlb mapping",
		[KPROFILER_REFUSED_HELD] = "it is non-cacheable already",
	};
	const struct kprofiler_range *ranges = (const void *)(uintptr_t)request->ranges;
	struct error *error = error_new(
		STATUS_FAILED, "use --regions to leave out that kind of memory, or " USE_EVICT,
		"cannot make the memory at 0x%" PRIx64 " non-cacheable: %s",
		(uint64_t)ranges[request->refused_range].start,
		request->refusal < ARRAY_SIZE(reasons) ? reasons[request->refusal] :
							 "it was refused");

	/* Another thread may have changed the mapping just now. */
	if (request->refusal == KPROFILER_REFUSED_UNMAPPED ||
	    request->refusal == KPROFILER_REFUSED_MISMATCH)
		return error_because(CAUSE_AGAIN, error);
	return error;
}

struct error *module_explain(const struct kprofiler_request *request, int number)
{
	if (request->refusal != KPROFILER_REFUSED_NOTHING)
		return explain_refusal(request);
	switch (number) {
	case EPROTO:
		return error_new(STATUS_MACHINE, RELOAD_HINT,
				 "the kprofiler module has a different interface version");
	case EPERM:
		return error_new(STATUS_MACHINE, "run bbprof as root",
				 "the kprofiler module accepts requests only from a tracer that "
				 "has CAP_SYS_ADMIN");
	case ESRCH:
		return error_because(CAUSE_CRASHED,
				     error_new(STATUS_FAILED, "check whether it was killed",
					       "the target ended while it was being prepared"));
	case E2BIG:
		return error_new(STATUS_MACHINE,
				 "select fewer pages with --regions, or use --mode drop",
				 "the kprofiler module takes at most %u address ranges, covering "
				 "at most half of the machine's memory",
				 KPROFILER_MAX_RANGES);
	default:
		errno = number;
		return error_errno(STATUS_FAILED, "check the free memory, and the kernel's log",
				   "the kprofiler module could not change the pages");
	}
}

static struct error *send_request(int fd, unsigned long call, pid_t tid,
				  const struct kprofiler_range *ranges, size_t count)
{
	struct kprofiler_request request = { KPROFILER_VERSION, tid, (uintptr_t)ranges,
					     .count = MIN(count, UINT32_MAX) };

	if (!ioctl(fd, call, &request))
		return NULL;
	return signals_check() ?: module_explain(&request, errno);
}

struct error *module_uncache(int fd, pid_t tid, const struct kprofiler_range *ranges, size_t count)
{
	return count ? send_request(fd, KPROFILER_IOC_UNCACHE, tid, ranges, count) : NULL;
}

struct error *module_restore(int fd, const struct kprofiler_range *ranges, size_t count)
{
	return send_request(fd, KPROFILER_IOC_RESTORE, 0, ranges, count);
}

struct error *module_count_lost(int fd, uint64_t *count, remote_addr *first)
{
	struct kprofiler_check check = { KPROFILER_VERSION, 1, .addresses = (uintptr_t)first };

	if (ioctl(fd, KPROFILER_IOC_CHECK, &check))
		return module_explain(&(struct kprofiler_request){ 0 }, errno);
	*count = check.lost_pages;
	return NULL;
}
