#include "platform/pmu_libpfm.h"

#include <perfmon/pfmlib_perf_event.h>

const bool libpfm_is_built = true;

struct error *libpfm_find_event(const char *name, struct pmu_event *event)
{
	struct perf_event_attr attributes = { .size = PERF_ATTR_SIZE_VER2 };
	pfm_perf_encode_arg_t request = { .attr = &attributes, .size = sizeof(request) };
	int status = pfm_initialize();

	if (status != PFM_SUCCESS)
		return error_new(STATUS_MACHINE, "give " PMU_OWN_NAMES,
				 "cannot look up the event \"%s\" here: %s", event->name,
				 pfm_strerror(status));
	/* The default level is the hypervisor's, so user and kernel are set only if @name asks. */
	status = pfm_get_os_event_encoding(name, PFM_PLMH, PFM_OS_PERF_EVENT, &request);
	if (status != PFM_SUCCESS)
		return error_new(STATUS_USAGE,
				 "give " PMU_OWN_NAMES ", or libpfm4's name for this processor",
				 "unknown event \"%s\": %s", event->name, pfm_strerror(status));
	event->type = attributes.type;
	event->config = attributes.config;
	event->config1 = attributes.config1;
	event->levels |= (attributes.exclude_user ? 0 : PMU_USER) |
			 (attributes.exclude_kernel ? 0 : PMU_KERNEL);
	return NULL;
}
