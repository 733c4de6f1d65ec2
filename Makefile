# docs/development.md explains these targets. They need Go, make and git, and fetch the rest.

VERSION   ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
IMAGE_PLATFORMS ?= linux/amd64 linux/arm64
PACKAGES  ?= ./...
FAULTS    ?= 1000
CHECKS    ?= 2000
SCALE     ?= 0.1
FUZZ_TIME ?= 1m
FUZZ_MIB  ?= 2048
LDFLAGS    = -X github.com/swell-io/swell/internal/app/program.version=$(VERSION)

# A fresh seed for each `make soak`, unless one is given. `make test` does not use it.
ifndef SEED
SEED := $(strip $(shell od -An -N4 -tu4 /dev/urandom))
endif

export CGO_ENABLED ?= 0

# Runs the command that follows with KUBEBUILDER_ASSETS naming etcd and the programs of Kubernetes.
WITH_HUB = assets=$$(scripts/hub-binaries) && export KUBEBUILDER_ASSETS="$$assets" &&
# Go's test cache cannot see the programs that integration tests run, so it is not used.
GO_TEST  = go test -count=1 -timeout=20m
# Lists the packages that have property tests.
PROPERTY_PACKAGES = go list -f '{{.ImportPath}} {{.TestImports}} {{.XTestImports}}' $(PACKAGES) | \
	awk '/pgregory.net\/rapid/ {print $$1}'

.PHONY: build test test-pull conformance soak properties fuzz bench lint vet generate check-generated check-alerts \
	dist image demo dev clean

build:
	go build -ldflags '$(LDFLAGS)' -o bin/ ./services/...

test:
	$(WITH_HUB) $(GO_TEST) $(PACKAGES) $(ARGS)

test-pull:
	$(WITH_HUB) $(GO_TEST) ./integration/delivery -pull $(ARGS)

conformance:
	$(WITH_HUB) $(GO_TEST) -v -parallel=4 ./integration/conformance -run '^TestConformance$$' $(ARGS)

soak: properties
	$(WITH_HUB) go test -count=1 -timeout=4h -v ./integration/faults -run '^TestFaults$$' \
		-soak=$(FAULTS) -seed=$(SEED) $(ARGS)

properties:
	@echo "The seed is $(SEED). To repeat this run, add SEED=$(SEED)."
	$(WITH_HUB) go test -count=1 -timeout=4h $$($(PROPERTY_PACKAGES)) -rapid.seed=$(SEED) -rapid.checks=$(CHECKS)

fuzz:
	scripts/fuzz '$(FUZZ_TIME)' '$(FUZZ_MIB)' '$(FUZZ)'

# The peer's command passes through the environment, unexpanded, so that it may name $KUBECONFIG.
bench: export PEER_COMMAND := $(value PEER)
bench:
	$(WITH_HUB) go test -timeout=4h -v ./integration/bench -run '^$$' -bench '^BenchmarkEngines$$' \
		-benchtime=1x -scale=$(SCALE) -peer="$$PEER_COMMAND" $(ARGS)

# The linter's cache has absolute paths, so one that checkouts share fails once one of them is deleted.
lint:
	lint=$$(scripts/tool golangci-lint) && GOLANGCI_LINT_CACHE='$(CURDIR)/bin/lint-cache' "$$lint" run $(PACKAGES)
	buf=$$(scripts/tool buf) && "$$buf" lint proto

vet:
	go vet $(PACKAGES)

generate:
	scripts/generate

check-generated:
	scripts/generate --check

# PROMTOOL names one that is installed. Without it one is built, which takes many minutes.
check-alerts:
	promtool=$${PROMTOOL:-$$(scripts/tool promtool)} && \
		$(GO_TEST) -v ./integration/deploy -run '^TestAlertsFire$$' -promtool="$$promtool"

# It writes dist/image, an OCI layout. PUSH=REPOSITORY:TAG also pushes it.
image:
	go run ./scripts/image -version '$(VERSION)' -ldflags '$(LDFLAGS)' -push '$(PUSH)' $(IMAGE_PLATFORMS)

dist:
	scripts/dist '$(VERSION)' '$(LDFLAGS)' $(PLATFORMS)

demo dev: build
	go build -o bin/demo ./scripts/demo
	@$(WITH_HUB) exec bin/demo $(if $(filter dev,$@),-stay)

clean:
	rm -rf bin dist
