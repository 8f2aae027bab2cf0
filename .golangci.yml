version: "2"

run:
  tests: true

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/cast-runtime/cast]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bidichk
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - intrange
    - misspell
    - modernize
    - nolintlint
    - reassign
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign
  exclusions:
    presets: [std-error-handling]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    # The floor plan: a package imports only from the floors below its own, and from its own folder.
    # Low floors list what they may import, and high floors what they may not. Tests are exempt.
    depguard:
      rules:
        floor-0:
          files: ["${config-path}/internal/**", "!${config-path}/internal/cli/**", "!${config-path}/internal/tui/**", "!${config-path}/internal/*test/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/cast-runtime/cast/internal/
          deny:
            - {pkg: github.com/cast-runtime/cast, desc: "the shared vocabulary and plumbing depend on nothing above them"}
        floor-1-agent:
          files: ["${config-path}/agent/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/cast-runtime/cast/internal/
            - github.com/cast-runtime/cast/agent
          deny:
            - {pkg: github.com/cast-runtime/cast, desc: "floor 1 imports only internal"}
        floor-1-memory:
          files: ["${config-path}/memory/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/cast-runtime/cast/internal/
            - github.com/cast-runtime/cast/memory
          deny:
            - {pkg: github.com/cast-runtime/cast, desc: "floor 1 imports only internal"}
        floor-1-providers:
          files: ["${config-path}/providers/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/cast-runtime/cast/internal/
            - github.com/cast-runtime/cast/providers
          deny:
            - {pkg: github.com/cast-runtime/cast, desc: "floor 1 imports only internal"}
        floor-1-tools:
          files: ["${config-path}/tools/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/cast-runtime/cast/internal/
            - github.com/cast-runtime/cast/tools
          deny:
            - {pkg: github.com/cast-runtime/cast, desc: "floor 1 imports only internal"}
        floor-2-engine:
          files: ["${config-path}/engine/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/cast-runtime/cast/internal/
            - github.com/cast-runtime/cast/agent
            - github.com/cast-runtime/cast/memory
            - github.com/cast-runtime/cast/providers
            - github.com/cast-runtime/cast/tools
            - github.com/cast-runtime/cast/engine
          deny:
            - {pkg: github.com/cast-runtime/cast, desc: "the engine imports floors 0 and 1"}
        floor-3-control:
          files: ["${config-path}/control/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/cast-runtime/cast/internal/
            - github.com/cast-runtime/cast/agent
            - github.com/cast-runtime/cast/memory
            - github.com/cast-runtime/cast/providers
            - github.com/cast-runtime/cast/tools
            - github.com/cast-runtime/cast/engine
            - github.com/cast-runtime/cast/control
          deny:
            - {pkg: github.com/cast-runtime/cast, desc: "control imports floors 0 to 2"}
        floor-4-builder:
          files: ["${config-path}/builder/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/cast-runtime/cast/deployers, desc: "floor 4 imports floors 0 to 3"}
            - {pkg: github.com/cast-runtime/cast/a2a, desc: "floor 4 imports floors 0 to 3"}
            - {pkg: github.com/cast-runtime/cast/admin, desc: "floor 4 imports floors 0 to 3"}
            - {pkg: github.com/cast-runtime/cast/server, desc: "floor 4 imports floors 0 to 3"}
            - {pkg: github.com/cast-runtime/cast/client, desc: "floor 4 imports floors 0 to 3"}
            - {pkg: github.com/cast-runtime/cast/cmd, desc: "floor 4 imports floors 0 to 3"}
        floor-4-deployers:
          files: ["${config-path}/deployers/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/cast-runtime/cast/builder, desc: "deployers import floors 0 to 3, and client"}
            - {pkg: github.com/cast-runtime/cast/a2a, desc: "deployers import floors 0 to 3, and client"}
            - {pkg: github.com/cast-runtime/cast/admin, desc: "deployers import floors 0 to 3, and client"}
            - {pkg: github.com/cast-runtime/cast/server, desc: "deployers import floors 0 to 3, and client"}
            - {pkg: github.com/cast-runtime/cast/cmd, desc: "deployers import floors 0 to 3, and client"}
        floor-5-a2a:
          files: ["${config-path}/a2a/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/cast-runtime/cast/admin, desc: "a door imports floors 0 to 4"}
            - {pkg: github.com/cast-runtime/cast/server, desc: "a door imports floors 0 to 4"}
            - {pkg: github.com/cast-runtime/cast/client, desc: "a door imports floors 0 to 4"}
            - {pkg: github.com/cast-runtime/cast/cmd, desc: "a door imports floors 0 to 4"}
        floor-5-admin:
          files: ["${config-path}/admin/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/cast-runtime/cast/a2a, desc: "a door imports floors 0 to 4"}
            - {pkg: github.com/cast-runtime/cast/server, desc: "a door imports floors 0 to 4"}
            - {pkg: github.com/cast-runtime/cast/client, desc: "a door imports floors 0 to 4"}
            - {pkg: github.com/cast-runtime/cast/cmd, desc: "a door imports floors 0 to 4"}
        floor-5-other-doors:
          files: ["${config-path}/server/*/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/cast-runtime/cast/a2a, desc: "a door imports floors 0 to 4"}
            - {pkg: github.com/cast-runtime/cast/admin, desc: "a door imports floors 0 to 4"}
            - {pkg: github.com/cast-runtime/cast/server$, desc: "a door imports floors 0 to 4"}
            - {pkg: github.com/cast-runtime/cast/client, desc: "a door imports floors 0 to 4"}
            - {pkg: github.com/cast-runtime/cast/cmd, desc: "a door imports floors 0 to 4"}
        floor-6-server:
          files: ["${config-path}/server/*.go", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/cast-runtime/cast/client, desc: "the server imports floors 0 to 5"}
            - {pkg: github.com/cast-runtime/cast/cmd, desc: "the server imports floors 0 to 5"}
        clients:
          files: ["${config-path}/client/**", "${config-path}/cmd/cast/**", "${config-path}/internal/cli/**", "${config-path}/internal/tui/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/cast-runtime/cast/internal/
            - github.com/cast-runtime/cast/client
          deny:
            - {pkg: github.com/cast-runtime/cast, desc: "clients know HTTP only"}
        only-for-tests:
          files: ["$all", "!${config-path}/internal/*test/**", "!${config-path}/internal/fake*/**", "!${config-path}/internal/prereq/**", "!${config-path}/bench/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: testing$, desc: "it is for tests and their helpers"}
            - {pkg: github.com/cast-runtime/cast/bench, desc: "it measures the product, and is no part of it"}
            - {pkg: github.com/cast-runtime/cast/internal/fake, desc: "it is for tests"}
            - {pkg: github.com/cast-runtime/cast/internal/prereq, desc: "it is for tests"}
            - {pkg: github.com/cast-runtime/cast/internal/browsertest, desc: "it is for tests"}
            - {pkg: github.com/cast-runtime/cast/internal/casttest, desc: "it is for tests"}
            - {pkg: github.com/cast-runtime/cast/internal/dbtest, desc: "it is for tests"}
            - {pkg: github.com/cast-runtime/cast/internal/deploytest, desc: "it is for tests"}
            - {pkg: github.com/cast-runtime/cast/internal/dotest, desc: "it is for tests"}
            - {pkg: github.com/cast-runtime/cast/internal/imagetest, desc: "it is for tests"}
            - {pkg: github.com/cast-runtime/cast/internal/mcptest, desc: "it is for tests"}
            - {pkg: github.com/cast-runtime/cast/internal/registrytest, desc: "it is for tests"}
            - {pkg: github.com/cast-runtime/cast/internal/sandboxtest, desc: "it is for tests"}
            - {pkg: github.com/cast-runtime/cast/internal/spritestest, desc: "it is for tests"}
        slow-to-start:
          files: ["$all", "!${config-path}/internal/*test/**", "!${config-path}/internal/fake*/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/santhosh-tekuri/jsonschema, desc: "it adds 6 ms to every start"}
