/* Builds profiles in the binary format of the original BBProf. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Returns a profile with 3 samples, in which mapping 2 has 8 pages and mapping 7 has 2. Every page
 * takes 100,000 cycles, except page 5 of mapping 2 and page 1 of mapping 7. @later selects the
 * later header, which adds the heap padding.
 */
char *original_profile(bool later, uint64_t cycles_of_2_5, uint64_t cycles_of_7_1, size_t *bytes);
