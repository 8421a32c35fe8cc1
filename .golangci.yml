version: "2"
linters:
  default: standard
  enable: [containedctx, depguard, errorlint, forbidigo, misspell, nilerr, nolintlint, revive, unconvert, usetesting]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
        - name: error-return
        - name: error-strings
        - name: indent-error-flow
        - name: receiver-naming
        - name: var-naming
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$
          msg: ask the engine for time
        - pattern: ^context\.With(Timeout|Deadline)
          msg: ask the engine for a timeout
        - pattern: ^rand\.(N|Int\w*|Uint\w*|Float\w*|Perm|Shuffle|Read|Text|NormFloat64|ExpFloat64)$
          msg: ask the engine for randomness
        - pattern: ^(sync\.(Mutex|RWMutex|WaitGroup|Cond)|atomic\.\w+)$
          msg: state has one owner
        - pattern: ^(os\.Exit|fmt\.Print\w*|log\.(Print|Fatal)\w*)$
          msg: the process and its output belong to the host
    depguard:
      rules:
        proto-actor:
          files: ["$all", "!$test", "!**/internal/engine/*.go", "!**/cluster/**", "!**/simtest/**", "!**/bench/**"]
          deny: [{pkg: github.com/asynkron/protoactor-go, desc: the engine is the one seam to Proto.Actor}]
        public-api-only:
          files: ["**/cmd/demo/**", "**/examples/**"]
          deny:
            - {pkg: "github.com/greenroom/greenroom/internal", desc: outsiders cannot import it}
            - {pkg: "github.com/greenroom/greenroom/actors", desc: it is machinery}
            - {pkg: "github.com/greenroom/greenroom/messages", desc: it is machinery}
        # A package imports only those on lower rows: see docs/architecture.md.
        row-7:
          files: ["${config-path}/bench/*.go", "${config-path}/simtest/*.go", "${config-path}/cluster/*.go", "${config-path}/inspect/*.go", "${config-path}/gateway/*.go", "${config-path}/replay/*.go", "!$test"]
          deny:
            - &bench {pkg: "github.com/greenroom/greenroom/bench", desc: it is not on a lower row}
            - &simtest {pkg: "github.com/greenroom/greenroom/simtest", desc: it is not on a lower row}
            - &cluster {pkg: "github.com/greenroom/greenroom/cluster", desc: it is not on a lower row}
            - &inspect {pkg: "github.com/greenroom/greenroom/inspect", desc: it is not on a lower row}
            - &gateway {pkg: "github.com/greenroom/greenroom/gateway", desc: it is not on a lower row}
            - &replay {pkg: "github.com/greenroom/greenroom/replay", desc: it is not on a lower row}
        row-6:
          files: ["${config-path}/runtime/*.go", "!$test"]
          deny:
            - *bench
            - *simtest
            - *cluster
            - *inspect
            - *gateway
            - *replay
            - &runtime {pkg: "github.com/greenroom/greenroom/runtime", desc: it is not on a lower row}
        row-5:
          files: ["${config-path}/actors/*.go", "${config-path}/history/*.go", "!$test"]
          deny:
            - *bench
            - *simtest
            - *cluster
            - *inspect
            - *runtime
            - &actors {pkg: "github.com/greenroom/greenroom/actors", desc: it is not on a lower row}
        row-4:
          files: ["${config-path}/messages/*.go", "${config-path}/saveload/*/*.go", "!$test"]
          deny:
            - *bench
            - *simtest
            - *cluster
            - *inspect
            - *runtime
            - *actors
            - &messages {pkg: "github.com/greenroom/greenroom/messages", desc: it is not on a lower row}
            - &stores {pkg: "github.com/greenroom/greenroom/saveload/", desc: it is not on a lower row}
        row-3:
          files: ["${config-path}/world/*.go", "${config-path}/internal/world/driver/*.go", "${config-path}/internal/world/keymap/*.go", "${config-path}/internal/world/life/*.go", "${config-path}/internal/world/checkpointing/*.go", "${config-path}/internal/world/chain/*.go", "${config-path}/internal/world/outbox/*.go", "${config-path}/internal/content/loading/*.go", "${config-path}/internal/save/ledger/*.go", "!$test"]
          deny:
            - *bench
            - *simtest
            - *cluster
            - *inspect
            - *runtime
            - *actors
            - *messages
            - *stores
            - &world {pkg: "github.com/greenroom/greenroom/world", desc: it is not on a lower row}
        row-2:
          files: ["${config-path}/experience/*.go", "${config-path}/saveload/*.go", "!$test"]
          deny:
            - *bench
            - *simtest
            - *cluster
            - *inspect
            - *runtime
            - *actors
            - *messages
            - *stores
            - *world
            - &experience {pkg: "github.com/greenroom/greenroom/experience", desc: it is not on a lower row}
            - &saveload {pkg: "github.com/greenroom/greenroom/saveload$", desc: it is not on a lower row}
        row-1:
          files: ["${config-path}/internal/engine/*.go", "!$test"]
          deny: [{pkg: "github.com/greenroom/greenroom/", desc: the engine is the lowest row}]
  exclusions:
    rules:
      # Only the actors and the cores that they drive must be deterministic.
      - linters: [forbidigo]
        path-except: ^(actors|messages|runtime|world|experience|saveload|internal/(save/\w+|content/loading|world/\w+|codec))/[^/]+\.go$
      - linters: [forbidigo]
        path: _test\.go$
formatters:
  enable: [gofmt]
