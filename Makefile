# "make help" lists the targets and variables.

BUILD ?= build
CROSS_COMPILE ?=
ifeq ($(origin CC),default)
CC := $(CROSS_COMPILE)gcc
endif
OBJCOPY ?= $(CROSS_COMPILE)objcopy
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
ARCH_x86_64 := x86_64
ARCH_aarch64 := arm64
CPU := $(ARCH_$(MACHINE))

# Each optional library is used if its header is there, unless WITHOUT names it.
HEADER_libdw := elfutils/libdwfl.h
HEADER_libiberty := libiberty/demangle.h
HEADER_libpfm := perfmon/pfmlib_perf_event.h
OPTIONAL := libdw libiberty libpfm
WITH := $(foreach library,$(filter-out $(WITHOUT),$(OPTIONAL)),$(shell \
	$(CC) $(CPPFLAGS) -E -include $(HEADER_$(library)) -x c /dev/null >/dev/null 2>&1 && echo $(library)))
MISSING := $(filter-out $(WITH),$(OPTIONAL))
NEEDS_libdw := $(addprefix uprofiler/symbols/,debuginfo.c debug_file.c unwinder.c frame_registers.c \
	scopes.c stack_copy.c)
NEEDS_libiberty := uprofiler/symbols/demangle.c
NEEDS_libpfm := uprofiler/platform/pmu_libpfm.c
LEFT_OUT := $(foreach library,$(MISSING),$(NEEDS_$(library))) $(wildcard $(WITH:%=uprofiler/*/without_%.c))

# $(call compiles,CODE,FLAGS) is "yes" if the compiler accepts CODE.
compiles = $(shell echo '$(1)' | $(CC) $(CPPFLAGS) $(2) -fsyntax-only -x c - 2>/dev/null && echo yes)
FEATURES := $(if $(call compiles,void *p = dwfl_frame_reg;,-include $(HEADER_libdw)),-DHAVE_DWFL_FRAME_REG)
# gcc 10 overlooks that an initializer has a designator, if a compound literal follows that.
DESIGNATED := struct { int a, *b, c; } s = { 1, .b = (int[]){ 1 } };
FALSE_WARNINGS := $(if $(call compiles,$(DESIGNATED),-Wextra -Werror),,-Wno-missing-field-initializers)

LIBRARIES := libelf libcap jansson $(filter libdw,$(WITH))
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes -Wstrict-prototypes -Wvla \
	$(FALSE_WARNINGS) $(if $(WERROR),-Werror)
BASE_FLAGS := -std=gnu11 -D_GNU_SOURCE $(FEATURES) $(WARNINGS)
INCLUDES := -Iuprofiler -Iuprofiler/include -iquote . -Iuprofiler/arch/$(CPU) \
	$(shell $(PKG_CONFIG) --silence-errors --cflags $(LIBRARIES))
LIBS = $(shell $(PKG_CONFIG) --libs $(if $(findstring -static,$(LDFLAGS)),--static) $(LIBRARIES)) \
	$(patsubst lib%,-l%,$(filter-out libdw,$(WITH))) -lm -pthread
SANITIZERS := $(if $(SANITIZE),-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)

PAYLOADS := $(wildcard uprofiler/*/*.payload.c)
LOOPS := kprofiler/shared/walk.c kprofiler/shared/slice.c
SHARED := $(LOOPS) kprofiler/shared/budget.c
SOURCES := $(filter-out $(PAYLOADS) $(LEFT_OUT),$(wildcard \
	uprofiler/*.c uprofiler/*/*.c uprofiler/commands/*/*.c uprofiler/arch/$(CPU)/*.c)) $(SHARED)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
CORE := $(filter-out $(BUILD)/uprofiler/main.o,$(OBJECTS))
WORKLOADS := $(patsubst bench/workloads/%.c,$(BUILD)/bench/%,$(wildcard bench/workloads/*.c))

ifneq ($(findstring s,$(firstword -$(MAKEFLAGS))),)
say = @mkdir -p $(@D);
else ifeq ($(V),)
say = @mkdir -p $(@D); printf '  %-7s %s\n' $(1) $@;
else
say = @mkdir -p $(@D); set -x;
endif

.PHONY: all prerequisites module overlays bench clean help
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/bbprof $(WORKLOADS)

prerequisites:
	@test -n "$(CPU)" || { echo "$(CC) must exist, and compile for x86-64 or arm64"; exit 1; }
	@$(PKG_CONFIG) --exists $(LIBRARIES) || { \
		echo "bbprof needs pkg-config and the headers of: $(LIBRARIES)"; \
		echo "hint: on Debian, scripts/setup installs them"; exit 1; }

# Its date is that of the last change to the optional libraries.
$(BUILD)/with: prerequisites
	@mkdir -p $(@D); echo $(WITH) | cmp -s - $@ || echo $(WITH) >$@

$(BUILD)/bbprof: $(OBJECTS) $(BUILD)/with
	$(call say,LINK) $(CC) $(CFLAGS) $(SANITIZERS) $(LDFLAGS) -o $@ $(OBJECTS) $(LIBS)
	$(if $(MISSING),@echo 'built without $(MISSING); "$@ doctor" says what that leaves out')

$(BUILD)/%.o: %.c | prerequisites
	$(call say,CC) $(CC) $(BASE_FLAGS) $(INCLUDES) -Wa,-I$(BUILD) $(CPPFLAGS) $(CFLAGS) \
		$(SANITIZERS) $(OWN_FLAGS) -MMD -MP -c -o $@ $<

# A payload runs inside the target, so CFLAGS must not add instrumentation to it.
PAYLOAD_FLAGS_arm64 := -mno-outline-atomics -mcmodel=tiny
PAYLOAD_FLAGS := -O2 -ffreestanding -fPIE -fno-stack-protector -fno-jump-tables \
	-fno-asynchronous-unwind-tables -mgeneral-regs-only $(PAYLOAD_FLAGS_$(CPU)) \
	-nostdlib -static -Wl,--build-id=none,-T,uprofiler/ptrace/payload.lds

$(BUILD)/%.payload.bin: %.payload.c uprofiler/ptrace/payload.lds | prerequisites
	$(call say,PAYLOAD) $(CC) $(BASE_FLAGS) $(INCLUDES) $(PAYLOAD_FLAGS) \
		-MMD -MP -MT $@ -MF $(@:.bin=.d) -o $(@:.bin=.elf) $< && \
		$(OBJCOPY) -O binary -j .text $(@:.bin=.elf) $@

$(BUILD)/uprofiler/trial/prefault.o: $(BUILD)/uprofiler/trial/prefault_job.payload.bin
$(BUILD)/uprofiler/target/start_run.o: $(BUILD)/uprofiler/target/resolve_ifunc.payload.bin
$(BUILD)/uprofiler/backend/evict.o: $(BUILD)/uprofiler/backend/evictor.payload.bin
$(BUILD)/uprofiler/backend/flush_once.o: $(BUILD)/uprofiler/backend/cold_job.payload.bin
$(BUILD)/uprofiler/live/injected_code.o: $(BUILD)/uprofiler/live/call_job.payload.bin
# Link-time optimization would lose the assembler's search path for the payloads.
$(addprefix $(BUILD)/uprofiler/,trial/prefault.o target/start_run.o backend/evict.o backend/flush_once.o \
		live/injected_code.o): \
	OWN_FLAGS := -fno-lto

# The benchmarks' loops own the vector registers, and must be as fast whatever CFLAGS says.
$(LOOPS:%.c=$(BUILD)/%.o): OWN_FLAGS := -O2 -mgeneral-regs-only -falign-loops=32 -fno-lto \
	-fno-sanitize=all -Wno-unused-parameter

# Workloads have known answers, which depend on how they are compiled.
$(BUILD)/bench/%: bench/workloads/%.c $(wildcard bench/workloads/*.h uprofiler/include/bbprof/*.h)
	$(call say,CC) $(CC) $(BASE_FLAGS) -Iuprofiler/include -O2 -g -pthread -o $@ $<

include uprofiler/instrument/instrument.mk
include packaging/install.mk

# Kbuild writes beside its sources, so it gets a folder of links to them.
KDIR ?= /lib/modules/$(shell uname -r)/build
MODULE_BUILD ?= $(BUILD)/module
define kbuild
	@test -f $(KDIR)/Makefile || { echo "there are no kernel headers in $(KDIR)"; \
		echo "hint: install linux-headers-$$(uname -r), or set KDIR"; exit 1; }
	@mkdir -p $(2) && cp -rsf $(abspath $(1))/. $(2)
	+@env -u MAKEFLAGS -u CFLAGS -u LDFLAGS -u CPPFLAGS $(MAKE) $(if $(V),V=1,-s) -C $(KDIR) \
		M=$(abspath $(2)) ARCH=$(CPU) $(if $(CROSS_COMPILE),CROSS_COMPILE=$(CROSS_COMPILE)) \
		CONFIG_DEBUG_INFO_BTF_MODULES= $(if $(WERROR),KCFLAGS=-Werror) $(KBUILD_FLAGS) modules
endef

module:
	$(call kbuild,kprofiler,$(MODULE_BUILD))

overlays: $(patsubst %.dtso,$(BUILD)/%.dtbo,$(wildcard dts/*.dtso))

$(BUILD)/dts/%.dtbo: dts/%.dtso
	$(call say,DTC) dtc -W no-avoid_unnecessary_addr_size -I dts -O dtb -o $@ $<

$(BUILD)/bench/stopwatch.so: bench/stopwatch.c
	$(call say,CC) $(CC) $(BASE_FLAGS) -Iuprofiler -O2 -shared -fPIC -o $@ $< -ldl

$(BUILD)/bench/cold_simulation: $(BUILD)/bench/cold_simulation.o $(CORE)
	$(call say,LINK) $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

# This fails if a benchmark breaks. A figure that misses its goal, status 3, is only listed.
bench: all $(addprefix $(BUILD)/bench/,cold_simulation stopwatch.so) \
		$(addprefix $(BUILD)/tests/targets/,chase stages lasting harmless)
	python3 -B bench/run.py --build $(BUILD) $(ONLY) || [ $$? -eq 3 ]

clean:
	rm -rf $(BUILD)

help:
	@echo "make             build/bbprof, the compiler pass in build/roi, and the workloads"
	@echo "make install     into PREFIX (/usr/local), under DESTDIR; make uninstall removes it"
	@echo "make install-dkms  the module's source, for DKMS; make uninstall-dkms removes it"
	@echo "make dist        build/bbprof-VERSION.tar.gz, of the last commit"
	@echo "make deb         build/deb/*.deb, of the last commit"
	@echo "make static      build/static/bbprof, one file for any arm64 board"
	@echo "make module      build/module/kprofiler.ko, for the running kernel or KDIR"
	@echo "make overlays    build/dts/*.dtbo, which declare pools for boards"
	@echo "make check       unit and end-to-end tests (scripts/test runs these and more)"
	@echo "make check-vm    the module and arm64, in emulated machines; KERNELS=... picks some,"
	@echo "                 and FULL=1 runs more on each"
	@echo "make fuzz        the parsers, under libFuzzer for FUZZ_SECONDS (60)"
	@echo "make man         regenerate packaging/bbprof.1 from --help"
	@echo "make lint        formatting and static checks"
	@echo "make format      reformat the C sources"
	@echo "make bench       speed and accuracy, on an idle machine; ONLY=name picks some"
	@echo "make clean"
	@echo
	@echo "Variables: CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CROSS_COMPILE PKG_CONFIG KDIR BUILD,"
	@echo "PREFIX DESTDIR,"
	@echo "V=1 (show commands), WERROR=1, SANITIZE=1 (ASan and UBSan), and WITHOUT,"
	@echo "which takes any of: $(OPTIONAL) llvm."

-include tests/tests.mk
-include $(OBJECTS:.o=.d) $(PAYLOADS:%.c=$(BUILD)/%.d)
