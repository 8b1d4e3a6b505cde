GOLANGCI_LINT := go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
TAGS := services,mutants,chaos
VENV := .services/venv

.PHONY: build demo demo-stop test test-services test-mutants chaos bench lint

build:
	go build -o bin/dossier ./cmd/dossier

demo: build
	@examples/demo.sh start

demo-stop:
	@examples/demo.sh stop

# Many tests wait out a retry's backoff, so more run at once than there are cores.
test:
	go test -parallel 8 -timeout 30m ./...

# Needs Java 17, Maven, Python 3, MIT's KDC, OpenSSH's client and GnuPG.
test-services: $(VENV)/installed
	PYTHON=$(abspath $(VENV))/bin/python go test -tags services -count=1 -timeout 20m ./tests/services

test-mutants:
	go test -tags mutants -count=1 ./tests/mutants

# Needs Java 17, Maven, iproute2, and root or user namespaces. The first 13 faults are one of each kind.
SEED ?= 1
FAULTS ?= 13
NODES ?= 3
chaos:
	go test -tags chaos -count=1 -timeout 0 -v ./tests/chaos -seed $(SEED) -faults $(FAULTS) -nodes $(NODES)

# Needs Java 17, Maven, Python 3 and wrk. ONLY picks sections; see docs/performance.md.
bench: build $(VENV)/installed
	go run ./benchmarks -python $(VENV)/bin/python -policies $(or $(POLICIES),100000) -only '$(ONLY)' -chart bin/performance.svg

# Needs Python 3 and shellcheck.
lint: $(VENV)/installed
	go vet -tags $(TAGS) ./...
	$(GOLANGCI_LINT) run --build-tags $(TAGS)
	shellcheck .ci/run examples/demo.sh
	$(VENV)/bin/ruff check --no-cache tests benchmarks
	$(VENV)/bin/mypy --strict --cache-dir /dev/null benchmarks

$(VENV)/installed: tests/services/requirements.txt
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@
