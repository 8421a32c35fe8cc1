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
        engine:
          files: ["**/internal/engine/*.go", "!$test"]
          deny: [{pkg: "github.com/greenroom/greenroom/", desc: the engine is the lowest row}]
        experience:
          files: ["**/experience/*.go", "!$test"]
          list-mode: lax
          allow: ["github.com/greenroom/greenroom/internal/"]
          deny: [{pkg: "github.com/greenroom/greenroom/", desc: a package imports only the rows below it}]
        saveload:
          files: ["**/saveload/*.go", "!$test"]
          list-mode: lax
          allow: ["github.com/greenroom/greenroom/internal/"]
          deny: [{pkg: "github.com/greenroom/greenroom/", desc: a package imports only the rows below it}]
        world:
          files: ["**/world/*.go", "!$test"]
          list-mode: lax
          allow: ["github.com/greenroom/greenroom/experience", "github.com/greenroom/greenroom/saveload$", "github.com/greenroom/greenroom/internal/"]
          deny: [{pkg: "github.com/greenroom/greenroom/", desc: a package imports only the rows below it}]
        messages:
          files: ["**/messages/*.go", "!$test"]
          list-mode: lax
          allow: ["github.com/greenroom/greenroom/experience", "github.com/greenroom/greenroom/saveload$", "github.com/greenroom/greenroom/world", "github.com/greenroom/greenroom/internal/"]
          deny: [{pkg: "github.com/greenroom/greenroom/", desc: a package imports only the rows below it}]
        memstore:
          files: ["**/saveload/memstore/*.go", "!$test"]
          list-mode: lax
          allow: ["github.com/greenroom/greenroom/experience", "github.com/greenroom/greenroom/saveload$", "github.com/greenroom/greenroom/world", "github.com/greenroom/greenroom/internal/"]
          deny: [{pkg: "github.com/greenroom/greenroom/", desc: a package imports only the rows below it}]
        pebblestore:
          files: ["**/saveload/pebblestore/*.go", "!$test"]
          list-mode: lax
          allow: ["github.com/greenroom/greenroom/experience", "github.com/greenroom/greenroom/saveload$", "github.com/greenroom/greenroom/world", "github.com/greenroom/greenroom/internal/"]
          deny: [{pkg: "github.com/greenroom/greenroom/", desc: a package imports only the rows below it}]
        pgstore:
          files: ["**/saveload/pgstore/*.go", "!$test"]
          list-mode: lax
          allow: ["github.com/greenroom/greenroom/experience", "github.com/greenroom/greenroom/saveload$", "github.com/greenroom/greenroom/world", "github.com/greenroom/greenroom/internal/"]
          deny: [{pkg: "github.com/greenroom/greenroom/", desc: a package imports only the rows below it}]
        storetest:
          files: ["**/saveload/storetest/*.go", "!$test"]
          list-mode: lax
          allow: ["github.com/greenroom/greenroom/experience", "github.com/greenroom/greenroom/saveload$", "github.com/greenroom/greenroom/world", "github.com/greenroom/greenroom/internal/"]
          deny: [{pkg: "github.com/greenroom/greenroom/", desc: a package imports only the rows below it}]
        actors:
          files: ["**/actors/*.go", "!$test"]
          list-mode: lax
          allow: ["github.com/greenroom/greenroom/experience", "github.com/greenroom/greenroom/saveload$", "github.com/greenroom/greenroom/world", "github.com/greenroom/greenroom/messages", "github.com/greenroom/greenroom/saveload/memstore", "github.com/greenroom/greenroom/saveload/pebblestore", "github.com/greenroom/greenroom/saveload/pgstore", "github.com/greenroom/greenroom/saveload/storetest", "github.com/greenroom/greenroom/internal/"]
          deny: [{pkg: "github.com/greenroom/greenroom/", desc: a package imports only the rows below it}]
        runtime:
          files: ["**/runtime/*.go", "!$test"]
          list-mode: lax
          allow: ["github.com/greenroom/greenroom/experience", "github.com/greenroom/greenroom/saveload$", "github.com/greenroom/greenroom/world", "github.com/greenroom/greenroom/messages", "github.com/greenroom/greenroom/saveload/memstore", "github.com/greenroom/greenroom/saveload/pebblestore", "github.com/greenroom/greenroom/saveload/pgstore", "github.com/greenroom/greenroom/saveload/storetest", "github.com/greenroom/greenroom/actors", "github.com/greenroom/greenroom/internal/"]
          deny: [{pkg: "github.com/greenroom/greenroom/", desc: a package imports only the rows below it}]
        bench:
          files: ["**/bench/*.go", "!$test"]
          list-mode: lax
          allow: ["github.com/greenroom/greenroom/experience", "github.com/greenroom/greenroom/saveload$", "github.com/greenroom/greenroom/world", "github.com/greenroom/greenroom/messages", "github.com/greenroom/greenroom/saveload/memstore", "github.com/greenroom/greenroom/saveload/pebblestore", "github.com/greenroom/greenroom/saveload/pgstore", "github.com/greenroom/greenroom/saveload/storetest", "github.com/greenroom/greenroom/actors", "github.com/greenroom/greenroom/runtime", "github.com/greenroom/greenroom/internal/"]
          deny: [{pkg: "github.com/greenroom/greenroom/", desc: a package imports only the rows below it}]
        simtest:
          files: ["**/simtest/*.go", "!$test"]
          list-mode: lax
          allow: ["github.com/greenroom/greenroom/experience", "github.com/greenroom/greenroom/saveload$", "github.com/greenroom/greenroom/world", "github.com/greenroom/greenroom/messages", "github.com/greenroom/greenroom/saveload/memstore", "github.com/greenroom/greenroom/saveload/pebblestore", "github.com/greenroom/greenroom/saveload/pgstore", "github.com/greenroom/greenroom/saveload/storetest", "github.com/greenroom/greenroom/actors", "github.com/greenroom/greenroom/runtime", "github.com/greenroom/greenroom/internal/"]
          deny: [{pkg: "github.com/greenroom/greenroom/", desc: a package imports only the rows below it}]
        cluster:
          files: ["**/cluster/*.go", "!$test"]
          list-mode: lax
          allow: ["github.com/greenroom/greenroom/experience", "github.com/greenroom/greenroom/saveload$", "github.com/greenroom/greenroom/world", "github.com/greenroom/greenroom/messages", "github.com/greenroom/greenroom/saveload/memstore", "github.com/greenroom/greenroom/saveload/pebblestore", "github.com/greenroom/greenroom/saveload/pgstore", "github.com/greenroom/greenroom/saveload/storetest", "github.com/greenroom/greenroom/actors", "github.com/greenroom/greenroom/runtime", "github.com/greenroom/greenroom/internal/"]
          deny: [{pkg: "github.com/greenroom/greenroom/", desc: a package imports only the rows below it}]
        inspect:
          files: ["**/inspect/*.go", "!$test"]
          list-mode: lax
          allow: ["github.com/greenroom/greenroom/experience", "github.com/greenroom/greenroom/saveload$", "github.com/greenroom/greenroom/world", "github.com/greenroom/greenroom/messages", "github.com/greenroom/greenroom/saveload/memstore", "github.com/greenroom/greenroom/saveload/pebblestore", "github.com/greenroom/greenroom/saveload/pgstore", "github.com/greenroom/greenroom/saveload/storetest", "github.com/greenroom/greenroom/actors", "github.com/greenroom/greenroom/runtime", "github.com/greenroom/greenroom/internal/"]
          deny: [{pkg: "github.com/greenroom/greenroom/", desc: a package imports only the rows below it}]
  exclusions:
    rules:
      # Only the actors and the cores that they drive must be deterministic.
      - linters: [forbidigo]
        path-except: ^(actors|messages|runtime|world|experience|saveload|internal/(ledger|loading|driver|input|codec|record))/[^/]+\.go$
      - linters: [forbidigo]
        path: _test\.go$
formatters:
  enable: [gofmt]
