version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - modernize
    - nilerr
    - revive
    - unconvert
    - unparam
  settings:
    depguard:
      rules:
        connectors:
          files: ["**/internal/connector/*/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/intact-el/intact/internal/connector/file/ # its stores and formats
            - github.com/intact-el/intact/internal/connector/sesam # a dialect that only files speak
          deny:
            - pkg: github.com/intact-el/intact/internal/connector/
              desc: connectors never import each other
            - pkg: github.com/intact-el/intact/internal/engine
              desc: connectors never import the core
            - pkg: github.com/intact-el/intact/internal/plan
              desc: connectors never import the core
            - pkg: github.com/intact-el/intact/internal/strategy
              desc: connectors never import the core
            - pkg: github.com/intact-el/intact/internal/manifest
              desc: connectors never import the core
            - pkg: github.com/intact-el/intact/internal/cli
              desc: connectors never import the core
            - pkg: github.com/intact-el/intact/internal/verify
              desc: connectors never import the core
        core:
          files:
            - "**/internal/types/**"
            - "**/internal/vector/**"
            - "**/internal/plan/**"
            - "**/internal/strategy/**"
            - "**/internal/engine/**"
            - "!$test"
          list-mode: lax
          deny:
            - pkg: github.com/intact-el/intact/internal/connector/
              desc: the core knows connectors only by their interfaces
            - { pkg: database/sql, desc: drivers belong in a connector }
            - { pkg: github.com/ClickHouse, desc: drivers belong in a connector }
            - { pkg: github.com/go-mysql-org, desc: drivers belong in a connector }
            - { pkg: github.com/go-sql-driver, desc: drivers belong in a connector }
            - { pkg: github.com/jackc, desc: drivers belong in a connector }
            - { pkg: github.com/microsoft/go-mssqldb, desc: drivers belong in a connector }
            - { pkg: github.com/sijms/go-ora, desc: drivers belong in a connector }
            - { pkg: github.com/twmb/franz-go, desc: drivers belong in a connector }
            - { pkg: go.mongodb.org, desc: drivers belong in a connector }
            - { pkg: cloud.google.com, desc: drivers belong in a connector }
            - { pkg: gocloud.dev, desc: drivers belong in a connector }
            - { pkg: modernc.org/sqlite, desc: drivers belong in a connector }
        types:
          files: ["**/internal/types/**", "!$test"]
          list-mode: strict
          allow: [$gostd]
    errcheck:
      exclude-functions: ["(*github.com/intact-el/intact/internal/fault.Error).Fix"]
    gocritic:
      disabled-checks: [ifElseChain]
    revive:
      enable-default-rules: true
      rules:
        - name: exported
          disabled: true
        - name: unused-parameter
          disabled: true
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        linters: [unparam]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/intact-el/intact]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
