/*
 * A machine with several types of core, for the tests of counters. The linker's --wrap puts it in
 * place of sysfs, perf_event_open(), the calling thread's affinity and the module's ioctl. It has
 * one thread, whatever id an event is opened on.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "kprofiler/kprofiler.h"

enum fake_board {
	FAKE_RK3588, /* Cortex-A55 on 0-3, Cortex-A76 on 4-7 */
	FAKE_ORIN, /* Cortex-A78AE on 0-11, with one PMU */
	FAKE_ALDER_LAKE, /* P-cores on 0-7, E-cores on 8-15 */
	FAKE_STRIX_POINT, /* Zen 5 on 0-3, Zen 5c on 4-11, with one PMU */
};

struct fake_machine {
	bool has_extended_type; /* a generic event can name its PMU */
	double events_per_line[2]; /* what each event counts on the first and the second core type
				    */
	double running_share; /* below 1, the events are multiplexed */
	struct kprofiler_guard guard; /* the last request to the module */
};

extern struct fake_machine fake_machine;

/*
 * Writes the board's files into the current folder, and limits the thread to the cores in
 * @cpus. The files follow the kernel's documented layout, and were not recorded on a board.
 */
void fake_machine_boot(enum fake_board which, const char *cpus);
/* Gives every core a cache, and sets how much memory is available. */
void fake_machine_set_memory(unsigned int cache_mib, unsigned int available_mib);
/* Lets the thread access @lines cache lines on @cpu, at one a nanosecond. */
void fake_machine_run(int cpu, uint64_t lines);
