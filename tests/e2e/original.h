/* Writes profiles as the original BBProf did. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Mapping 2 has 8 pages and mapping 7 has 2, with 3 samples. All take 100,000 cycles but two. */
char *original_profile(bool later, uint64_t cycles_of_2_5, uint64_t cycles_of_7_1, size_t *bytes);
