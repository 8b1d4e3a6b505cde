GOLANGCI_LINT := go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
TAGS := services,mutants,chaos,appliance,upstream,console,superset,site
VENV := .services/venv
PEERS := .services/peers
SUPERSET := .services/superset
ICEBERG := .services/iceberg
PROGRAMS := .services/programs

# The commit's time makes a later build an upgrade for dpkg and rpm.
VERSION ?= 0.1.0$(shell TZ=UTC git log -1 --date=format-local:%Y%m%d%H%M%S --format=+%cd.g%h 2>/dev/null)
PREFIX ?= /usr/local
# The compiler optimises for this profile. With PGO=off, a build shares what the tests have compiled.
PGO ?= benchmarks/cpu.pprof

.PHONY: build install package demo demo-stop test test-race test-services test-upstream test-console test-ansible test-mutants test-long chaos bench profile lint

build:
	go build -pgo $(PGO) -ldflags '-X main.version=$(VERSION)' -o bin/dossier ./cmd/dossier

install: build
	install -D bin/dossier $(DESTDIR)$(PREFIX)/bin/dossier
	install -D -m 644 packaging/completion/dossier.bash $(DESTDIR)$(PREFIX)/share/bash-completion/completions/dossier
	install -D -m 644 packaging/completion/dossier.zsh $(DESTDIR)$(PREFIX)/share/zsh/site-functions/_dossier
	install -D -m 644 packaging/completion/dossier.fish $(DESTDIR)$(PREFIX)/share/fish/vendor_completions.d/dossier.fish

# Needs Java 17 and Maven, for the jars.
package: build
	rm -rf dist
	packaging/build.sh bin/dossier dist

# EXAMPLE is book or carriers.
demo: build
	@examples/demo.sh $(or $(EXAMPLE),book)

demo-stop:
	@examples/demo.sh stop

# Many tests wait out a retry's backoff, so more run at once than there are cores.
test:
	go test -parallel 8 -timeout 30m ./...

# The packages that share memory between goroutines, and whole nodes and clusters under load. The planner runs on one goroutine.
test-race:
	go test -race -parallel 8 $$(go list ./coordinator/... ./storage/... ./jobs/... ./query/... ./node/... | grep -v /plan) ./tests/cluster
	go test -race -parallel 8 ./tests/property -runs 4

# Needs Java 17, Maven, Python 3, MIT's KDC, OpenSSH's client, GnuPG, GnuCOBOL, PostgreSQL's server and client, and psqlODBC.
test-services: $(VENV)/installed
	PYTHON=$(abspath $(VENV))/bin/python go test -tags services -count=1 -p 1 -timeout 30m ./tests/services ./tests/upgrade ./tests/dialect

# Needs Python 3. Superset has an environment of its own, since it pins other versions of SQLAlchemy and pandas.
.PHONY: test-superset
test-superset: $(SUPERSET)/installed
	SUPERSET=$(abspath $(SUPERSET)) go test -tags services,superset -count=1 ./tests/services -run Superset

# Needs what test-services does. ARGS='-run NAME' picks tests.
.PHONY: test-site
test-site: $(VENV)/installed $(ICEBERG)/installed
	PYTHON=$(abspath $(VENV))/bin/python ICEBERG_PYTHON=$(abspath $(ICEBERG))/bin/python \
		go test -tags services,site -count=1 -timeout 0 ./tests/site $(ARGS)

# Needs Java 17, Maven, PostgreSQL's server and micromamba.
test-upstream: $(PROGRAMS)/bin/mongod
	PATH=$$PATH:$(abspath $(PROGRAMS))/bin go test -tags upstream -count=1 -p 1 -timeout 30m ./tests/sources ./tests/replicas $(ARGS)

# Needs Chromium. ARGS='-screenshots DIR' saves a picture of each page.
test-console:
	go test -tags console -count=1 ./tests/console $(ARGS)

