version: "2"
linters:
  default: standard
  enable: [errorlint, misspell, unconvert, copyloopvar, depguard]
  exclusions:
    presets: [std-error-handling]
  settings:
    depguard:
      rules:
        startup:
          files: ["!$test", "!**/examples/**"]
          deny:
            - pkg: net/http
              desc: it doubles the time from start to first query
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
