/* A privileged witness of where the pages of targets/placed.c are. It reads pagemap by itself. */
#pragma once

#include "harness.h"
#include "targets/placed.h"

/* The frames from @first up to @end whose number modulo @total is @low to @high. */
struct zone {
	uint64_t first, end;
	uint64_t total, low, high;
};

#define COLORS_ZONE(low, high, total) ((struct zone){ 0, UINT64_MAX, total, low, high })
#define RANGE_ZONE(first, end) ((struct zone){ first, end, 1, 0, 0 })

/* One process. A frame is 0 at a stage that it did not reach. */
struct sighting {
	pid_t pid;
	bool traced[STAGES];
	uint64_t frames[STAGES][GROUPS][GROUP_PAGES];
};

struct watch {
	struct finished run;
	struct sighting *sightings; /* in order of appearance */
	size_t count;
};

/*
 * Profiles the target, and puts every second page first. Returns how many those are, as text.
 * From then on the target waits for a witness.
 */
char *rank_every_second_page(void);
/* Lets the children of @pid, or else @pid itself, go from stage to stage. @meddle may be NULL. */
struct watch watch(pid_t pid, void (*meddle)(enum stage stage));
/*
 * A page that is mapped in the call gets one try at a frame, which an interrupt can take first.
 * Where bbprof says that this happened, the command is watched again, twice at most.
 */
#define watch_placing(meddle, ...)                                                       \
	({                                                                               \
		struct watch again;                                                      \
		int tries = 0;                                                           \
		do                                                                       \
			again = watch(start((struct launch){ 0 }, __VA_ARGS__), meddle); \
		while (++tries < 3 && lost_a_late_page(&again));                         \
		again;                                                                   \
	})
bool lost_a_late_page(const struct watch *watch);

bool zone_has(struct zone zone, uint64_t frame);
size_t count_in(const struct sighting *sighting, enum stage stage, struct zone zone);
/* Whether every second page of each group is in @zone, and most of the others are not. */
bool has_top_in(const struct sighting *sighting, enum stage stage, struct zone zone);
/* Fails unless the top pages are in @zone, and every other is where it was before the call. */
void assert_only_top_moved(const struct sighting *sighting, enum stage stage, struct zone zone);

/* "bbprof run" places the top pages and no others, and they stay until @last. */
void assert_run_places(const char *top, const char *pool, struct zone zone, enum stage last,
		       void (*meddle)(enum stage stage));
/* "bbprof migrate" places them in half of its trials, with either restart. */
void assert_migrate_places(const char *top, const char *pool, struct zone zone,
			   const char *restart);
