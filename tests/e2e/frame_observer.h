/*
 * Checks which frames the pages of targets/placed.c are in, by reading pagemap independently of
 * bbprof. It needs root.
 */
#pragma once

#include "harness.h"
#include "targets/placed.h"

/* The frames with @first <= frame < @end and @low <= frame % @total <= @high. */
struct zone {
	uint64_t first, end;
	uint64_t total, low, high;
};

#define COLORS_ZONE(low, high, total) ((struct zone){ 0, UINT64_MAX, total, low, high })
#define RANGE_ZONE(first, end) ((struct zone){ first, end, 1, 0, 0 })

/* The frames of one process's pages at each stage. They are 0 for a stage it did not reach. */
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
 * Writes a profile of the target in which every second page ranks at the top, and returns the
 * number of those top pages as text. Later runs of the target stop at each stage until watch() has
 * seen them.
 */
char *rank_every_second_page(void);
/*
 * Records the frames of @pid and its children at each stage, until @pid exits. @meddle, if not
 * NULL, is called at each stage before the frames are read.
 */
struct watch watch(pid_t pid, void (*meddle)(enum stage stage));
/*
 * Runs bbprof under watch(). A page that is mapped during the call gets only one try at its frame,
 * which an interrupt can take first. If bbprof reports that, this runs it again, at most twice.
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
/* Returns whether every second page of each group is in @zone, and most others are not. */
bool has_top_in(const struct sighting *sighting, enum stage stage, struct zone zone);
/* Checks that the top pages are in @zone, and that no other page has moved since STAGE_BEFORE. */
void assert_only_top_moved(const struct sighting *sighting, enum stage stage, struct zone zone);

/* Checks that "bbprof run" places only the top pages, and that they stay until stage @last. */
void assert_run_places(const char *top, const char *pool, struct zone zone, enum stage last,
		       void (*meddle)(enum stage stage));
/* Checks that "bbprof migrate --restart @restart" places the top pages in half of its trials. */
void assert_migrate_places(const char *top, const char *pool, struct zone zone,
			   const char *restart);
