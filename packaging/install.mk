# Installing, and the Debian packages.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
SYSCONFDIR ?= $(if $(filter /usr,$(PREFIX)),/etc,$(PREFIX)/etc)
UNITDIR ?= $(PREFIX)/lib/systemd/system
MAINTAINER ?= The bbpool developers <bbpool@example.invalid>

SHARE = $(DESTDIR)$(PREFIX)/share
# fill_in TEMPLATE,FILE
fill_in = sed 's|@PREFIX@|$(PREFIX)|g; s|@LIBDIR@|$(LIBDIR)|g; s|@SYSCONFDIR@|$(SYSCONFDIR)|g; s|@VERSION@|$(VERSION)|g' \
	$(1) | install -D -m 644 /dev/stdin "$(2)"

.PHONY: install install-programs install-cuda install-mpi deb check-package check-systemd

install: install-programs install-cuda install-mpi ## install under PREFIX (/usr/local), in DESTDIR

install-programs: programs library
	install -D -t "$(DESTDIR)$(PREFIX)/bin" $(PROGRAMS)
	install -D -m 644 -t "$(DESTDIR)$(LIBDIR)" $(SHARED_LIBRARY)
	ln -sf $(notdir $(SHARED_LIBRARY)) "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libbbpool.so"
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/include/bbpool" include/bbpool/*.h
	@$(call fill_in,packaging/bbpool.pc.in,$(DESTDIR)$(LIBDIR)/pkgconfig/bbpool.pc)
	@$(call fill_in,packaging/bbpool.service.in,$(DESTDIR)$(UNITDIR)/bbpool.service)
	install -D -m 644 packaging/sysusers.conf "$(DESTDIR)$(PREFIX)/lib/sysusers.d/bbpool.conf"
	install -D -m 644 packaging/sysctl.conf "$(DESTDIR)$(PREFIX)/lib/sysctl.d/60-bbpool.conf"
	[ -e "$(DESTDIR)$(SYSCONFDIR)/bbpool/bbpool.yaml" ] || install -D -m 644 -t "$(DESTDIR)$(SYSCONFDIR)/bbpool" packaging/bbpool.yaml
	install -D -t "$(SHARE)/bbpool" tools/scripts/demo.sh tools/scripts/demo-mac.sh
	install -m 644 -t "$(SHARE)/bbpool" tools/scripts/lib.sh packaging/grafana.json packaging/alerts.yaml
	install -D -m 644 -t "$(SHARE)/bbpool/examples" configs/*.yaml examples/*.c examples/*.py
	install -D -m 644 -t "$(SHARE)/bbpool/examples/radios" configs/radios/*.yaml
	install -D -m 644 -t "$(SHARE)/doc/bbpool" README.md CHANGELOG.md
	find docs -type f -exec install -D -m 644 {} "$(SHARE)/doc/bbpool/{}" ';'
	@for page in packaging/man/*; do $(call fill_in,$$page,$(SHARE)/man/man$${page##*.}/$${page##*/}); done
	install -D -m 644 packaging/completion.bash "$(SHARE)/bash-completion/completions/bbpool"
	for name in bbpoold bbpoolctl; do ln -sf bbpool "$(SHARE)/bash-completion/completions/$$name"; done
	@[ -n "$(DESTDIR)" ] || [ "$$(id -u)" != 0 ] || ldconfig

install-cuda: cuda
	$(if $(CUDA_MODULE),install -D -m 644 -t "$(DESTDIR)$(PREFIX)/lib/bbpool" $(CUDA_MODULE))

install-mpi: mpi
	$(if $(MPI_MODULE),install -D -m 644 -t "$(DESTDIR)$(PREFIX)/lib/bbpool" $(MPI_MODULE))

deb: deps ## make the Debian packages, in the build folder
	@+$(BUILD) all
	@+MAKE="$(BUILD)" MAINTAINER="$(MAINTAINER)" NVCC=$(NVCC) packaging/make-deb.sh $(O) $(VERSION) $(if $(CUDA_MODULE),cuda) $(if $(MPI_MODULE),mpi)

check-package: deb ## unpack them elsewhere, and try them as a user would
	@BBPOOL_PACKAGES=$(O) tests/run.sh $(O)/package-logs tests/package/package_test.sh

# For setup.py. The CUDA module takes minutes to compile, so only a host with a driver gets it.
.PHONY: python-libraries
python-libraries: $(SHARED_LIBRARY) $(if $(shell command -v nvidia-smi),$(CUDA_MODULE))
	install -D -m 644 $< "$(PYTHON_LIBRARIES)/libbbpool.so"
	$(if $(word 2,$^),install -m 644 -t "$(PYTHON_LIBRARIES)" $(word 2,$^))

$(O)/tests/package/vnf: $(O)/obj/tests/package/vnf.c.o $(O)/tests/libsupport.a $(LIBRARY)
	$(call link,-lcmocka)

check-systemd: deb ## install it under a booted systemd in qemu, and try the service and nFAPI over SCTP; needs root
	@$(INSTALL_DEPS) qemu-system-x86_64:qemu-system-x86 /usr/sbin/debootstrap:debootstrap /sbin/mkfs.ext4:e2fsprogs
	@+$(BUILD) $(O)/tests/package/vnf $(O)/tests/mac/nfapi_sockets_test
	@BBPOOL_PACKAGES=$(O) BBPOOL_TEST_SECONDS=1800 tests/run.sh $(O)/systemd-logs tests/package/boot.sh
