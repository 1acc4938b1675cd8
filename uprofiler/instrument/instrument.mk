# Builds the files that "bbprof cc" needs: the compiler pass for each installed version of LLVM, the
# headers, and the source of the runtime. The Makefile includes this file.

R := uprofiler/instrument
LLVM_WANTED ?= 15 19
LLVM_VERSIONS ?= $(if $(CROSS_COMPILE)$(filter llvm,$(WITHOUT)),,$(foreach version,$(LLVM_WANTED),$(shell \
	test -f "$$(llvm-config-$(version) --includedir 2>/dev/null)/llvm/Pass.h" && echo $(version))))
CXXFLAGS ?= -O1
PASS_SOURCES := $(sort $(wildcard $(R)/pass/*.cc))
PASS_FLAGS = -std=c++17 -Wall -Wextra -Wshadow $(if $(WERROR),-Werror) -fno-exceptions \
	-isystem $(shell llvm-config-$(1) --includedir) -iquote . -iquote $(R) -iquote $(R)/runtime \
	-Iuprofiler/include
RUNTIME_SOURCES := $(sort $(wildcard $(R)/runtime/*.c))
ROI_FILES := $(LLVM_VERSIONS:%=$(BUILD)/roi/pass-%.so) $(BUILD)/roi/runtime.c \
	$(patsubst uprofiler/%,$(BUILD)/roi/%,$(wildcard uprofiler/include/bbprof/*.h)) \
	$(patsubst $(R)/runtime/%,$(BUILD)/roi/%,$(wildcard $(R)/runtime/*.h))

all: $(ROI_FILES)

# The pass is compiled as one unit, because parsing LLVM's headers takes nearly all of the time.
$(BUILD)/roi/pass.cc: $(PASS_SOURCES) $(R)/pass/.
	$(call say,JOIN) printf '#include "%s" // NOLINT\n' $(PASS_SOURCES) >$@

$(BUILD)/roi/pass-%.so: $(BUILD)/roi/pass.cc $(R)/pass/pass.h $(R)/runtime/abi.h $(R)/settings.h \
		uprofiler/include/bbprof/roi_layout.h uprofiler/include/bbprof/throttle.h
	$(call say,CXX) $(CXX) $(call PASS_FLAGS,$*) $(CPPFLAGS) $(CXXFLAGS) $(filter -Wl%,$(LDFLAGS)) -fPIC -fvisibility-inlines-hidden \
		-shared -o $@ $<

$(BUILD)/roi/runtime.c: $(RUNTIME_SOURCES) $(R)/runtime/.
	$(call say,JOIN) cat $(RUNTIME_SOURCES) >$@

$(BUILD)/roi/%.h: $(R)/runtime/%.h
	$(call say,COPY) cp $< $@

$(BUILD)/roi/include/%.h: uprofiler/include/%.h
	$(call say,COPY) cp $< $@
