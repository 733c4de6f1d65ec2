version: "2"

run:
  tests: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/swell-io/swell]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - noctx
    - nolintlint
    - reassign
    - revive
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  exclusions:
    presets: [std-error-handling]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # docs/architecture.md draws the layers. Tests may import any of them.
      rules:
        service-layer:
          files: ["**/internal/service/**", "!$test"]
          deny:
            - {pkg: github.com/swell-io/swell/internal/app/, desc: imports point down the layers}
        query-layer:
          files: ["**/internal/query/**", "!$test"]
          deny:
            - {pkg: github.com/swell-io/swell/internal/app/, desc: imports point down the layers}
            - {pkg: github.com/swell-io/swell/internal/service/, desc: imports point down the layers}
        admin-layer:
          files: ["**/internal/admin/**", "!$test"]
          deny:
            - {pkg: github.com/swell-io/swell/internal/app/, desc: imports point down the layers}
            - {pkg: github.com/swell-io/swell/internal/service/, desc: imports point down the layers}
            - {pkg: github.com/swell-io/swell/internal/query/, desc: imports point down the layers}
        infra-layer:
          files: ["**/internal/infra/**", "!$test"]
          deny:
            - {pkg: github.com/swell-io/swell/internal/app/, desc: imports point down the layers}
            - {pkg: github.com/swell-io/swell/internal/service/, desc: imports point down the layers}
            - {pkg: github.com/swell-io/swell/internal/query/, desc: imports point down the layers}
            - {pkg: github.com/swell-io/swell/internal/admin/, desc: imports point down the layers}
        engine-layer:
          files: ["**/internal/engine/**", "!$test"]
          deny:
            - {pkg: github.com/swell-io/swell/internal/app/, desc: imports point down the layers}
            - {pkg: github.com/swell-io/swell/internal/service/, desc: imports point down the layers}
            - {pkg: github.com/swell-io/swell/internal/query/, desc: imports point down the layers}
            - {pkg: github.com/swell-io/swell/internal/admin/, desc: imports point down the layers}
            - {pkg: github.com/swell-io/swell/internal/infra/, desc: imports point down the layers}
        model-layer:
          files: ["**/internal/model/**", "!$test"]
          deny:
            - {pkg: github.com/swell-io/swell/internal/app/, desc: imports point down the layers}
            - {pkg: github.com/swell-io/swell/internal/service/, desc: imports point down the layers}
            - {pkg: github.com/swell-io/swell/internal/query/, desc: imports point down the layers}
            - {pkg: github.com/swell-io/swell/internal/admin/, desc: imports point down the layers}
            - {pkg: github.com/swell-io/swell/internal/infra/, desc: imports point down the layers}
            - {pkg: github.com/swell-io/swell/internal/engine/, desc: imports point down the layers}
        # app/wiring turns the settings into each service's Config.
        settings:
          files: ["**/internal/app/settings/**", "!$test"]
          deny:
            - {pkg: github.com/swell-io/swell/internal/service/, desc: settings have their own types}
        # A service may import its own subpackages, and no other service.
        agent-service:
          list-mode: lax
          files: ["**/internal/service/agent/**", "!$test"]
          allow: [github.com/swell-io/swell/internal/service/agent/]
          deny:
            - {pkg: github.com/swell-io/swell/internal/service/, desc: services never import each other}
        binder-service:
          list-mode: lax
          files: ["**/internal/service/binder/**", "!$test"]
          allow: [github.com/swell-io/swell/internal/service/binder/]
          deny:
            - {pkg: github.com/swell-io/swell/internal/service/, desc: services never import each other}
        bridge-service:
          list-mode: lax
          files: ["**/internal/service/bridge/**", "!$test"]
          allow: [github.com/swell-io/swell/internal/service/bridge/]
          deny:
            - {pkg: github.com/swell-io/swell/internal/service/, desc: services never import each other}
        console-service:
          list-mode: lax
          files: ["**/internal/service/console/**", "!$test"]
          allow: [github.com/swell-io/swell/internal/service/console/]
          deny:
            - {pkg: github.com/swell-io/swell/internal/service/, desc: services never import each other}
        courier-service:
          list-mode: lax
          files: ["**/internal/service/courier/**", "!$test"]
          allow: [github.com/swell-io/swell/internal/service/courier/]
          deny:
            - {pkg: github.com/swell-io/swell/internal/service/, desc: services never import each other}
        matcher-service:
          list-mode: lax
          files: ["**/internal/service/matcher/**", "!$test"]
          allow: [github.com/swell-io/swell/internal/service/matcher/]
          deny:
            - {pkg: github.com/swell-io/swell/internal/service/, desc: services never import each other}
        # The agent knows one member, and nothing of the log or of decisions.
        agent-alone:
          files: ["**/internal/service/agent/**", "!$test"]
          deny:
            - {pkg: github.com/swell-io/swell/internal/infra/eventlog, desc: an agent has only its transport}
            - {pkg: github.com/swell-io/swell/internal/infra/lease, desc: an agent has only its transport}
            - {pkg: github.com/swell-io/swell/internal/engine/core, desc: an agent decides nothing}
            - {pkg: github.com/swell-io/swell/internal/query/, desc: an agent decides nothing}
        # Only the core joins stages. Any stage may run interpreter rules.
        stages:
          list-mode: lax
          files:
            - "**/internal/engine/**"
            - "!**/internal/engine/{core,delivery,place,failover,rollout}/**"
            - "!$test"
          allow: [github.com/swell-io/swell/internal/engine/interpret]
          deny:
            - {pkg: github.com/swell-io/swell/internal/engine/, desc: stages never import each other}
        # Placement counts room, an eviction reads tolerations as placement does, and a snapshot is compared as rendered.
        parts-of-delivery:
          list-mode: lax
          files: ["**/internal/engine/{place,failover,rollout}/**", "!$test"]
          allow:
            - github.com/swell-io/swell/internal/engine/capacity
            - github.com/swell-io/swell/internal/engine/place
            - github.com/swell-io/swell/internal/engine/render
          deny:
            - {pkg: github.com/swell-io/swell/internal/engine/, desc: delivery joins its parts}
        # Delivery is made of other stages, and gets all that it reads as its input.
        delivery:
          files: ["**/internal/engine/delivery/**", "!$test"]
          deny:
            - {pkg: github.com/swell-io/swell/internal/engine/core, desc: the core calls the stages}
            - {pkg: github.com/swell-io/swell/internal/engine/index, desc: the core fetches what a stage reads}
        pure:
          list-mode: lax
          allow: [k8s.io/client-go/util/jsonpath]
          files: ["**/internal/engine/**", "**/internal/model/**", "!$test"]
          deny:
            - {pkg: github.com/nats-io, desc: decisions depend on the log alone}
            - {pkg: github.com/cockroachdb/pebble, desc: decisions depend on the log alone}
            - {pkg: k8s.io/client-go, desc: decisions depend on the log alone}
            - {pkg: k8s.io/cli-runtime, desc: decisions depend on the log alone}
            - {pkg: k8s.io/apiextensions-apiserver/pkg/client, desc: decisions depend on the log alone}
            - {pkg: sigs.k8s.io/controller-runtime, desc: decisions depend on the log alone}
            - {pkg: net/http, desc: decisions depend on the log alone}
            - {pkg: math/rand, desc: decisions depend on the log alone}
            - {pkg: crypto/rand, desc: decisions depend on the log alone}
        product:
          files: ["**/internal/**", "**/services/**", "!**/internal/testing/**", "!$test"]
          deny:
            - {pkg: github.com/swell-io/swell/internal/testing/, desc: it is for tests and the demo}
            - {pkg: sigs.k8s.io/controller-runtime, desc: it is for tests and the demo}
            - {pkg: k8s.io/client-go/kubernetes$, desc: "the clientset is huge; use the dynamic or REST client"}
