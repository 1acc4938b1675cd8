# The programs that the tests profile. Like a user's, they are built without sanitizers.

T := $(BUILD)/tests/targets
TARGETS := $(patsubst tests/targets/%.c,$(T)/%,$(wildcard tests/targets/*.c)) \
	$(addprefix $(T)/chase-,static fixed stripped library rebuilt) $(T)/shares-stripped \
	$(addprefix $(T)/,plus owned owned-static owned.cc plain plain-static plain-split plain-bare libplugin.so) \
	$(addprefix $(T)/,loader libmodule.so service-library libservice-padded.so libservice-split.so) \
	$(addprefix $(T)/,leaving leaving-static threads processes memory forks states gopher crowd service-static) \
	$(addprefix $(T)/,whole whole-bare) $(if $(CROSS_COMPILE),,$(T)/whole-musl) \
	$(addprefix $(T)/,plugins plain-noranges gopher-bare unusual unusual-lto unusual-lto-nodebug unusual-zstd) \
	$(if $(CROSS_COMPILE),,$(T)/plain-musl $(T)/crowd-musl $(T)/lasting-asan $(T)/lasting-tsan) \
	$(patsubst tests/targets/%,$(T)/%,$(wildcard tests/targets/roi/*)) $(addprefix $(T)/roi/,spender.c world.c)

TARGET_FLAGS = $(BASE_FLAGS) -Iuprofiler -Iuprofiler/arch/$(CPU) -O2 -g -pthread -o $@
TARGET_CC = $(call say,CC) $(CC) $(TARGET_FLAGS)
$(TARGETS): tests/targets/target.h tests/targets/evicted.h bench/workloads/workload.h \
	uprofiler/live/call_job.h

$(T)/placed: tests/targets/placed.h
$(T)/world: tests/targets/world.h
$(T)/watched: tests/vm/witness.h
$(T)/%: tests/targets/%.c
	$(TARGET_CC) $< -fPIE -pie
$(T)/lasting-asan: tests/targets/lasting.c
	$(TARGET_CC) tests/targets/lasting.c -fsanitize=address
$(T)/lasting-tsan: tests/targets/lasting.c
	$(TARGET_CC) tests/targets/lasting.c -fsanitize=thread
$(T)/service-static: tests/targets/service.c
	$(TARGET_CC) tests/targets/service.c -static
$(T)/shares-stripped: tests/targets/shares.c
	$(TARGET_CC) tests/targets/shares.c -s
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

# What the tests read is marked as executable too, so that it is taken into the emulated machine.
N := tests/targets/names
PLAIN := $(N)/plain.c $(N)/other.c
UNUSUAL := $(N)/unusual.c $(N)/other.c

TARGET_CXX = $(call say,CXX) $(CROSS_COMPILE)g++ -Wall -Wextra -Werror -pthread -o $@ $< \
	-static-libstdc++ -static-libgcc

$(T)/plus: $(N)/plus.cc $(N)/marks.h
	$(TARGET_CXX) -O1 -g
$(T)/owned: $(N)/owned.cc $(N)/marks.h
	$(TARGET_CXX) -O2 -g
$(T)/owned-static: $(N)/owned.cc $(N)/marks.h
	$(TARGET_CXX) -O2 -static
$(T)/owned.cc: $(N)/owned.cc
	$(call say,COPY) install $< $@
$(T)/plain: $(PLAIN) $(N)/marks.h
	$(TARGET_CC) $(PLAIN) -rdynamic -ldl
$(T)/plain-static: $(PLAIN) $(N)/marks.h
	$(TARGET_CC) $(PLAIN) -DSTATIC -static
$(T)/plain-musl: $(PLAIN) $(N)/marks.h
	$(call say,CC) musl-gcc $(TARGET_FLAGS) $(PLAIN) -DSTATIC
$(T)/crowd: $(N)/crowd.c $(N)/marks.h
	$(TARGET_CC) $<
$(T)/crowd-musl: $(N)/crowd.c $(N)/marks.h
	$(call say,CC) musl-gcc $(TARGET_FLAGS) $<
SPLIT = $(call say,SPLIT) $(OBJCOPY) --only-keep-debug $< $@.debug && chmod +x $@.debug && \
	$(OBJCOPY) --strip-all --add-gnu-debuglink=$@.debug $< $@
$(T)/plain-split: $(T)/plain
	$(SPLIT)
$(T)/plain-bare: $(T)/plain
	$(call say,STRIP) $(OBJCOPY) --strip-all $< $@
$(T)/libplugin.so: $(N)/plugin.c $(N)/plugin.map $(N)/marks.h
	$(TARGET_CC) $< -shared -fPIC -Wl,--version-script=$(N)/plugin.map
$(T)/plain-noranges: $(T)/plain
	$(call say,STRIP) $(OBJCOPY) --remove-section=.debug_aranges $< $@
$(T)/unusual: $(UNUSUAL) $(N)/marks.h
	$(TARGET_CC) $(UNUSUAL) -ffunction-sections -fuse-ld=gold -Wl,--icf=all
$(T)/unusual-lto: $(UNUSUAL) $(N)/marks.h
	$(TARGET_CC) $(UNUSUAL) -flto
$(T)/unusual-lto-nodebug: $(T)/unusual-lto
	$(call say,STRIP) $(OBJCOPY) --strip-debug $< $@
$(T)/unusual-zstd: $(T)/unusual
	$(call say,ZSTD) $(OBJCOPY) --compress-debug-sections=zstd $< $@
$(T)/loader $(T)/plugins: $(T)/%: $(N)/%.c
	$(TARGET_CC) $< -ldl
$(T)/libmodule.so: $(N)/module.c $(N)/marks.h
	$(TARGET_CC) $< -shared -fPIC
$(T)/libservice.so: $(N)/service_library.c tests/targets/service.c
	$(TARGET_CC) $< -shared -fPIC
$(T)/libservice-padded.so: $(N)/service_library.c tests/targets/service.c
	$(TARGET_CC) $< -shared -fPIC -DPADDED
$(T)/libservice-split.so: $(T)/libservice.so
	$(SPLIT)
$(T)/service-library: $(T)/libservice.so
	$(TARGET_CC) -L$(T) -lservice '-Wl,-rpath,$$ORIGIN/lib'

H := tests/targets/hazards
GOARCH_x86_64 := amd64
GOARCH_arm64 := arm64

$(T)/leaving: $(H)/leaving.cc $(H)/hazard.h
	$(call say,CXX) $(CROSS_COMPILE)g++ -Wall -Wextra -Werror -O2 -g -pthread -o $@ $<
$(T)/leaving-static: $(H)/leaving.cc $(H)/hazard.h
	$(TARGET_CXX) -O2 -static -D_FORTIFY_SOURCE=2
$(T)/threads: $(H)/threads.c $(H)/hazard.h
	$(TARGET_CC) $< -fopenmp
$(addprefix $(T)/,processes memory forks states whole): $(T)/%: $(H)/%.c $(H)/hazard.h
	$(TARGET_CC) $<
$(T)/whole-bare: $(H)/whole.c $(H)/hazard.h
	$(TARGET_CC) $< -static -s
$(T)/whole-musl: $(H)/whole.c $(H)/hazard.h
	$(call say,CC) musl-gcc $(TARGET_FLAGS) $<
$(T)/gopher-bare: GO_FLAGS := -ldflags '-s -w'
$(T)/gopher $(T)/gopher-bare: $(H)/gopher.go
	$(call say,GO) GOARCH=$(GOARCH_$(CPU)) CGO_ENABLED=0 GOCACHE=$(abspath $(BUILD))/go go build $(GO_FLAGS) -o $@ $<

# The tests compile these themselves.
$(T)/roi/%: tests/targets/roi/%
	$(call say,COPY) cp $< $@
$(T)/roi/world.c: bench/workloads/workload.h $(addprefix tests/targets/,target.h world.h world.c)
	$(call say,JOIN) cat $(filter-out %/evicted.h %/call_job.h,$^) | sed '/^.include "/d; /^.pragma once/d' >$@
$(T)/roi/spender.c: bench/workloads/spender.c
	$(call say,COPY) cp $< $@
