version: "2"

linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, lll, misspell, nolintlint, unconvert, unparam, usestdlibvars]
  settings:
    lll: {line-length: 160, tab-width: 4}
    gocritic:
      enabled-checks: [ruleguard]
      settings:
        ruleguard: {rules: "${base-path}/tests/lint/rules.go", failOn: all}
    misspell:
      ignore-rules: [licence]
    # Which folder may import which; docs/architecture.md says why. Tests are free.
    depguard:
      rules:
        model:
          files: ["${base-path}/model/**", "!$test"]
          list-mode: lax
          allow: [dossier/model]
          deny: &project [{pkg: dossier/, desc: it goes against the layering}]
        catalog:
          files: ["${base-path}/catalog/**", "!$test"]
          list-mode: lax
          allow: [dossier/catalog, dossier/model]
          deny: *project
        storage:
          files: ["${base-path}/storage/**", "!$test"]
          list-mode: lax
          allow: [dossier/storage, dossier/model, dossier/catalog]
          deny: *project
        coordinator:
          files: ["${base-path}/coordinator/**", "!$test"]
          list-mode: lax
          allow: [dossier/coordinator, dossier/model, dossier/catalog]
          deny: *project
        ingest:
          files: ["${base-path}/ingest/**", "!$test"]
          list-mode: lax
          allow: [dossier/ingest, dossier/model, dossier/catalog, dossier/storage]
          deny: *project
        query:
          files: ["${base-path}/query/**", "!$test"]
          list-mode: lax
          allow: [dossier/query, dossier/model, dossier/catalog, dossier/storage]
          deny: *project
        jobs:
          files: ["${base-path}/jobs/**", "!$test"]
          list-mode: lax
          allow: [dossier/jobs, dossier/model, dossier/catalog, dossier/storage, dossier/query]
          deny: *project
        client:
          files: ["${base-path}/client/**", "!$test"]
          list-mode: lax
          allow: [dossier/client, dossier/model, dossier/catalog]
          deny: *project
        egress:
          files: ["${base-path}/egress/**", "!$test"]
          list-mode: lax
          allow: [dossier/egress, dossier/model, dossier/catalog, dossier/storage, dossier/ingest, dossier/query]
          deny: *project
        node:
          files: ["${base-path}/node/**", "!$test"]
          list-mode: lax
          allow: [dossier/node, dossier/model, dossier/catalog, dossier/storage, dossier/coordinator, dossier/ingest, dossier/query, dossier/jobs, dossier/egress, dossier/client]
          deny: *project
        cmd:
          files: ["${base-path}/cmd/**", "!$test"]
          list-mode: lax
          allow: [dossier/cmd, dossier/model, dossier/catalog, dossier/client, dossier/ingest, dossier/node, dossier/query/sql/duck]
          deny: *project
        pure:
          files: ["${base-path}/model/**", "${base-path}/coordinator/plan/**", "${base-path}/coordinator/state/**", "!${base-path}/model/parse/**", "!$test"]
          list-mode: lax
          allow: [net/url, net/mail, net/netip]
          deny:
            - {pkg: os, desc: this code does no I/O}
            - {pkg: net, desc: this code does no I/O}
            - {pkg: log, desc: this code does no I/O}
        planner:
          files: ["${base-path}/coordinator/plan/**", "!$test"]
          list-mode: lax
          allow: [dossier/coordinator/plan, dossier/coordinator/state, dossier/model, dossier/catalog]
          deny:
            - {pkg: dossier/, desc: the planner sees only the state}
            - {pkg: math/rand, desc: the planner is deterministic}
            - {pkg: crypto/rand, desc: the planner is deterministic}
        scheduler:
          files: ["${base-path}/coordinator/plan/scheduler/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: dossier/coordinator/plan/, desc: the scheduler knows no kind of work}
            - {pkg: dossier/model, desc: the scheduler knows no kind of work}
        back-ends:
          files: ["!${base-path}/storage/backend/**", "!${base-path}/storage/*/*test/**", "!${base-path}/node/*.go", "!${base-path}/node/health/**",
            "!${base-path}/storage/store/hbase/**", "!${base-path}/tests/**", "!${base-path}/benchmarks/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: dossier/storage/lake/, desc: use the interface lake.Lake}
            - {pkg: dossier/storage/store/, desc: use the interface store.Store}
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gci, gofmt, golines]
  settings:
    gci: {sections: [standard, default, localmodule]}
    golines: {max-len: 160, tab-len: 4, reformat-tags: false}
