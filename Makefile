# Every target sets up what it needs: system packages, then pinned libraries and tools under $(DEPS).
BUILD ?= build
DEPS ?= $(CURDIR)/build/deps
# Compiling a folder as one unit makes a fresh build several times faster; OFF suits editing.
UNITY ?= ON
# pip builds with both OFF: it needs no C++ tests, and missing system packages are only named.
TESTS ?= ON
APT ?= ON

SYSTEM_PACKAGES := ca-certificates cmake g++ ninja-build python3-venv libarchive-dev libcli11-dev \
	libcurl4-openssl-dev libdeflate-dev libedit-dev libexpat1-dev libfmt-dev libicu-dev libmariadb-dev \
	libmicrohttpd-dev libpcre2-dev libroaring-dev libsimdjson-dev libssl-dev libpq-dev librdkafka-dev \
	libxxhash-dev libyaml-cpp-dev nlohmann-json3-dev unixodbc-dev
# npm fetches DuckDB. Debian's package would clash with a Node.js that was installed in another way.
SYSTEM_PACKAGES += $(if $(shell command -v npm),,npm)
ifeq ($(TESTS),ON)
SYSTEM_PACKAGES += ccache libfaketime libgmock-dev libgtest-dev
endif
BIN := $(DEPS)/venv/bin
CONFIGURE = cmake -S . -G Ninja --log-level=WARNING -DCMAKE_UNITY_BUILD=$(UNITY) -DBUILD_TESTING=$(TESTS) \
	-DLAKEFOLD_DEPS=$(DEPS)
CXX_FILES = $(shell find src tests -name '*.cc' -o -name '*.h')
FUZZERS := fuzz-sql fuzz-csv fuzz-json fuzz-avro fuzz-debezium fuzz-dms fuzz-pages fuzz-binlog fuzz-pgoutput
export AWS_EC2_METADATA_DISABLED := true

.PHONY: all libraries configure demo install bundle dist test test-dist interop-tools test-interop test-sanitized fuzz simulate soak soak-mirror lint format bench clean
.PHONY: configure-sanitized $(FUZZERS)

all: configure
	cmake --build $(BUILD) --target lakefold

configure: libraries
	@test -f $(BUILD)/build.ninja -a -f $(BUILD)/unity-$(UNITY) || \
		{ rm -f $(BUILD)/unity-*; $(CONFIGURE) -B $(BUILD) && touch $(BUILD)/unity-$(UNITY); }

libraries: $(DEPS)/build.installed $(DEPS)/duckdb.installed

$(DEPS)/system.installed: Makefile
	APT=$(APT) scripts/install-system-packages $(SYSTEM_PACKAGES)
	test -x $(BIN)/pip || python3 -m venv $(DEPS)/venv
	@touch $@

$(DEPS)/%.installed: requirements/%.txt | $(DEPS)/system.installed
	$(BIN)/pip install --quiet --requirement $<
	@touch $@

$(DEPS)/duckdb.installed: scripts/fetch-duckdb requirements/duckdb-backend.txt | $(DEPS)/system.installed
	scripts/fetch-duckdb $(BIN)/pip $(DEPS)
	@touch $@

demo: all
	examples/demo $(BUILD)/lakefold $(BUILD)/demo

PREFIX ?= $(HOME)/.local
install: all
	cmake --install $(BUILD) --prefix $(PREFIX) >/dev/null

bundle: all
	rm -rf $(BUILD)/bundle
	cmake --install $(BUILD) --prefix $(BUILD)/bundle --strip >/dev/null
	$(BIN)/python scripts/packages/bundle.py $(BUILD)/bundle

dist: bundle
	rm -rf $(BUILD)/dist && mkdir $(BUILD)/dist
	$(BIN)/python scripts/packages/backend.py $(BUILD)/bundle $(BUILD)/dist

test-dist: dist $(DEPS)/test.installed
	LAKEFOLD_DIST=$(abspath $(BUILD))/dist $(BIN)/pytest --quiet tests/dist

test: configure $(DEPS)/test.installed
	cmake --build $(BUILD)
	ctest --test-dir $(BUILD) --parallel $$(nproc) --output-on-failure
	LAKEFOLD=$(abspath $(BUILD))/lakefold $(BIN)/pytest --quiet --numprocesses auto

$(DEPS)/delta-jars: tests/interop/pom.xml
	command -v mvn >/dev/null || scripts/install-system-packages default-jre-headless maven
	rm -rf $@
	mvn --quiet --batch-mode --file $< dependency:copy-dependencies -DincludeGroupIds=io.delta -DoutputDirectory=$@
	mvn --quiet --batch-mode --file $< dependency:copy-dependencies -DincludeArtifactIds=spark-avro_2.13 -DoutputDirectory=$@

$(DEPS)/postgres.installed: | $(DEPS)/system.installed
	scripts/install-system-packages postgresql
	@touch $@

