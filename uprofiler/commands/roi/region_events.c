#include "commands/roi/region_events.h"

#include "trial/perf_counters.h"

static struct error *add_slot(struct bbprof_segment *segment, string_list *names, const char *name,
			      const struct perf_event_attr *attributes)
{
	if (segment->event_count == BBPROF_MOST_EVENTS)
		return error_new(
			STATUS_USAGE,
			"count the others in another run; a hardware event counts once for "
			"each type of core",
			"a run can count at most %d events", BBPROF_MOST_EVENTS);
	memcpy(segment->events[segment->event_count++], attributes, sizeof(*attributes));
	vec_push(names, xstrdup(name));
	return NULL;
}

static struct error *add_for_each_pmu(struct bbprof_segment *segment, string_list *names,
				      const struct counted_event *event, const core_pmu_list *pmus)
{
	const char *name = event->name;

	vec_each(pmu, pmus) {
		struct pmu_event bound = event->pmu;

		if (!pmu_bind(&bound, pmu))
			return error_new(
				STATUS_MACHINE,
				"use a raw code such as r17, or on Arm a name that \"bbprof "
				"counters\" lists",
				"\"%s\" cannot be counted on every type of core here", event->name);

		struct perf_event_attr attributes = perf_counters_attributes(&bound);

		/* Time on other cores would look like multiplexing, so no count is scaled. */
		attributes.read_format = 0;
		attributes.pinned = 1;
		TRY(add_slot(segment, names, name, &attributes));
		name = "";
	}
	return NULL;
}

struct error *region_events_configure(const char *list, struct bbprof_segment *segment,
				      string_list *names)
{
	CLEANUP(perf_counters_deinit) struct perf_counters events = { 0 };
	core_pmu_list pmus AUTO_VEC = pmu_list_core_pmus();

	TRY(perf_counters_init(&events, list));
	vec_each(event, &events.list) {
		struct perf_event_attr attributes = perf_counters_attributes(&event->pmu);

		if (pmus.count > 1 && pmu_is_core_event(&event->pmu))
			TRY(add_for_each_pmu(segment, names, event, &pmus));
		else
			TRY(add_slot(segment, names, event->name, &attributes));
	}
	return NULL;
}
