# Installing, and what is handed to users. Included by the Makefile.

VERSION := $(shell sed -n 's/^\#define VERSION "\(.*\)"/\1/p' uprofiler/cli/version.h)
PREFIX ?= /usr/local
INSTALL ?= install
# bbprof finds lib/bbprof from bin, so the two cannot be set apart.
TO = $(call at_home,$(DESTDIR))$(call at_home,$(PREFIX))
# zsh and dash leave the tilde of PREFIX=~/x alone.
at_home = $(if $(filter ~ ~/%,$(firstword $(1))),$(HOME)$(subst @~,,@$(1)),$(1))
DKMS_FOLDER = $(call at_home,$(DESTDIR))/usr/src/bbprof-$(VERSION)
KERNEL_HOOKS = $(foreach step,postinst header_postinst,"$(call at_home,$(DESTDIR))/etc/kernel/$(step).d/bbprof")
HEADERS := $(wildcard uprofiler/include/bbprof/*.h)
OWN_FOLDERS := lib/bbprof include/bbprof share/doc/bbprof
OWN_FILES := bin/bbprof share/man/man1/bbprof.1 share/bash-completion/completions/bbprof \
	share/zsh/site-functions/_bbprof

.PHONY: install uninstall install-dkms uninstall-dkms dist deb static man

install: $(BUILD)/bbprof $(ROI_FILES)
	$(INSTALL) -D $(BUILD)/bbprof "$(TO)/bin/bbprof"
	$(INSTALL) -D -m 644 -t "$(TO)/lib/bbprof/roi" $(filter-out $(BUILD)/roi/include/%,$(ROI_FILES))
	$(INSTALL) -D -m 644 -t "$(TO)/lib/bbprof/roi/include/bbprof" $(HEADERS)
	$(INSTALL) -D -m 644 -t "$(TO)/include/bbprof" $(HEADERS)
	$(INSTALL) -D -m 644 -t "$(TO)/share/man/man1" packaging/bbprof.1
	$(INSTALL) -D -m 644 packaging/bbprof.bash "$(TO)/share/bash-completion/completions/bbprof"
	$(INSTALL) -D -m 644 packaging/bbprof.zsh "$(TO)/share/zsh/site-functions/_bbprof"
	$(INSTALL) -D -m 644 -t "$(TO)/share/doc/bbprof" README.md CHANGELOG.md LICENSE
	$(INSTALL) -D -m 644 -t "$(TO)/share/doc/bbprof/LICENSES" LICENSES/*
	$(INSTALL) -D -m 644 -t "$(TO)/share/doc/bbprof/docs" docs/*.md
	$(INSTALL) -D -m 644 -t "$(TO)/share/doc/bbprof/dts" dts/*
	$(INSTALL) -D -m 644 -t "$(TO)/share/doc/bbprof/linux-patches" linux-patches/README.md
	$(INSTALL) -D -m 644 -t "$(TO)/share/doc/bbprof/profiles" profiles/*
	$(INSTALL) -D -m 644 -t "$(TO)/share/doc/bbprof/examples" bench/workloads/*

uninstall:
	rm -f $(foreach file,$(OWN_FILES),"$(TO)/$(file)")
	rm -rf $(foreach folder,$(OWN_FOLDERS),"$(TO)/$(folder)")

install-dkms:
	$(INSTALL) -D -m 644 -t "$(DKMS_FOLDER)" kprofiler/Kbuild kprofiler/*.[ch]
	$(INSTALL) -D -m 644 -t "$(DKMS_FOLDER)/shared" kprofiler/shared/*
	sed 's/#MODULE_VERSION#/$(VERSION)/' packaging/dkms.conf >"$(DKMS_FOLDER)/dkms.conf"
	chmod 644 "$(DKMS_FOLDER)/dkms.conf"
	for hook in $(KERNEL_HOOKS); do \
		$(INSTALL) -D packaging/kernel-hook "$$hook" && \
		sed -i 's/#MODULE_VERSION#/$(VERSION)/' "$$hook" || exit; \
	done

# A module that DKMS still knows, but whose source is gone, would fail every kernel upgrade.
uninstall-dkms:
	if [ -z "$(DESTDIR)" ] && dkms status -m bbprof -v $(VERSION) 2>/dev/null | grep -q .; then \
		dkms remove -m bbprof -v $(VERSION) --all; \
	fi
	rm -rf "$(DKMS_FOLDER)" $(KERNEL_HOOKS)

dist:
	@test -e .git || { echo "this is no git checkout, so there is no last commit to pack"; \
		echo "hint: for Debian packages, run dpkg-buildpackage --no-sign here"; exit 1; }
	@mkdir -p $(BUILD)
	git archive --prefix=bbprof-$(VERSION)/ -o $(BUILD)/bbprof-$(VERSION).tar.gz HEAD

deb: dist
	rm -rf $(BUILD)/deb && mkdir $(BUILD)/deb
	tar -C $(BUILD)/deb -xf $(BUILD)/bbprof-$(VERSION).tar.gz
	cd $(BUILD)/deb/bbprof-$(VERSION) && env -u MAKEFLAGS -u MAKELEVEL dpkg-buildpackage --no-sign
	rm -rf $(BUILD)/deb/bbprof-$(VERSION)

static:
	+STATIC=1 scripts/cross BUILD=build/static build/static/bbprof

man: $(BUILD)/bbprof
	packaging/make-man $< >$(BUILD)/bbprof.1 && mv $(BUILD)/bbprof.1 packaging/bbprof.1
