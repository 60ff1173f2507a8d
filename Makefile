TESTBED = go run ./internal/testbed/cmd/testbed

# Passed to `go test` and to the benchmark: make test ARGS='-run Copy' PACKAGES=./internal/engine
ARGS     =
PACKAGES = ./...

.PHONY: build test lint bench

build:
	CGO_ENABLED=0 go build -o bin/intact ./cmd/intact

# A zone with daylight saving shows up code that relies on the host being in UTC.
test:
	TZ=Europe/Berlin $(TESTBED) run -- go test $(ARGS) $(PACKAGES)

lint:
	go vet $(PACKAGES)
	$(TESTBED) lint run $(PACKAGES)

bench: build
	$(TESTBED) run --durable -- go run ./internal/bench $(ARGS)
