# The tests and the lint step. Included by the Makefile.

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
E2E_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/e2e/test_*.c))
SLOW_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/slow/test_*.c))
VM_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/vm/test_*.c))
TEST_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/*.c $(patsubst %,tests/%/*.c,unit e2e slow vm fuzz)))
RELEASED_FILES := $(addprefix $(BUILD)/,$(wildcard tests/results/*/*.json tests/results/*/printed/*))
SUPPORT := $(BUILD)/tests/main.o $(BUILD)/tests/support.o
TEST_LIBS = $(LIBS) $(shell $(PKG_CONFIG) --libs cmocka)

include tests/targets/targets.mk

.PHONY: tests fuzz witness lint lint-c lint-module lint-dts format check \
	$(addprefix check-,together alone tooling manual completion llvm15 cross browser sample \
		servers minimal releases sanitize packages vm)

tests: all $(UNIT_TESTS) $(E2E_TESTS) $(SLOW_TESTS) $(VM_TESTS) $(TARGETS) $(RELEASED_FILES)

$(RELEASED_FILES): $(BUILD)/%: %
	$(call say,COPY) cp $< $@

# profiler/output_prof of the original BBProf's repository, which is not ours to include.
export BBPROF_LEGACY_SAMPLE ?= $(abspath $(wildcard ../shared/legacy-profiles/two-regions.prof))

export BBPROF_BUILD := $(BUILD)

# These areas mostly compile or wait, and so run beside each other. The rest need two cores each.
COMPILING := e2e/counts e2e/flows e2e/roi e2e/throttle
WAITING := e2e/ending e2e/live e2e/neighbor
area_of = $(subst /test_,/,$(1:$(BUILD)/tests/%=%))
program_of = $(addprefix $(BUILD)/tests/,$(subst /,/test_,$(1)))
AREAS := $(call area_of,$(UNIT_TESTS) $(E2E_TESTS) $(SLOW_TESTS))

check: check-together
	$(MAKE) --no-print-directory check-alone

check-together: $(addprefix check-,$(WAITING) $(COMPILING) $(filter unit/%,$(AREAS)))

check-alone: tests
	tests/run $(filter-out $(call program_of,$(WAITING) $(COMPILING)),$(E2E_TESTS))

.PHONY: $(AREAS:%=check-%)
$(AREAS:%=check-%): check-%: tests
	tests/run $(call program_of,$*)

check-tooling check-servers: check-%: tests
	tests/run tests/$*

check-manual check-completion: check-%: all
	+tests/run tests/$*

check-llvm15: tests $(BUILD)/roi/pass-15.so
	BBPROF_TEST_SKIPS="$$BBPROF_TEST_SKIPS openmp" BBPROF_TEST_CLANG=15 \
		tests/run $(call program_of,$(COMPILING) slow/architectures) \
		>$(BUILD)/llvm15.log; status=$$?; $(call LABEL,llvm15) $(BUILD)/llvm15.log; exit $$status

# scripts/vm takes the same lock for the same build.
check-cross: tests
	mkdir -p build/vm && MAKEFLAGS= flock build/vm/.lock scripts/cross -s tests
	tests/run $(call program_of,slow/architectures)

check-browser check-sample: check-%: check-slow/%

check-minimal:
	$(MAKE) BUILD=build/minimal WITHOUT="libdw libiberty libpfm llvm" CFLAGS=-O0 \
		all build/minimal/tests/targets/chase
	BBPROF_BUILD=build/minimal tests/run tests/minimal

check-sanitize:
	@mkdir -p build
	BBPROF_TEST_SKIPS="$$BBPROF_TEST_SKIPS sanitizer" $(MAKE) BUILD=build/sanitize SANITIZE=1 check \
		>build/sanitize.log; status=$$?; $(call LABEL,sanitize) build/sanitize.log; exit $$status

check-packages check-releases: check-%:
	+tests/run tests/$*

# Prints a log with the group's name in front of each test's.
LABEL = sed -E 's/\r$$//; s/^(ok|skip|FAIL) +[0-9.]+ s  /&$(1): /'

FUZZ_SECONDS ?= 60

fuzz:
	$(MAKE) BUILD=build/fuzz CC=clang-19 SANITIZE=1 CFLAGS="-O1 -g -fsanitize=fuzzer-no-link,float-cast-overflow" build/fuzz/fuzzer
	mkdir -p build/fuzz/corpus
	build/fuzz/fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=5 -artifact_prefix=build/fuzz/ \
		build/fuzz/corpus tests/results/v1 $(dir $(BBPROF_LEGACY_SAMPLE))

$(BUILD)/fuzzer: $(BUILD)/tests/fuzz/entry.o $(BUILD)/tests/fuzz/parsers.o $(CORE)
	$(call say,LINK) $(CC) $(CFLAGS) $(SANITIZERS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LIBS)

# Each kernel, and the parts of tests/vm/suite that it runs beside module. The slowest come first.
KERNELS ?= arm64-6.12-16k arm64-debug arm64-6.12 arm64-6.1-patched arm64-6.1 arm64-newest \
	arm64-5.10 amd64-6.12 amd64-newest amd64-5.10 amd64-6.12-rt amd64-6.1 \
	$(if $(FULL),arm64-5.10-patched arm64-newest-patched)
SUITE_arm64-6.12-16k := pools backend user
SUITE_arm64-6.12 := sve live
SUITE_arm64-debug := guard
SUITE_arm64-6.1-patched := pools bench
SUITE_arm64-6.1 := pools bench roi guard static
SUITE_amd64-6.12 := pools backend bench
SUITE_amd64-6.12-rt := backend guard
SUITE_amd64-6.1 := pools
SUITE_arm64-newest := pools bench guard
SUITE_arm64-5.10 := pools backend
SUITE_amd64-newest := pools backend
SUITE_amd64-5.10 := pools bench guard
# These boot once more for the part "system", which needs other boot options.
SYSTEM_KERNELS := arm64-newest amd64-newest $(if $(FULL),amd64-5.10)
# What FULL=1 adds, beside pools and bench on every kernel.
MORE_arm64-6.12-16k := portable moves roi
MORE_arm64-6.12 := backend chaos
MORE_arm64-6.1 := backend board
MORE_amd64-6.12 := traced
MORE_amd64-6.1 := backend
MORE_arm64-newest := backend
MORE_arm64-5.10 := guard
MORE_amd64-newest := guard
MORE_amd64-5.10 := backend
VM_PARTS = module $(SUITE_$*) $(if $(FULL),pools bench $(MORE_$*))

check-vm: $(KERNELS:%=check-vm-%)

# The log of a machine that passes is cut down to its tests, of which there must be some.
define boot
	@mkdir -p build/vm
	@MAKEFLAGS= scripts/vm $(1) $(2) >build/vm/$(1).log 2>&1 </dev/null || \
		{ $(call LABEL,emulated $(1)) build/vm/$(1).log; echo "$(1) has failed"; exit 1; }
	@$(call LABEL,emulated $(1)) build/vm/$(1).log | grep -aE '^(ok|skip) '
endef

check-vm-%: tests
	$(call boot,$*,tests/vm/suite $(VM_PARTS))
	$(if $(filter $*,$(SYSTEM_KERNELS)),$(call boot,$*,tests/vm/suite system))

# One area of tests/vm, by default on a kernel that has all that they need.
KERNEL ?= arm64-6.12
VM_AREAS := $(call area_of,$(VM_TESTS))
.PHONY: $(VM_AREAS:%=check-%)
$(VM_AREAS:%=check-%): check-vm/%: tests
	$(call boot,$(KERNEL),"BBPROF_TESTS='$${BBPROF_TESTS:-vm/$*}'" tests/vm/suite $(*:chaos=module))

# Each overlay must apply to its board's tree from Debian's kernel, and leave it well-formed.
BOARD_zcu102 := zynqmp-zcu102-rev1.0
BOARD_rpi4 := bcm2711-rpi-4-b
BOARD_rk3588 := rk3588-rock-5b

lint-dts: lint-dts-zcu102 lint-dts-rpi4 lint-dts-rk3588

lint-dts-%: $(BUILD)/dts/%.dtbo
	fdtoverlay -i "$$(scripts/vm-kernel arm64-6.12)/boards/$(BOARD_$*).dtb" -o $<.dtb $<
	dtc -q -E reg_format -E ranges_format -O dts $<.dtb | grep -q bbprof,pool

witness:
	$(if $(filter arm64,$(CPU)),$(call kbuild,tests/vm/witness,$(MODULE_BUILD)/witness))

$(TEST_OBJECTS): OWN_FLAGS := -Itests

$(UNIT_TESTS): %: %.o $(SUPPORT) $(CORE)
	$(call say,LINK) $(CC) $(CFLAGS) $(SANITIZERS) $(LDFLAGS) -o $@ $^ $(TEST_LIBS)

# The functions that tests/unit/fake_machine.c replaces.
FAKED := open glob read ioctl close sched_getaffinity sched_setaffinity pmu_open pmu_check_vendor \
	calibration_load_iterate calibration_load_run_for buffer_touch
$(BUILD)/tests/unit/test_hybrid: $(BUILD)/tests/unit/fake_machine.o
$(BUILD)/tests/unit/test_hybrid: TEST_LIBS += $(FAKED:%=-Xlinker --wrap=%)

$(VM_TESTS): $(BUILD)/tests/vm/subject.o
$(BUILD)/tests/e2e/test_files: $(BUILD)/tests/e2e/legacy_profile.o $(BUILD)/tests/fuzz/parsers.o
$(E2E_TESTS) $(SLOW_TESTS) $(VM_TESTS): %: %.o $(SUPPORT) $(CORE) \
		$(patsubst %,$(BUILD)/tests/e2e/%.o,harness service frame_observer roi_helpers known_profile)
	$(call say,LINK) $(CC) $(CFLAGS) $(SANITIZERS) $(LDFLAGS) -o $@ $^ $(TEST_LIBS)

KERNEL_FILES = $(wildcard kprofiler/*.[ch] kprofiler/shared/*.[ch] tests/vm/witness/*.c)
C_FILES = $(shell find uprofiler kprofiler bench tests -name '*.[ch]' -o -name '*.cc')
SCRIPTS = packaging/bbprof.bash scripts/lib/debian.sh \
	$(shell grep -rlE '^\#!.*sh$$' .ci scripts profiles packaging tests --exclude='*.c')
TIDY_FILES = $(filter-out uprofiler/arch/arm64/% uprofiler/arch/x86_64/% $(KERNEL_FILES),$(filter %.c,$(C_FILES))) \
	$(wildcard uprofiler/arch/$(CPU)/*.c) $(SHARED)

TIDY = @mkdir -p $(@D); clang-tidy --quiet $(2) $< -- $(1) >$@ 2>&1 || { cat $@ >&2; exit 1; }
TIDY_CXX_FILES = $(wildcard bench/regions/*.cc tests/targets/roi/*.cc)

$(BUILD)/lint/%.tidy: %.c .clang-tidy
	$(call TIDY,$(BASE_FLAGS) $(INCLUDES) -Itests -Wno-unknown-pragmas)

$(BUILD)/lint/%.tidy: %.cc .clang-tidy
	$(call TIDY,-std=c++17 -Wall -Wextra $(INCLUDES))

$(BUILD)/lint/pass-%.tidy: $(BUILD)/roi/pass.cc .clang-tidy
	$(call TIDY,$(call PASS_FLAGS,$*),--config-file=.clang-tidy)

# clang-tidy takes minutes for everything, so .ci/run names the paths that have changed. It then
# checks the folders of those sources, or all if its own settings are among them.
CHANGED ?= Makefile
TIDY_WANTED = $(if $(filter Makefile %.mk .clang-tidy,$(CHANGED)),%,$(addsuffix %,$(dir $(filter %.c %.h %.cc,$(CHANGED)))))

lint-c: $(if $(filter $(TIDY_WANTED),$(PASS_SOURCES)),$(BUILD)/lint/pass-15.tidy) \
	$(patsubst %,$(BUILD)/lint/%.tidy,$(basename $(filter $(TIDY_WANTED),$(TIDY_FILES) $(TIDY_CXX_FILES))))

# Any message from sparse about this project's files is an error.
SPARSE = module witness MODULE_BUILD=$(BUILD)/lint/$(1) KDIR="$$(scripts/vm-kernel $(1))/build" \
	KBUILD_FLAGS="C=2 W=1" WERROR=1 >$(BUILD)/lint/$(1).log 2>&1 || \
	{ cat $(BUILD)/lint/$(1).log; exit 1; }; ! grep -E '^[^ ]*/lint/.*(warning|error):' $(BUILD)/lint/$(1).log

