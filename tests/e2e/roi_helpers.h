/* Builds the programs of tests/targets/roi with "bbprof cc", and checks what they expect. */
#pragma once

#include "e2e/harness.h"

#define ROI "bbprof-roi.json"
#define cc(...) succeeds(bbprof("cc", __VA_ARGS__, "-D_GNU_SOURCE"))
#define roi(...) succeeds(bbprof("roi", "--no-plot", __VA_ARGS__))

#define KERNELS roi_source("kernels.c"), roi_source("other.c")
/* The fewest "expect" lines that the program built from KERNELS must print. */
#define KERNEL_FACTS 82

char *roi_source(const char *name);
/* Returns the clang version to test with: $BBPROF_TEST_CLANG, or 19 by default. */
const char *clang_version(void);
/* Makes "bbprof cc" use that version for the rest of this test, and returns its path. */
char *use_clang(void);
/* Returns the record called @name in the array @list of the latest roi result. */
json_t *roi_record(const char *list, const char *name);
/*
 * Checks every line "expect REGION KEY VALUE" that the program printed against the result. There
 * must be at least @min such lines.
 */
void check_expectations(struct finished run, size_t min);