$(DEPS)/postgres-18/bin/postgres:
	@command -v micromamba >/dev/null || { echo "These tests need micromamba, for conda-forge's PostgreSQL" >&2; exit 1; }
	micromamba create --quiet --yes --prefix $(DEPS)/postgres-18 --channel conda-forge postgresql=18

$(DEPS)/kafka-jars: tests/interop/kafka/pom.xml | $(DEPS)/delta-jars
	rm -rf $@
	mvn --quiet --batch-mode --file $< dependency:copy-dependencies -DoutputDirectory=$@

$(DEPS)/seaweedfs/bin/weed:
	@command -v micromamba >/dev/null || { echo "These tests need micromamba, for conda-forge's SeaweedFS" >&2; exit 1; }
	micromamba create --quiet --yes --prefix $(DEPS)/seaweedfs --channel conda-forge seaweedfs=4.18

$(DEPS)/debezium-jars: tests/interop/debezium/pom.xml | $(DEPS)/delta-jars
	command -v javac >/dev/null || scripts/install-system-packages default-jdk-headless
	rm -rf $@
	mvn --quiet --batch-mode --file $< dependency:copy-dependencies -DoutputDirectory=$@

$(DEPS)/mysql/bin/mysqld:
	@command -v micromamba >/dev/null || { echo "These tests need micromamba, for conda-forge's MySQL" >&2; exit 1; }
	micromamba create --quiet --yes --prefix $(DEPS)/mysql --channel conda-forge mysql-server=9.6.0 mysql-client=9.6.0

$(DEPS)/mariadb.installed: | $(DEPS)/system.installed
	scripts/install-system-packages mariadb-server-core mariadb-client-core
	@touch $@

$(DEPS)/chromium.installed: | $(DEPS)/system.installed
	command -v chromium >/dev/null || scripts/install-system-packages chromium
	@touch $@

$(DEPS)/odbc.installed: | $(DEPS)/system.installed
	scripts/install-system-packages odbc-mariadb odbc-postgresql
	@touch $@

# It needs an older pyarrow than the one that lakefold is built with.
$(DEPS)/sharing-client/installed: | $(DEPS)/system.installed
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet delta-sharing==1.4.2
	@touch $@

$(DEPS)/azurite/node_modules/.bin/azurite-blob:
	command -v npm >/dev/null || scripts/install-system-packages npm
	npm install --silent --ignore-scripts --no-audit --no-fund --prefix $(DEPS)/azurite azurite@3.35.0

$(DEPS)/iceberg-jars: tests/interop/iceberg/pom.xml | $(DEPS)/delta-jars
	rm -rf $@
	mvn --quiet --batch-mode --file $< dependency:copy-dependencies -DoutputDirectory=$@

$(DEPS)/trino-jars: tests/interop/trino/pom.xml | $(DEPS)/delta-jars
	rm -rf $@
	mvn --quiet --batch-mode --file $< dependency:copy-dependencies -DoutputDirectory=$@

$(DEPS)/java-25/bin/java:
	@command -v micromamba >/dev/null || { echo "These tests need micromamba, for conda-forge's Java" >&2; exit 1; }
	micromamba create --quiet --yes --prefix $(DEPS)/java-25 --channel conda-forge openjdk=25.0.2

$(DEPS)/readers/installed: requirements/readers.txt requirements/build.txt | $(DEPS)/system.installed
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --requirement $<
	@touch $@

CATALOG_JARS := $(DEPS)/iceberg-catalog-jars $(DEPS)/unity-catalog-jars $(DEPS)/hive-catalog-jars

$(CATALOG_JARS): $(DEPS)/%-catalog-jars: tests/interop/catalogs/%/pom.xml | $(DEPS)/delta-jars
	command -v javac >/dev/null || scripts/install-system-packages default-jdk-headless
	rm -rf $@
	mvn --quiet --batch-mode --file $< dependency:copy-dependencies -DoutputDirectory=$@

interop-tools: $(DEPS)/seaweedfs/bin/weed $(DEPS)/azurite/node_modules/.bin/azurite-blob
interop-tools: $(DEPS)/chromium.installed $(DEPS)/mysql/bin/mysqld $(DEPS)/odbc.installed $(DEPS)/sharing-client/installed
interop-tools: $(DEPS)/debezium-jars $(DEPS)/mariadb.installed $(DEPS)/postgres-18/bin/postgres
interop-tools: $(DEPS)/delta-jars $(DEPS)/kafka-jars $(DEPS)/postgres.installed $(CATALOG_JARS)
interop-tools: $(DEPS)/iceberg-jars $(DEPS)/trino-jars $(DEPS)/java-25/bin/java $(DEPS)/readers/installed