# Needs root on Debian, what package does, debootstrap, systemd-container, iproute2, OpenSSH's client and MIT's KDC.
test-ansible: $(VENV)/installed
	PATH=$(abspath $(VENV))/bin:$$PATH go test -tags appliance -count=1 -timeout 120m -v ./tests/appliance $(ARGS)

test-mutants:
	go test -tags mutants -count=1 -timeout 0 ./tests/mutants

# Needs Java 17, Maven, iproute2, e2fsprogs and root; with only user namespaces, it leaves out the power cuts.
# FAULTS=0 is one of each kind. KINDS is a regular expression for their names, such as 'clock|power'.
SEED ?= 1
FAULTS ?= 0
NODES ?= 3
chaos:
	go test -tags chaos -count=1 -timeout 0 -v ./tests/chaos -seed $(SEED) -faults $(FAULTS) -nodes $(NODES) -kinds '$(KINDS)'

# What takes too long for CI. Needs what test-services, test-ansible and chaos do.
test-long: test-mutants test-ansible test-superset test-site
	go test -tags services -count=1 -timeout 0 ./tests/dialect -run Generated -queries 100000
	$(MAKE) chaos FAULTS=200
	go test -count=1 -timeout 0 ./coordinator/plan/planner -run 'TestSimulation$$' -runs 2500
	go test -count=1 -timeout 0 ./tests/longlife -thousands 20
	go test -count=1 -timeout 0 ./tests/terabyte -days 365
	go test -count=1 -timeout 0 ./tests/property -runs 500
	go test -count=1 -timeout 0 ./tests/carriers -runs 100
	go test -count=1 -timeout 0 ./tests/erasure -run AtRandom -runs 60
	for seed in 2 3 4 5 6; do go test -count=1 ./tests/damage -seed $$seed || exit 1; done

# Needs Java 17, Maven, Python 3, wrk and PostgreSQL. ONLY picks sections; see docs/performance.md.
bench: build $(VENV)/installed $(if $(findstring peers,$(or $(ONLY),peers)),$(PEERS)/installed)
	go run ./benchmarks -python $(VENV)/bin/python -peers-python $(PEERS)/bin/python -policies $(or $(POLICIES),100000) -only '$(ONLY)' -chart bin/performance.svg

# Run it once the hot code has changed much. A profile that is out of date costs speed, and nothing else.
profile:
	PROFILE=$(abspath benchmarks/cpu.pprof) go test -trimpath -run '^$$' -bench UsualWork -benchtime 3x ./examples/generate

# Needs Python 3, Node.js, shellcheck and promtool.
lint: $(VENV)/installed
	go vet -tags $(TAGS) ./...
	$(GOLANGCI_LINT) run --build-tags $(TAGS)
	cd node/console && npx --yes @biomejs/biome@2.6.12 ci --error-on-warnings
	shellcheck $$(git ls-files .ci/run '*.sh')
	$(VENV)/bin/ruff check --no-cache tests benchmarks ansible
	$(VENV)/bin/mypy --strict --cache-dir /dev/null benchmarks ansible/roles/hadoop/files
	cd ansible && PATH=$(abspath $(VENV))/bin:$$PATH ansible-lint
	promtool check rules monitoring/alerts.yml
	promtool test rules monitoring/alerts_test.yml

$(VENV)/installed: tests/services/requirements.txt
$(PEERS)/installed: benchmarks/requirements.txt
$(SUPERSET)/installed: tests/services/superset-requirements.txt
$(ICEBERG)/installed: tests/site/iceberg-requirements.txt
$(VENV)/installed $(PEERS)/installed $(SUPERSET)/installed $(ICEBERG)/installed:
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --requirement $^
	touch $@

$(PROGRAMS)/bin/mongod:
	micromamba create --yes --quiet --prefix $(abspath $(PROGRAMS)) --override-channels --channel conda-forge mongodb seaweedfs
