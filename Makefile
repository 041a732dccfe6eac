# make             builds the C modules into $(BUILD); installs nothing
# make deps        installs the Debian packages that are missing
# make demo        generates orders and prints revenue by country
# make test        runs the specs; SPECS=spec/x_spec.lua runs some, ASSERTS=1 checks invariants too
# make test-arm    cross-builds for 64-bit ARM, and runs the core specs under qemu
# make test-old    runs the first release's specs and examples against this build
# make test-luv    builds a recent luv as LuaRocks does, and runs the specs with it
# make test-spark  installs pyspark into $(BUILD), checks the driver and runs jobs on a local cluster
# make test-formats  installs pyarrow, DuckDB and openpyxl into $(BUILD), and trades files with them
# make fuzz        runs each fuzzer for FUZZ_SECONDS
# make lint        runs the linters and the type checker
# make bench       runs the benchmark jobs beside their peers; JOBS="chain sort" runs some
# make chart       draws docs/performance.svg from the tables of docs/performance.md
# make scale       runs jobs at two sizes, and a soak
# make limits      runs input past the limits, under caps on memory and time
# make peers       installs those peers into $(BUILD)
# make reference   writes docs/reference.md from the annotations
# make install     installs the module, the command and the C library under PREFIX

# Building takes every core, unless a -j says otherwise. Other goals, such as `clean` and `bench`, keep their order.
ifeq ($(MAKELEVEL)$(filter-out all deps demo test install install-module,$(MAKECMDGOALS)),0)
MAKEFLAGS += $(if $(filter -j%,$(shell echo "$$MAKEFLAGS")),,-j$(shell nproc))
endif

BUILD ?= $(if $(ASSERTS),build/asserts,build)
CFLAGS ?= -O2 -g
LIBFLAG ?= -shared
LUA ?= lua5.4
LUA_CFLAGS ?= $(shell pkg-config --cflags lua5.4)

PREFIX ?= /usr/local
LUA_MODULE_DIR ?= $(PREFIX)/share/lua/5.4
C_MODULE_DIR ?= $(PREFIX)/lib/lua/5.4
VERSION = $(shell sed -n 's/^weir.version = "\(.*\)"/\1/p' lua/weir/api.lua)

# Lifted arithmetic must round as Lua's does, so no operations are fused.
REQUIRED_CFLAGS = -std=c11 -D_XOPEN_SOURCE=700 -D_FILE_OFFSET_BITS=64 -fPIC -fvisibility=hidden \
  -ffp-contract=off $(if $(ASSERTS),,-DNDEBUG) -Icsrc -I$(BUILD) $(LUA_CFLAGS) $(CPPFLAGS)
WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
LIBS = -luv -lz -lm

# The optional parts: what pkg-config must find for each, and the Debian packages that have it. Their
# libraries go only into modules that load on first use. WITHOUT="zstd lz4", or "all", leaves some out.
PARTS = parquet zstd snappy lz4 brotli xz bzip2 zip xlsx http postgres
zstd_NEEDS = libzstd
zstd_PACKAGES = libzstd-dev
snappy_NEEDS = snappy
snappy_PACKAGES = libsnappy-dev
lz4_NEEDS = liblz4
lz4_PACKAGES = liblz4-dev
brotli_NEEDS = libbrotlidec
brotli_PACKAGES = libbrotli-dev
xz_NEEDS = liblzma
xz_PACKAGES = liblzma-dev
zip_NEEDS = libzip
zip_PACKAGES = libzip-dev
xlsx_NEEDS = expat libzip
xlsx_PARTS = zip
xlsx_PACKAGES = libexpat1-dev libzip-dev
http_NEEDS = libcurl
http_PACKAGES = libcurl4-openssl-dev
postgres_NEEDS = libpq
postgres_PACKAGES = libpq-dev
# pkg-config does not know this one, so its header is looked for.
bzip2_NEEDS = bz2
bzip2_HEADER = bzlib.h
bzip2_PACKAGES = libbz2-dev

