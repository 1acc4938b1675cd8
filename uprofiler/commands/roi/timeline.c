#include "commands/roi/timeline.h"

#include <math.h>

/* At this many steps, every other one is dropped, which bounds the size of the result. */
#define MAX_STEPS 512
/* Only this many regions, the largest, get a curve in the result. */
#define MAX_CURVES 64

uint64_t timeline_next_ns(const struct timeline *timeline)
{
	return (timeline->steps.count ? timeline->steps.at[timeline->steps.count - 1].time_ns : 0) +
	       timeline->step_ns;
}

void timeline_add(struct timeline *timeline, const struct segment *segment, uint64_t time_ns)
{
	struct timeline_step step = { time_ns, segment->regions.count,
				      xcalloc(segment->regions.count + 1, sizeof(double)) };

	vec_each(stats, &segment->region_stats)
		step.bytes[stats->region] += (double)stats->bytes;
	vec_append(&timeline->steps, step);
	if (timeline->steps.count < MAX_STEPS)
		return;
	for (size_t i = 0; i < MAX_STEPS / 2; i++) {
		free(timeline->steps.at[2 * i].bytes);
		timeline->steps.at[i] = timeline->steps.at[2 * i + 1];
	}
	timeline->steps.count = MAX_STEPS / 2;
	timeline->step_ns *= 2;
}

static double bytes_at(const struct timeline_step *step, size_t region)
{
	return region < step->regions ? step->bytes[region] : 0;
}

static void list_curve(const struct timeline *timeline, size_t region,
		       const struct traffic_record *record, struct traffic_result *traffic)
{
	const struct timeline_step *last = &timeline->steps.at[timeline->steps.count - 1];
	const struct timeline_step start = { 0 }, *before = &start;
	double scale = traffic_bytes(record) / bytes_at(last, region);

	for (const struct timeline_step *step = timeline->steps.at; isfinite(scale) && step <= last;
	     step++) {
		/*
		 * Skip a step just before the end, since a very short interval would show a spike.
		 */
		if (step->time_ns <= before->time_ns ||
		    (step + 1 == last && last->time_ns - step->time_ns < timeline->step_ns / 2))
			continue;
		vec_push(&traffic->timeline, xstrdup(record->name), (double)step->time_ns,
			 scale * 1e9 * fmax(bytes_at(step, region) - bytes_at(before, region), 0) /
				 (double)(step->time_ns - before->time_ns));
		before = step;
	}
}

void timeline_list(const struct timeline *timeline, const struct segment *segment,
		   struct traffic_result *traffic)
{
	const traffic_list *regions = &traffic->lists[BREAKDOWN_REGION];

	for (size_t i = 0; timeline->steps.count && i < regions->count && i < MAX_CURVES; i++) {
		for (size_t region = 0; region < segment->regions.count; region++) {
			if (strcmp(segment->regions.at[region], regions->at[i].name) == 0)
				list_curve(timeline, region, &regions->at[i], traffic);
		}
	}
}

void timeline_deinit(struct timeline *timeline)
{
	vec_each(step, &timeline->steps)
		free(step->bytes);
	vec_free(&timeline->steps);
}
