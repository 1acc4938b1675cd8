#include "tracee/encoding.h"

#include <perfmon/pfmlib_perf_event.h>
#include <string.h>

_Static_assert(sizeof(struct perf_event_attr) <= sizeof(struct encoding), "it must fit");

const bool encoding_is_built = true;

struct error *encoding_find(const char *name, struct encoding *encoding)
{
	struct perf_event_attr attributes = { .size = PERF_ATTR_SIZE_VER2 };
	pfm_perf_encode_arg_t request = { .attr = &attributes, .size = sizeof(request) };
	int status = pfm_initialize();

	if (status != PFM_SUCCESS)
		return error_new(STATUS_MACHINE, "leave --events out",
				 "cannot count events here: %s", pfm_strerror(status));
	status = pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_PERF_EVENT, &request);
	if (status != PFM_SUCCESS)
		return error_new(
			STATUS_USAGE,
			"give names that libpfm4 has for this processor, such as cache-misses, "
			"instructions or task-clock",
			"cannot count \"%s\": %s", name, pfm_strerror(status));
	*encoding = (struct encoding){ 0 };
	memcpy(encoding, &attributes, sizeof(attributes));
	return NULL;
}