# User space lacks BIT() and the names of attributes, and a list of asm operands cannot have
# parentheses.
CHECKPATCH = scripts/checkpatch --no-tree --quiet --strict \
	--show-types --ignore PARENTHESIS_ALIGNMENT,OPEN_ENDED_LINE

lint-module:
	@mkdir -p $(BUILD)/lint
	$(MAKE) $(call SPARSE,amd64-6.12)
	scripts/cross $(call SPARSE,arm64-6.12)
	$(CHECKPATCH) --file $(filter-out %/kprofiler.h %/portable.h %/line_x86.h,$(KERNEL_FILES))
	$(CHECKPATCH),BIT_MACRO --file kprofiler/kprofiler.h
	$(CHECKPATCH),PREFER_DEFINED_ATTRIBUTE_MACRO,COMPLEX_MACRO --file kprofiler/shared/portable.h kprofiler/shared/line_x86.h

lint:
	@clang-format --dry-run --Werror $(C_FILES)
	shellcheck -x $(SCRIPTS)
	flake8 --max-line-length 100 bench/*.py tests/*.py tests/vm/*.py
	mypy --strict --cache-dir $(BUILD)/mypy bench/*.py tests/*.py tests/vm/*.py
	unformatted=$$(gofmt -l tests) && test -z "$$unformatted"
	GOCACHE=$(abspath $(BUILD))/go go vet tests/targets/hazards/gopher.go
	tests/layers
	rm -rf $(BUILD)/lint
	$(MAKE) --no-print-directory lint-c lint-module lint-dts

format:
	@clang-format -i $(C_FILES)

-include $(TEST_OBJECTS:.o=.d)
