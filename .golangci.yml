version: "2"
linters:
  default: standard
  enable: [errorlint, unconvert, unparam, misspell, nolintlint, revive]
  settings:
    errcheck:
      # Closing what was only read, or cleaning up after a failure, has no error worth acting on.
      exclude-functions: [golang.org/x/sys/unix.Close, syscall.Close, os.RemoveAll]
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
        - name: unused-parameter
        - name: redefines-builtin-id
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/timebox/timebox]
