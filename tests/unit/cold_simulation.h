/* A simulated machine for the cold search, with drift, outliers and two levels of speed. */
#pragma once

#include "noise.h"
#include "search/cold_search.h"

#define SIMULATED_WARM_NS 1e6

/* Each object's pages, and what it adds when it starts cold, as a share of the warm call. */
static const struct {
	uint32_t pages, family;
	double share;
} simulated_objects[] = { { 50, 0, 0.80 }, { 1, 0, 0.01 }, { 64, 0, 0 }, { 20, 1, 0.20 },
			  { 8, 1, 0.06 },  { 200, 1, 0 },  { 3, 2, 0 },	 { 12, 3, 0.03 } };

struct simulation {
	struct random random;
	double scale; /* multiplies all costs; 0 gives a program with nothing to find */
	double overlap; /* the share of the second costliest object's cost that the costliest hides
			 */
	double clock;
	bool is_slow;
	struct cold_search search;
};

static inline struct error *simulate_cold(void *context, const uint32_t *ids, size_t count,
					  struct outcome *outcome)
{
	struct simulation *simulation = context;
	double shares[ARRAY_SIZE(simulated_objects)] = { 0 }, sum = 0;

	for (size_t i = 0; i < count; i++) {
		uint32_t object = simulation->search.pages.at[ids[i]].object;

		shares[object] += simulated_objects[object].share / simulated_objects[object].pages;
	}
	shares[3] *= shares[0] ? 1 - simulation->overlap : 1;
	for (size_t i = 0; i < ARRAY_SIZE(shares); i++)
		sum += simulation->scale * shares[i];
	/* The speed flips between 8 and 13 after 40 trials on average. */
	simulation->is_slow ^= uniform(&simulation->random) < 0.025;
	*outcome =
		(struct outcome){ .ns = SIMULATED_WARM_NS * (simulation->is_slow ? 13.0 / 8 : 1) *
					noisy_call(&simulation->random, simulation->clock++) *
					(1 + sum * (1 + 0.05 * normal(&simulation->random))) };
	return NULL;
}

/* Runs a search of @trials. The caller sets the first three members of @simulation. */
static inline void simulation_run(struct simulation *simulation, uint64_t trials,
				  bool splits_objects)
{
	struct cold_search *search = &simulation->search;
	uint32_t id = 0;

	*search = (struct cold_search){ simulate_cold,
					simulation,
					.random = { random_next(&simulation->random) },
					.splits_objects = splits_objects,
					.min_trials = trials,
					.max_trials = trials };
	for (uint32_t object = 0; object < ARRAY_SIZE(simulated_objects); object++) {
		for (uint32_t page = 0; page < simulated_objects[object].pages; page++)
			vec_push(&search->pages, id++, object, simulated_objects[object].family);
	}
	error_free(cold_search_run(search));
}

/* Returns the true cost of a range of pages, at the warm time that the search has reported. */
static inline double simulation_truth_ns(const struct simulation *simulation,
					 const struct cold_cost *cost)
{
	double share = 0;

	for (size_t i = cost->first; i < cost->first + cost->count; i++) {
		uint32_t object = simulation->search.pages.at[i].object;

		share += simulated_objects[object].share / simulated_objects[object].pages;
	}
	return simulation->scale * share * simulation->search.warm_ns.value;
}

/* Returns the share of the objects' intervals that hold the truth, over @runs seeds. */
static inline double simulation_coverage(int runs, uint64_t trials)
{
	double held = 0, all = 0;

	for (int seed = 0; seed < runs; seed++) {
		struct simulation simulation = { { seed }, .scale = 1 };

		simulation_run(&simulation, trials, false);
		vec_each(object, &simulation.search.objects) {
			double truth_ns = simulation_truth_ns(&simulation, object);

			held += object->ns.low <= truth_ns && truth_ns <= object->ns.high;
			all++;
		}
		cold_search_deinit(&simulation.search);
	}
	return held / all;
}

/* Returns the share of @runs in which a program with nothing to find gets a significant cost. */
static inline double simulation_false_finds(int runs, uint64_t trials)
{
	double finds = 0;

	for (int seed = 0; seed < runs; seed++) {
		struct simulation simulation = { { seed }, .scale = 0 };
		const struct cold_search *search = &simulation.search;

		simulation_run(&simulation, trials, true);

		bool found = search->whole_ns.low > 2 * COMPARE_MIN_CHANGE * search->warm_ns.value;

		vec_each(object, &search->objects)
			found |= object->significant;
		vec_each(part, &search->parts)
			found |= part->significant;
		finds += found;
		cold_search_deinit(&simulation.search);
	}
	return finds / runs;
}
