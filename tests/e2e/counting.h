/* Builds the programs of tests/targets/roi with "bbprof cc", and checks what they expect. */
#pragma once

#include "e2e/harness.h"

#define ROI "bbprof-roi.json"
#define cc(...) succeeds(bbprof("cc", __VA_ARGS__, "-D_GNU_SOURCE"))
#define roi(...) succeeds(bbprof("roi", "--no-plot", __VA_ARGS__))

#define KERNELS roi_source("kernels.c"), roi_source("other.c")
#define KERNEL_FACTS 82

char *roi_source(const char *name);
/* It is 19, unless BBPROF_TEST_CLANG names another. */
const char *clang_version(void);
/* Chooses that clang for the compilations that follow in this test, and returns its path. */
char *use_clang(void);
/* The first record in the last result's @list that has @name. */
json_t *roi_record(const char *list, const char *name);
/* Each line "expect REGION KEY VALUE" of the program must hold, and there must be @min. */
void check_expectations(struct finished run, size_t min);
