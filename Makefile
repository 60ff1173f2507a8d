TESTBED = go run ./internal/testbed/cmd/testbed

# Passed to `go test` and to the benchmark: make test ARGS='-run Copy' PACKAGES=./internal/engine
ARGS     =
PACKAGES = ./...

.PHONY: build test soak lint bench

build:
	CGO_ENABLED=0 go build -o bin/intact ./cmd/intact

# A zone with daylight saving shows up code that relies on the host being in UTC.
GO_TEST = TZ=Europe/Berlin INTACT_TEST_BINARY='$(CURDIR)/bin/intact' $(TESTBED) run -- go test

test: build
	$(GO_TEST) $(ARGS) $(PACKAGES)

FAULTS = 1000
SEED   = 1

soak: build
	$(GO_TEST) ./internal/crash -v -timeout 0 -run TestSoak -faults $(FAULTS) -seed $(SEED) $(ARGS)

lint:
	go vet $(PACKAGES)
	$(TESTBED) lint run $(PACKAGES)

bench: build
	$(TESTBED) run --durable -- go run ./internal/bench $(ARGS)
