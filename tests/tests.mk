# The tests and the lint step. Included by the Makefile.

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
E2E_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/e2e/test_*.c))
TEST_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/*.c tests/unit/*.c tests/e2e/*.c))
TEST_LIBS = $(LIBS) $(shell $(PKG_CONFIG) --libs cmocka)
T := $(BUILD)/tests/targets
TARGETS := $(patsubst tests/targets/%.c,$(T)/%,$(wildcard tests/targets/*.c)) \
	$(addprefix $(T)/chase-,static fixed stripped library rebuilt)

.PHONY: tests check lint lint-c format

tests: all $(UNIT_TESTS) $(E2E_TESTS) $(TARGETS)

check: tests
	tests/run $(UNIT_TESTS) $(E2E_TESTS)

$(TEST_OBJECTS): OWN_FLAGS := -Itests

$(UNIT_TESTS): %: %.o $(BUILD)/tests/support.o $(CORE)
	$(call say,LINK) $(CC) $(CFLAGS) $(SANITIZERS) $(LDFLAGS) -o $@ $^ $(TEST_LIBS)

$(E2E_TESTS): %: %.o $(BUILD)/tests/support.o $(BUILD)/tests/e2e/harness.o \
		$(filter $(BUILD)/uprofiler/util/%,$(CORE))
	$(call say,LINK) $(CC) $(CFLAGS) $(SANITIZERS) $(LDFLAGS) -o $@ $^ $(TEST_LIBS)

# The programs that the tests profile. Like a user's, they are built without sanitizers.
TARGET_CC = $(call say,CC) $(CC) $(BASE_FLAGS) -O2 -g -pthread -o $@
$(TARGETS): tests/targets/target.h bench/workloads/workload.h

$(T)/%: tests/targets/%.c
	$(TARGET_CC) $< -fPIE -pie
$(T)/chase-static: tests/targets/chase.c
	$(TARGET_CC) tests/targets/chase.c -static
$(T)/chase-fixed: tests/targets/chase.c
	$(TARGET_CC) tests/targets/chase.c -no-pie -Wl,--build-id=none
$(T)/chase-stripped: tests/targets/chase.c
	$(TARGET_CC) tests/targets/chase.c -rdynamic -s
$(T)/chase-rebuilt: tests/targets/chase.c
	$(TARGET_CC) tests/targets/chase.c -O1
$(T)/libchase.so: tests/targets/chase.c
	$(TARGET_CC) $< -shared -fPIC
$(T)/chase-library: $(T)/libchase.so
	$(TARGET_CC) -L$(T) -lchase '-Wl,-rpath,$$ORIGIN'

C_FILES = $(shell find uprofiler bench tests -name '*.[ch]')
SCRIPTS = .ci/run tests/run tests/layers $(shell grep -rlE '^\#!.*sh$$' scripts profiles)
TIDY_FILES = $(filter-out uprofiler/arch/arm64/% uprofiler/arch/x86_64/%,$(filter %.c,$(C_FILES))) \
	$(wildcard uprofiler/arch/$(CPU)/*.c)

$(BUILD)/lint/%.tidy: %.c .clang-tidy
	@mkdir -p $(@D); clang-tidy --quiet $< -- $(BASE_FLAGS) $(INCLUDES) -Itests >$@ 2>&1 || \
		{ cat $@ >&2; exit 1; }

lint-c: $(TIDY_FILES:%.c=$(BUILD)/lint/%.tidy)

lint:
	@clang-format --dry-run --Werror $(C_FILES)
	shellcheck -x $(SCRIPTS)
	flake8 --max-line-length 100 bench/*.py
	mypy --strict --cache-dir $(BUILD)/mypy bench/*.py
	tests/layers
	rm -rf $(BUILD)/lint
	$(MAKE) --no-print-directory lint-c

format:
	@clang-format -i $(C_FILES)

-include $(TEST_OBJECTS:.o=.d)
