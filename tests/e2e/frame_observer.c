#include "frame_observer.h"

#include <fcntl.h>
#include <sys/wait.h>

/* A busy machine makes bbprof repeat trials, each in a new process. */
#define MAX_PROCESSES 512
#define PRESENT (1ULL << 63)
#define FRAME ((1ULL << 55) - 1)

static size_t write_profile(void)
{
	json_auto_t *order = json_array();
	json_t *profile, *page;
	size_t top = 0, i;

	succeeds(bbprof("profile", QUICK, "--backend=move", "--pool=default", "--mode=drop",
			target("placed"), "work"));
	profile = load(PROFILE);
	json_array_foreach(json_object_get(profile, "pages"), i, page) {
		bool is_odd = (long)number_at(page, "offset") % 2;

		json_object_set_new(page, "impact", json_real(!is_odd));
		json_array_insert(order, is_odd ? i : top++, page);
	}
	json_object_set(profile, "pages", order);
	assert_int_equal(json_dump_file(profile, PROFILE, 0), 0);
	return top;
}

char *rank_every_second_page(void)
{
	/* Profiling is slow under an emulator, so the tests share one profile. */
	static char *profile;
	static size_t top;

	if (!profile) {
		top = write_profile();
		profile = xstrdup(read_file(PROFILE, NULL));
	}
	write_text(PROFILE, profile);
	write_text("plain",
		   succeeds(run_with(((struct launch){ target("placed"), NULL }), NULL)).out);
	write_text("watched", "");
	return formatted("%zu", top);
}

static void read_frames(struct sighting *sighting, const struct mailbox *mailbox)
{
	AUTO_CLOSE int pagemap = open(formatted("/proc/%d/pagemap", sighting->pid), O_RDONLY);

	sighting->traced[mailbox->stage] = !strstr(
		read_file(formatted("/proc/%d/status", sighting->pid), NULL), "TracerPid:\t0\n");
	for (int group = 0; group < GROUPS && mailbox->groups[group]; group++) {
		uint64_t *frames = sighting->frames[mailbox->stage][group];
		size_t bytes = GROUP_PAGES * sizeof(*frames);

		assert_int_equal(
			pread(pagemap, frames, bytes,
			      (off_t)(mailbox->groups[group] / getpagesize() * sizeof(*frames))),
			bytes);
		for (int i = 0; i < GROUP_PAGES; i++) {
			assert_true((frames[i] & PRESENT) && (frames[i] & FRAME));
			frames[i] &= FRAME;
		}
	}
}

static void visit(struct watch *watch, pid_t pid, void (*meddle)(enum stage stage))
{
	AUTO_FREE char *path = xasprintf("/proc/%d/mem", pid);
	AUTO_CLOSE int memory = open(path, O_RDWR);
	struct sighting *sighting = watch->sightings;
	struct mailbox mailbox;

	if (pread(memory, &mailbox, sizeof(mailbox), MAILBOX) != sizeof(mailbox) || !mailbox.stage)
		return;
	while (sighting->pid && sighting->pid != pid)
		sighting++;
	watch->count += !sighting->pid;
	assert_in_range(watch->count, 1, MAX_PROCESSES - 1);
	sighting->pid = pid;
	if (meddle)
		meddle(mailbox.stage);
	read_frames(sighting, &mailbox);
	assert_int_equal(pwrite(memory, &(uint64_t){ 0 }, sizeof(uint64_t), MAILBOX),
			 sizeof(uint64_t));
}

struct watch watch(pid_t pid, void (*meddle)(enum stage stage))
{
	struct watch watch = { .sightings =
				       scoped(xcalloc(MAX_PROCESSES, sizeof(struct sighting))) };

	for (siginfo_t info = { 0 }; !info.si_pid; usleep(2000)) {
		AUTO_FREE char *children = file_read("/proc/%d/task/%d/children", pid, pid);

		for (char *at = children; at && *at; at++)
			visit(&watch, (pid_t)strtol(at, &at, 10), meddle);
		visit(&watch, pid, meddle);
		assert_int_equal(waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT), 0);
	}
	watch.run = succeeds(finish(pid));
	return watch;
}

bool lost_a_late_page(const struct watch *watch)
{
	return strstr(watch->run.err, " 1 page could not be moved: [anon:") &&
	       strstr(watch->run.err, "(the kernel kept it in its frame)");
}