# These are for recipes alone, which run after `deps`.
finds = $(if $($(1)_HEADER),$(CC) $(CPPFLAGS) -E -include $($(1)_HEADER) -xc /dev/null >/dev/null 2>&1,pkg-config --exists $($(1)_NEEDS))
has = $(if $($(1)_NEEDS),$(if $(filter all $(1) $($(1)_PARTS),$(WITHOUT)),,$(shell $(call finds,$(1)) && echo $(1))),$(1))
own_flags = $(if $($(2)_HEADER),$(if $(filter libs,$(1)),-l$($(2)_NEEDS)),$(shell pkg-config --$(1) $($(2)_NEEDS)))
flags_of = $(foreach part,$(2),$(if $(call has,$(part)),$(call own_flags,$(1),$(part))))

objects = $(patsubst csrc/%.c,$(BUILD)/objects/%.o,$(1))
SQLITE_SOURCES = $(wildcard csrc/sqlite/*.c)
EMBED_SOURCES = $(wildcard csrc/embed/*.c)
OPTIONAL_NAMES = $(basename $(notdir $(wildcard csrc/optional/*)))
sources_of = $(wildcard csrc/optional/$(1).c csrc/optional/$(1)/*.c)
SOURCES = $(sort $(shell find csrc -name '*.c'))
CORE_SOURCES = $(filter-out $(SQLITE_SOURCES) $(EMBED_SOURCES) csrc/optional/%,$(SOURCES))
OBJECTS = $(call objects,$(SOURCES))
CORE_OBJECTS = $(call objects,$(CORE_SOURCES)) $(BUILD)/compiled_modules.o
MODULES = $(BUILD)/weir/core.so $(BUILD)/weir/sqlite_core.so $(OPTIONAL_MODULES)
OPTIONAL_MODULES = $(OPTIONAL_NAMES:%=$(BUILD)/weir/%_core.so)

# Runs a command with this checkout's weir on Lua's paths.
WITH_WEIR = env -u LUA_PATH_5_4 -u LUA_CPATH_5_4 \
  LUA_PATH='$(CURDIR)/lua/?.lua;$(CURDIR)/lua/?/init.lua;;' LUA_CPATH='$(abspath $(BUILD))/?.so;;'

.PHONY: all always deps demo test test-arm test-old ci-deps test-luv test-spark test-formats formats-deps fuzz run-fuzzers lint lint-deps bench chart scale limits peers reference install install-module clean
.DELETE_ON_ERROR:

all: $(MODULES)

$(BUILD)/weir/core.so: $(CORE_OBJECTS)
$(BUILD)/weir/sqlite_core.so: $(call objects,$(SQLITE_SOURCES))
$(BUILD)/weir/sqlite_core.so: LIBS = -lsqlite3
# Each file or folder of csrc/optional is a module, with the libraries of these parts.
codecs_USES = zstd snappy lz4 brotli
packing_USES = zstd xz bzip2
zip_USES = zip
xml_USES = xlsx
http_USES = http
postgres_USES = postgres
define optional_module
$(BUILD)/weir/$(1)_core.so: $(call objects,$(call sources_of,$(1)))
$(call objects,$(call sources_of,$(1))): REQUIRED_CFLAGS += $$(call flags_of,cflags,$($(1)_USES))
endef
$(foreach name,$(OPTIONAL_NAMES),$(eval $(call optional_module,$(name))))
$(OPTIONAL_MODULES): LIBS = $(call flags_of,libs,$($(@F:_core.so=)_USES))
# A thread of this one may outlast the Lua state.
$(BUILD)/weir/postgres_core.so: LIBS += -pthread -Wl,-z,nodelete
$(MODULES):
	@mkdir -p $(@D)
	@echo "link $@"
	@$(CC) $(LIBFLAG) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

# It is replaced only when the parts have changed, and then what includes it is built again. Several runs
# of make may share a build, so each writes a draft of its own.
$(BUILD)/parts.h: always | $(filter deps,$(MAKECMDGOALS))
	@mkdir -p $(@D)
	@{ $(foreach part,$(PARTS),$(if $(call has,$(part)),echo '#define WEIR_HAS_$(part)';)) \
	  echo '#define WEIR_PARTS "$(foreach part,$(PARTS),$(part)$(if $(call has,$(part)),=,!)$($(part)_PACKAGES);)"'; \
	} >$@.$$$$; cmp -s $@.$$$$ $@ && rm $@.$$$$ || mv $@.$$$$ $@

$(BUILD)/objects/%.o: csrc/%.c | $(BUILD)/parts.h
	@mkdir -p $(@D)
	@echo "cc $<"
	@$(CC) $(REQUIRED_CFLAGS) $(WARNINGS) $(CFLAGS) -MMD -MP -c -o $@ $<

-include $(OBJECTS:.o=.d)

$(BUILD)/compiled_modules.c: csrc/bind/pack_modules.lua $(sort $(shell find lua -name '*.lua')) | $(BUILD)/parts.h
	@$(LUA) $^ >$@

$(BUILD)/compiled_modules.o: $(BUILD)/compiled_modules.c csrc/bind/modules.h
	@$(CC) $(REQUIRED_CFLAGS) -c -o $@ $<

# The C library shows no symbol but those of weir.h.
$(BUILD)/libweir.a: $(CORE_OBJECTS) $(call objects,$(EMBED_SOURCES))
	@echo "link $@"
	@$(LD) -r -o $(BUILD)/weir.o $^
	@objcopy --localize-hidden --localize-symbol=luaopen_weir_core $(BUILD)/weir.o
	@$(AR) rcs $@ $(BUILD)/weir.o

install-module: all
	mkdir -p '$(DESTDIR)$(LUA_MODULE_DIR)' '$(DESTDIR)$(C_MODULE_DIR)/weir'
	cp -R lua/weir '$(DESTDIR)$(LUA_MODULE_DIR)'
	install $(MODULES) '$(DESTDIR)$(C_MODULE_DIR)/weir'

install: install-module $(BUILD)/libweir.a
	install -D bin/weir '$(DESTDIR)$(PREFIX)/bin/weir'
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/include' csrc/embed/weir.h csrc/weir_arrow.h
	install -D -m 644 $(BUILD)/libweir.a '$(DESTDIR)$(PREFIX)/lib/libweir.a'
	mkdir -p '$(DESTDIR)$(PREFIX)/lib/pkgconfig'
	sed 's|@PREFIX@|$(abspath $(PREFIX))|; s|@VERSION@|$(VERSION)|' csrc/embed/weir.pc.in \
	  >'$(DESTDIR)$(PREFIX)/lib/pkgconfig/weir.pc'

reference:
	$(LUA) docs/make_reference.lua >docs/reference.md

clean:
	rm -rf $(BUILD)

# Packages

PACKAGES = gcc libc6-dev pkg-config lua5.4 liblua5.4-dev libuv1-dev lua-luv lua-argparse \
  zlib1g-dev libxxhash-dev libsqlite3-dev lua-busted luarocks lua-readline bsdutils locales acl tzdata \
  zstd xz-utils bzip2 zip unzip nginx-light openssl postgresql
LINT_PACKAGES = clang-format clang-tidy lua-check git

define install_missing
	@missing=$$(for package in $(1); do \
	  dpkg-query -W -f '$${Status}' $$package 2>/dev/null | grep -q ' installed' || echo $$package; \
	done); \
	if [ -n "$$missing" ]; then \
	  [ "$$(id -u)" = 0 ] && sudo= || sudo=sudo; \
	  echo installing $$missing; \
	  $$sudo apt-get update -qq && $$sudo env DEBIAN_FRONTEND=noninteractive \
	    apt-get install -y -qq --no-install-recommends $$missing; \
	fi
endef

# What Debian lacks comes from conda-forge, into a folder of its own under $(TOOLS).
TOOLS ?= build/tools
define install_from_conda
	@command -v micromamba >/dev/null || { echo "installing $(1) takes micromamba" >&2; exit 1; }
	micromamba create -y -q -p $(abspath $(2)) -c conda-forge $(1)
endef

deps:
	$(call install_missing,$(PACKAGES) $(foreach part,$(PARTS),$($(part)_PACKAGES)))

# The demo and the specs

demo: all
	@mkdir -p $(BUILD)/demo
	@$(LUA) bench/generate.lua $(BUILD)/demo 200000
	@$(WITH_WEIR) $(LUA) examples/revenue.lua $(BUILD)/demo/orders.csv

# Each spec file has a process of its own, unless SPECS holds options for busted.
run_specs = $(if $(filter -%,$(SPECS)),env $(TEST_ENV) busted $(SPECS),spec/run $(SPECS) -- env $(TEST_ENV) busted)

test: all
	@$(WITH_WEIR) $(run_specs)

test-arm:
	+@TOOLS=$(TOOLS) .ci/arm $(SPECS)

test-old:
	+@.ci/old-specs $(SPECS)

NEW_LUV = $(abspath $(TOOLS))/luv

$(NEW_LUV)/lib/lua/5.4/luv.so:
	$(call install_missing,cmake xz-utils)
	.ci/luv $(NEW_LUV)

test-luv: all $(NEW_LUV)/lib/lua/5.4/luv.so
	@$(WITH_WEIR) LUA_CPATH='$(abspath $(BUILD))/?.so;$(NEW_LUV)/lib/lua/5.4/?.so;;' $(run_specs)

SPARK = $(abspath $(TOOLS))/spark

$(SPARK)/bin/spark-submit:
	$(call install_from_conda,pyspark=4 openjdk=17 ruff mypy,$(SPARK))

test-spark: all $(SPARK)/bin/spark-submit
	$(SPARK)/bin/ruff check --no-cache lua/weir/spark
	$(SPARK)/bin/ruff format --no-cache --check lua/weir/spark
	$(SPARK)/bin/mypy --strict --cache-dir=$(BUILD)/mypy lua/weir/spark/driver.py
	@$(WITH_WEIR) PATH="$(SPARK)/bin:$$PATH" JAVA_HOME=$(SPARK)/lib/jvm \
	  SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_HOSTNAME=127.0.0.1 busted spec/spark/cluster.lua

FORMATS = $(abspath $(TOOLS))/formats

$(FORMATS)/bin/ruff:
	$(call install_from_conda,pyarrow python-duckdb openpyxl ruff,$(FORMATS))

formats-deps: $(FORMATS)/bin/ruff

test-formats: all formats-deps
	$(FORMATS)/bin/ruff check --no-cache --line-length 120 spec/peers
	@$(WITH_WEIR) PATH="$(FORMATS)/bin:$$PATH" $(TEST_ENV) busted $(or $(SPECS),$(filter-out %/python.lua,$(wildcard spec/peers/*.lua)))

# Fuzzing

FUZZ_SECONDS ?= 600
FUZZERS ?= csv json cells bytecode pattern tzif parquet xlsx
# These have a C target of their own. The others are Lua scripts, which the target `text` runs.
C_FUZZERS = bytecode pattern tzif
parquet_LENGTH = 4000

fuzz: all
	$(call install_missing,clang libclang-rt-dev)
	@$(MAKE) -s run-fuzzers BUILD=$(BUILD)/fuzz ASSERTS=1 CC=clang \
	  CFLAGS="-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all"

$(BUILD)/fuzz_%: spec/fuzz/%.c $(CORE_OBJECTS) $(call objects,$(EMBED_SOURCES))
	@$(CC) $(REQUIRED_CFLAGS) -Icsrc/embed $(CFLAGS) -fsanitize=fuzzer -rdynamic -o $@ $^ $(LIBS) $(shell pkg-config --libs lua5.4)

FUZZ_TARGETS = $(addprefix $(BUILD)/fuzz_,text $(C_FUZZERS))
.SECONDARY: $(FUZZ_TARGETS)

run-fuzzers: $(FUZZERS:%=run-fuzzer-%)

run-fuzzer-%: $(FUZZ_TARGETS) $(OPTIONAL_MODULES)
	@mkdir -p $(BUILD)/$*
	@$(WITH_WEIR) LUA_CPATH='$(abspath $(BUILD))/../?.so;;' $(LUA) spec/fuzz/seed.lua $* $(BUILD)/$* spec/files/*.lua spec/lift/*.lua
	@LUA_CPATH_5_4='$(BUILD)/?.so;;' \
	  WEIR_FUZZ=spec/fuzz/$*.lua WEIR_FUZZ_SCRATCH=$(BUILD)/$*.out $(BUILD)/fuzz_$(or $(filter $(C_FUZZERS),$*),text) \
	  -max_total_time=$(FUZZ_SECONDS) -max_len=$(or $($*_LENGTH),600) -timeout=30 -detect_leaks=0 \
	  -artifact_prefix=$(BUILD)/$*- $(BUILD)/$* \
	  >$(BUILD)/$*.log 2>&1 || { grep -av '^#[0-9]' $(BUILD)/$*.log | tail -n 60; exit 1; }
	@echo "$*: $$(tail -n 1 $(BUILD)/$*.log)"

# Checks

C_FILES = $(shell find csrc spec examples -name '*.[ch]')
TYPE_CHECKER = $(TOOLS)/types/bin/lua-language-server

$(TYPE_CHECKER):
	$(call install_from_conda,lua-language-server,$(TOOLS)/types)

lint-deps: deps $(TYPE_CHECKER)
	$(call install_missing,$(LINT_PACKAGES))

lint: lint-deps $(BUILD)/parts.h
	luacheck --quiet --no-color . bin/weir
	@echo clang-format; clang-format --dry-run --Werror $(C_FILES)
	@echo includes; .ci/includes
	$(TYPE_CHECKER) --check=lua --checklevel=Warning --configpath=$(CURDIR)/.luarc.json \
	  --logpath=$(BUILD)/types --metapath=$(BUILD)/types/meta
	@echo clang-tidy; printf '%s\n' $(filter %.c,$(C_FILES)) | \
	  xargs -P $$(nproc) -I {} clang-tidy --quiet {} -- $(REQUIRED_CFLAGS) $(call flags_of,cflags,postgres) \
	  -UNDEBUG -Icsrc/embed -fno-caret-diagnostics

# What the steps of .ci/run would install.
ci-deps: lint-deps formats-deps $(NEW_LUV)/lib/lua/5.4/luv.so $(SPARK)/bin/spark-submit
	$(call install_missing,clang libclang-rt-dev time)

# Benchmarks

BENCH_DATA ?= $(BUILD)/bench

peers: deps
	$(call install_missing,time $(if $(shell command -v npm),,nodejs npm))
	$(call install_from_conda,duckdb-cli miller,$(TOOLS)/peers)
	npm install --silent --prefix $(TOOLS)/node p-queue@8 @tanstack/db-ivm@0.2

bench: all
	@$(WITH_WEIR) PATH="$(abspath $(TOOLS))/peers/bin:$$PATH" $(LUA) bench/run.lua \
	  $(abspath $(BENCH_DATA)) $(abspath $(TOOLS))/node $(JOBS)
	@$(WITH_WEIR) $(LUA) bench/start.lua

chart:
	$(LUA) bench/chart.lua docs/performance.md >docs/performance.svg

scale: all
	@$(WITH_WEIR) $(LUA) bench/scale.lua $(abspath $(BENCH_DATA)) $(JOBS)

limits: all
	$(call install_missing,time)
	@$(WITH_WEIR) $(LUA) bench/limits.lua $(abspath $(BENCH_DATA))
