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
      rules:
        # From the core down there is no NATS, Pebble, API client or chance.
        pure:
          files:
            - "**/internal/core/**"
            - "**/internal/index/**"
            - "**/internal/bind/**"
            - "**/internal/claim/**"
            - "**/internal/depend/**"
            - "**/internal/place/**"
            - "**/internal/render/**"
            - "**/internal/status/**"
            - "**/internal/api/**"
            - "**/internal/event/**"
            - "**/internal/interpret/**"
            - "**/internal/object/**"
            - "**/internal/selector/**"
            - "!$test"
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
        # Each floor may import those below it.
        vocabulary:
          list-mode: lax
          files:
            - "**/internal/api/**"
            - "**/internal/event/**"
            - "**/internal/interpret/**"
            - "**/internal/object/**"
            - "**/internal/selector/**"
            - "!$test"
          deny:
            - {pkg: github.com/swell-io/swell/internal/, desc: imports point down the floors}
          allow:
            - github.com/swell-io/swell/internal/api
            - github.com/swell-io/swell/internal/event$
            - github.com/swell-io/swell/internal/interpret
            - github.com/swell-io/swell/internal/object
            - github.com/swell-io/swell/internal/selector
        # Stages never import each other.
        stages:
          list-mode: lax
          files:
            - "**/internal/bind/**"
            - "**/internal/claim/**"
            - "**/internal/depend/**"
            - "**/internal/place/**"
            - "**/internal/render/**"
            - "**/internal/status/**"
            - "**/internal/index/**"
            - "!$test"
          deny:
            - {pkg: github.com/swell-io/swell/internal/, desc: imports point down the floors}
          allow:
            - github.com/swell-io/swell/internal/api
            - github.com/swell-io/swell/internal/event$
            - github.com/swell-io/swell/internal/interpret
            - github.com/swell-io/swell/internal/object
            - github.com/swell-io/swell/internal/selector
        # The core joins the stages.
        core:
          list-mode: lax
          files:
            - "**/internal/core/**"
            - "!$test"
          deny:
            - {pkg: github.com/swell-io/swell/internal/, desc: imports point down the floors}
          allow:
            - github.com/swell-io/swell/internal/api
            - github.com/swell-io/swell/internal/bind$
            - github.com/swell-io/swell/internal/claim$
            - github.com/swell-io/swell/internal/depend$
            - github.com/swell-io/swell/internal/event$
            - github.com/swell-io/swell/internal/index
            - github.com/swell-io/swell/internal/interpret
            - github.com/swell-io/swell/internal/object
            - github.com/swell-io/swell/internal/place$
            - github.com/swell-io/swell/internal/render$
            - github.com/swell-io/swell/internal/selector
            - github.com/swell-io/swell/internal/status$
        outside-world:
          files:
            - "**/internal/bare/**"
            - "**/internal/brake/**"
            - "**/internal/broker/**"
            - "**/internal/copies/**"
            - "**/internal/eventlog/**"
            - "**/internal/install/**"
            - "**/internal/keyqueue/**"
            - "**/internal/kube/**"
            - "**/internal/lease/**"
            - "**/internal/member/**"
            - "**/internal/rules/**"
            - "**/internal/store/**"
            - "**/internal/takeover/**"
            - "**/internal/webhook/**"
            - "!$test"
          deny:
            - {pkg: github.com/swell-io/swell/internal/app, desc: imports point down the floors}
            - {pkg: github.com/swell-io/swell/internal/cli, desc: imports point down the floors}
            - {pkg: github.com/swell-io/swell/internal/binder, desc: imports point down the floors}
            - {pkg: github.com/swell-io/swell/internal/bridge, desc: imports point down the floors}
            - {pkg: github.com/swell-io/swell/internal/courier, desc: imports point down the floors}
            - {pkg: github.com/swell-io/swell/internal/matcher, desc: imports point down the floors}
            - {pkg: github.com/swell-io/swell/internal/replay, desc: imports point down the floors}
        # Services never import each other.
        services:
          files:
            - "**/internal/binder/**"
            - "**/internal/bridge/**"
            - "**/internal/courier/**"
            - "**/internal/matcher/**"
            - "**/internal/replay/**"
            - "!$test"
          deny:
            - {pkg: github.com/swell-io/swell/internal/app, desc: services meet only in the log}
            - {pkg: github.com/swell-io/swell/internal/cli, desc: services meet only in the log}
            - {pkg: github.com/swell-io/swell/internal/binder, desc: services meet only in the log}
            - {pkg: github.com/swell-io/swell/internal/bridge, desc: services meet only in the log}
            - {pkg: github.com/swell-io/swell/internal/courier, desc: services meet only in the log}
            - {pkg: github.com/swell-io/swell/internal/matcher, desc: services meet only in the log}
            - {pkg: github.com/swell-io/swell/internal/replay, desc: services meet only in the log}
        product:
          files: ["**/internal/**", "**/services/**", "!**/internal/testhub/**", "!$test"]
          deny:
            - {pkg: github.com/swell-io/swell/internal/testhub, desc: it is for tests and the demo}
            - {pkg: sigs.k8s.io/controller-runtime, desc: it is for tests and the demo}
            - {pkg: k8s.io/client-go/kubernetes$, desc: "the clientset is huge; use the dynamic or REST client"}