bool zone_has(struct zone zone, uint64_t frame)
{
	return frame && frame >= zone.first && frame < zone.end && frame % zone.total >= zone.low &&
	       frame % zone.total <= zone.high;
}

size_t count_in(const struct sighting *sighting, enum stage stage, struct zone zone)
{
	size_t count = 0;

	for (int i = 0; i < GROUPS * GROUP_PAGES; i++)
		count += zone_has(zone, sighting->frames[stage][i / GROUP_PAGES][i % GROUP_PAGES]);
	return count;
}

/* Returns 0 if all even pages of a group are in @zone, 1 if all odd ones are, or else -1. */
static int first_top(const uint64_t *frames, int group, struct zone zone)
{
	/* These groups start their mappings, so their first pages have an even offset. */
	for (int first = 0; first < (group >= GROUP_ANON ? 1 : 2); first++) {
		int page = first;

		while (page < GROUP_PAGES && zone_has(zone, frames[page]))
			page += 2;
		if (page >= GROUP_PAGES)
			return first;
	}
	return -1;
}

bool has_top_in(const struct sighting *sighting, enum stage stage, struct zone zone)
{
	for (int group = 0; group < GROUPS; group++) {
		if (first_top(sighting->frames[stage][group], group, zone) < 0)
			return false;
	}
	/* An earlier process may have left many frames of the zone to be reused. */
	return count_in(sighting, stage, zone) < GROUPS * GROUP_PAGES * 3 / 4;
}

/* Returns whether every second page from @first on is in @zone, and the others have not moved. */
static bool has_only_moved(const uint64_t *before, const uint64_t *frames, int first,
			   struct zone zone)
{
	for (int page = 0; page < GROUP_PAGES; page++) {
		if (page % 2 == first ? !zone_has(zone, frames[page]) :
					frames[page] != before[page])
			return false;
	}
	return true;
}

void assert_only_top_moved(const struct sighting *sighting, enum stage stage, struct zone zone)
{
	assert_true(has_top_in(sighting, stage, zone));
	/* The kernel interleaves the initramfs, so half of the code may be in a node from the
	 * start. */
	for (int group = 0; group < GROUP_LATE; group++) {
		const uint64_t *before = sighting->frames[STAGE_BEFORE][group];
		const uint64_t *frames = sighting->frames[stage][group];

		assert_true(has_only_moved(before, frames, 0, zone) ||
			    (group < GROUP_ANON && has_only_moved(before, frames, 1, zone)));
	}
}

void assert_run_places(const char *top, const char *pool, struct zone zone, enum stage last,
		       void (*meddle)(enum stage stage))
{
	struct watch seen = watch_placing(meddle, "run", "--top", top, "--pool", pool,
					  target("placed"), "work");

	assert_int_equal(seen.count, 1);
	assert_contains(seen.run.err, formatted("placed %s of %s pages", top, top));
	assert_string_equal(seen.run.out, read_file("plain", NULL));
	assert_only_top_moved(seen.sightings, STAGE_INSIDE, zone);
	for (enum stage stage = STAGE_AFTER; stage <= last; stage++) {
		assert_true(has_top_in(seen.sightings, stage, zone));
		assert_false(seen.sightings->traced[stage]);
	}
}

void assert_migrate_places(const char *top, const char *pool, struct zone zone, const char *restart)
{
	struct watch seen =
		watch_placing(NULL, "migrate", "--no-plot", "-n3", "--show-output", "--restart",
			      restart, "--top", top, "--pool", pool, target("placed"), "work");
	size_t placed = 0;

	for (struct sighting *sighting = seen.sightings; sighting->pid; sighting++) {
		bool has_top = has_top_in(sighting, STAGE_INSIDE, zone);

		if (has_top && strcmp(restart, "exec") == 0)
			assert_only_top_moved(sighting, STAGE_INSIDE, zone);
		/* A solo trial must not inherit the frames of the one before. */
		if (placed && !has_top)
			assert_in_range(count_in(sighting, STAGE_INSIDE, zone), 0, GROUP_PAGES + 4);
		placed += has_top;
	}
	/* Disturbed trials are repeated. The remaining processes are solo or discovery runs. */
	assert_in_range(placed, 3, seen.count - 5);
	assert_contains(seen.run.out, read_file("plain", NULL));
	assert_string_equal(text_at(load("bbprof-migrate.json"), "restart"), restart);
	assert_false(has_warning(load("bbprof-migrate.json"), "unmoved_pages"));
}