test-interop: export LAKEFOLD_DEPS := $(DEPS)
test-interop: all $(DEPS)/interop.installed interop-tools
	LAKEFOLD=$(abspath $(BUILD))/lakefold DELTA_JARS=$(DEPS)/delta-jars KAFKA_JARS=$(DEPS)/kafka-jars \
		$(BIN)/pytest --quiet tests/interop

# Arrow's own allocator would hide its buffers from ASan. A finding ends the command with a status that no
# case expects.
SANITIZED := ARROW_DEFAULT_MEMORY_POOL=system UBSAN_OPTIONS=exitcode=99 \
	ASAN_OPTIONS=malloc_context_size=2:exitcode=99:allocator_may_return_null=1

configure-sanitized: libraries
	$(CONFIGURE) -B $(BUILD)/sanitized -DLAKEFOLD_SANITIZE=ON -DCMAKE_BUILD_TYPE=None

test-sanitized: configure-sanitized $(DEPS)/test.installed
	cmake --build $(BUILD)/sanitized --target cxx_tests lakefold
	$(SANITIZED) SIMULATION_SCHEDULES=20 ctest --test-dir $(BUILD)/sanitized --parallel $$(nproc) --output-on-failure
	$(SANITIZED) LAKEFOLD=$(abspath $(BUILD))/sanitized/lakefold \
		$(BIN)/pytest --quiet --numprocesses auto tests/test_cases.py

FUZZ_SEED ?= 1
FUZZ_SECONDS ?= 600
fuzz: $(FUZZERS)
fuzz-binlog: $(DEPS)/mysql/bin/mysqld $(DEPS)/mariadb.installed
fuzz-pgoutput: $(DEPS)/postgres.installed

$(FUZZERS): fuzz-%: configure-sanitized $(DEPS)/test.installed
	flock $(BUILD)/sanitized cmake --build $(BUILD)/sanitized --target $*_fuzz
	$(BIN)/python tests/fuzz/corpus.py $* | \
		$(SANITIZED) $(BUILD)/sanitized/tests/$*_fuzz $(FUZZ_SEED) $(FUZZ_SECONDS)

MIRROR_SECONDS ?= 300
soak-mirror: all $(DEPS)/interop.installed $(DEPS)/postgres.installed $(DEPS)/postgres-18/bin/postgres
soak-mirror: $(DEPS)/mysql/bin/mysqld $(DEPS)/mariadb.installed
	LAKEFOLD=$(abspath $(BUILD))/lakefold LAKEFOLD_DEPS=$(DEPS) MIRROR_TABLES=200 MIRROR_SECONDS=$(MIRROR_SECONDS) \
		MIRROR_RESTARTS=1 $(BIN)/pytest --quiet tests/interop/test_mirror_transfers.py

SOAK_SECONDS ?= 3600
soak: all $(DEPS)/interop.installed $(DEPS)/postgres.installed
	LAKEFOLD=$(abspath $(BUILD))/lakefold SOAK_SECONDS=$(SOAK_SECONDS) \
		$(BIN)/pytest --quiet --capture=no tests/interop/test_unattended.py

SIMULATION_SEED ?= 1
SIMULATION_SCHEDULES ?= 100000
simulate: configure
	cmake --build $(BUILD) --target simulation
	SIMULATION_SEED=$(SIMULATION_SEED) SIMULATION_SCHEDULES=$(SIMULATION_SCHEDULES) $(BUILD)/tests/simulation

lint: configure $(DEPS)/lint.installed $(DEPS)/test.installed
	@$(BIN)/clang-format --dry-run --Werror $(CXX_FILES)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	sed -n 's/^ *"file": "\(.*\)",\?$$/\1/p' $(BUILD)/compile_commands.json | \
		xargs -d '\n' -P $$(nproc) -n 1 $(BIN)/clang-tidy --quiet --config-file=.clang-tidy -p $(BUILD)

format: $(DEPS)/lint.installed
	@$(BIN)/clang-format -i $(CXX_FILES)
	$(BIN)/ruff check --fix --quiet
	$(BIN)/ruff format --quiet

# Each peer has a release of DuckDB of its own.
$(DEPS)/peers/%/installed: requirements/peer-%.txt | $(DEPS)/system.installed
	$(BIN)/pip install --quiet --upgrade --target $(@D) --requirement $<
	@touch $@

bench: export LAKEFOLD_DEPS := $(DEPS)
bench: $(DEPS)/mysql/bin/mysqld $(DEPS)/peers/duckdb/installed $(DEPS)/peers/ducklake/installed
bench: all $(DEPS)/interop.installed $(DEPS)/delta-jars $(DEPS)/kafka-jars $(DEPS)/postgres.installed
	PYTHONPATH=python DELTA_JARS=$(DEPS)/delta-jars KAFKA_JARS=$(DEPS)/kafka-jars \
		$(BIN)/python -m bench $(BUILD)/lakefold $(BUILD)/bench $(BENCH_FLAGS)

clean:
	rm -rf $(BUILD)
