/* Stands in for pmu_libpfm.c in a build without libpfm4. */
#include "platform/pmu_libpfm.h"

const bool libpfm_is_built;

struct error *libpfm_find_event(UNUSED const char *name, struct pmu_event *event)
{
	return error_new(STATUS_MACHINE,
			 "give " PMU_OWN_NAMES ", or install libpfm4-dev and build bbprof again",
			 "unknown event \"%s\": this bbprof was built without libpfm4",
			 event->name);
}
