BIN        ?= bin
LINKED     ?= bin/linked
PREFIX     ?= /usr/local
VERSION    ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
CAST_IMAGE ?= cast-runtime:latest
# The Dockerfile's target: lean, or full for Node and Python too.
TARGET     ?= lean

PROGRAMS := $(notdir $(wildcard cmd/*))
PLATFORM  = $(shell go env GOOS)-$(shell go env GOARCH)
LINTER   := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

# A static program starts sooner and runs on any Linux. Three tags leave out all that would load a
# shared library. Where the C compiler has no static libc, as on macOS, the link is an ordinary one.
#
# grpcnotrace drops a debug page that comes with the trace exporter. Its templates call methods by
# name, which makes the linker keep every exported method of every type: 6 MiB of idle memory.
TAGS   := netgo,osusergo,sqlite_omit_load_extension,grpcnotrace
STATIC  = $(shell echo 'int main(){}' | $$(go env CC) -static -x c -o /dev/null - 2>/dev/null && echo -extldflags=-static)
# SQLite syncs with fdatasync, which is as durable as fsync and spares each commit the write of a file's times. Its
# count of memory in use, which takes a lock for each allocation, is never read.
SQLITE := -DHAVE_FDATASYNC -DSQLITE_DEFAULT_MEMSTATUS=0
LDFLAGS = -s -w $(STATIC) -X github.com/cast-runtime/cast/internal/version.release=$(VERSION)

.PHONY: build generate run test test-live fuzz lint bench bench-doors bench-sizes soak image image-local dist install clean

# The programs are installed into $(BIN), so that they behave as installed ones do: Linux can keep a
# linker's output in 2 MiB pages, all of which then count as the memory of whoever runs it.
build:
	CGO_ENABLED=1 CGO_CFLAGS="$$(go env CGO_CFLAGS) $(SQLITE)" \
		go build -trimpath -buildvcs=false -tags $(TAGS) -ldflags '$(LDFLAGS)' -o $(LINKED)/ ./cmd/...
	mkdir -p $(BIN) && install $(addprefix $(LINKED)/,$(PROGRAMS)) $(BIN)/

# The SDKs' admin calls and types, from the OpenAPI document.
generate:
	go run ./sdk/generate

run: build
	$(BIN)/cast-runtime

# The suites that run on both databases, the slowest first.
ON_POSTGRES = ./engine ./admin ./control/... ./a2a ./memory/... ./internal/db

# Many tests mostly wait, so one more package runs at a time than there are cores. Vetting is left to `make lint`, and
# the race detector would sleep for a second at each exit.
TEST = GORACE=atexit_sleep_ms=0 go test -race -vet=off -count=1 -p $$(($$(getconf _NPROCESSORS_ONLN) + 1))

# go test hides the reasons for skips, so internal/prereq lists what was missing in a file. No result
# is reused, since go test cannot see that the image has changed.
test:
	@missing=$$(mktemp); export CAST_TEST_MISSING=$$missing; $(TEST) ./...; status=$$?; \
	echo "On PostgreSQL:"; CAST_TEST_DATABASE=postgres $(TEST) $(ON_POSTGRES) || status=1; \
	sort -u $$missing | sed 's/^/SOME TESTS DID NOT RUN: /'; rm $$missing; exit $$status

# Calls, and so pays, each provider whose key is set.
test-live:
	CAST_TEST_LIVE=1 go test -count=1 -v -run Live ./providers/...

# Each Fuzz function in turn. Go saves an input that fails under testdata/fuzz, and `make test` runs only the seeds.
# FUZZTIME is a count: at the end of a duration such as 10s, Go's fuzzer can fail with "context deadline exceeded".
FUZZTIME ?= 20000x
fuzz:
	@grep -ro --include='*_test.go' '^func Fuzz[A-Za-z]*' . | sort | while IFS=': ' read -r file _ name; do \
		echo "$$name in $${file%/*}"; \
		go test $${file%/*} -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x || exit; \
	done

# -race lets both reuse what `make test` compiled.
lint:
	GOBIN=$(abspath $(BIN))/tools go install $(LINTER)
	go vet -race ./...
	tsc --noEmit -p sdk/typescript
	tsc --strict --checkJs --noEmit -p server/console
	GOFLAGS="$$(go env GOFLAGS) -race" $(BIN)/tools/golangci-lint run

# For a quicker look: make bench ONLY=chat,tools RUNS=1 STOCK=no
ONLY  ?=
RUNS  ?= 3
STOCK ?= yes
STOCK_SERVER = stock=$(BIN)/bench/stock,wire=1.0
bench: build
	go build -o $(BIN)/bench/ ./bench/...
	CAST_RUNTIME=$(BIN)/cast-runtime $(BIN)/bench/yardstick -runs $(RUNS) -only '$(ONLY)' \
		cast=bench/cast floor=$(BIN)/bench/floor $(if $(filter yes,$(STOCK)),$(STOCK_SERVER))

# Each other door beside A2A.
bench-doors: build
	go build -o $(BIN)/bench/ ./bench/yardstick
	CAST_RUNTIME=$(BIN)/cast-runtime $(BIN)/bench/yardstick -runs $(RUNS) -only '$(ONLY)' a2a=bench/cast \
		query=bench/cast,wire=query,path=/query ws=bench/cast,wire=ws,path=/ws openai=bench/cast,wire=openai,path=/v1/chat/completions

# Each feature through each interface, small and large. To see how one grows: ONLY=attachment,cli SCALE=0.25
SCALE ?= 1
bench-sizes: build
	go build -o $(BIN)/bench/ ./bench/sizes
	tsc -p sdk/typescript --outDir $(BIN)/bench/sdk && cp sdk/typescript/package.json $(BIN)/bench/sdk/
	$(BIN)/bench/sizes -bin $(BIN) -runs $(RUNS) -only '$(ONLY)' -scale $(SCALE)

# Mixed load and faults, and then 10,000 streams. With no package named, go test prints the table as it grows.
FOR ?= 20m
soak:
	go test -C bench/soak -run Soak -timeout 0 -for $(FOR)

DOCKER_BUILD = docker build --target $(TARGET) --build-arg VERSION=$(VERSION) -t $(CAST_IMAGE)

image:
	$(DOCKER_BUILD) .

# The same Dockerfile, for a machine that cannot pull images.
image-local:
	docker/stand-ins
	$(DOCKER_BUILD) --force-rm --network host --build-arg GO_IMAGE=cast-stand-in:go --build-arg BASE_IMAGE=cast-stand-in:debian .

# An archive for one platform. Set GOOS, GOARCH and CC to build for another.
ARCHIVE = cast-$(VERSION)-$(PLATFORM)
dist:
	$(MAKE) build BIN=dist/$(ARCHIVE)
	cp LICENSE dist/$(ARCHIVE)/
	cd dist && tar -czf $(ARCHIVE).tar.gz $(ARCHIVE) && rm -r $(ARCHIVE) && $(or $(shell command -v sha256sum),shasum -a 256) *.tar.gz >SHA256SUMS

# Unlike bash, zsh and sh pass on the ~ of PREFIX=~/.local as it is.
INSTALLED = $(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX)/bin)
install: build
	install -d '$(INSTALLED)'
	install $(addprefix $(BIN)/,$(PROGRAMS)) '$(INSTALLED)/'

clean:
	rm -rf bin dist
