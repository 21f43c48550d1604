version: 2
project_name: timebox

before:
  hooks:
    - packaging/generate {{ .Version }}

builds:
  - env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    # The symbol table stays (no -s), because timeout mode reads it; see docs/reference/gnu.md.
    ldflags: ["-w -X github.com/timebox/timebox/internal/version.stamped={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

snapshot:
  version_template: "{{ incpatch .Version }}-snapshot"

archives:
  - id: archive
    formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - docs/**/*
      - docs/*.md
      - {src: packaging/generated/timebox.1.gz, strip_parent: true}
      - {src: packaging/generated/completions/*, dst: completions, strip_parent: true}
  # The Action downloads these, and so needs no program to unpack them.
  - id: bare
    formats: [binary]
    name_template: "timebox_{{ .Os }}_{{ .Arch }}"

nfpms:
  - formats: [deb, rpm]
    file_name_template: "{{ .ConventionalFileName }}"
    section: utils
    maintainer: The timebox authors
    license: MIT
    homepage: &homepage https://github.com/timebox/timebox
    description: &description Run a command under a time limit, and say why it hung
    contents:
      - {src: packaging/generated/timebox.1.gz, dst: /usr/share/man/man1/timebox.1.gz}
      - {src: packaging/generated/completions/timebox.bash, dst: /usr/share/bash-completion/completions/timebox}
      - {src: packaging/generated/completions/timebox.fish, dst: /usr/share/fish/vendor_completions.d/timebox.fish}
      - {src: packaging/generated/completions/timebox.zsh, dst: /usr/share/zsh/vendor-completions/_timebox, packager: deb}
      - {src: packaging/generated/completions/timebox.zsh, dst: /usr/share/zsh/site-functions/_timebox, packager: rpm}
      - {src: LICENSE, dst: /usr/share/doc/timebox/copyright}

checksum:
  name_template: checksums.txt

homebrew_casks:
  - ids: [archive]
    homepage: *homepage
    description: *description
    manpages: [timebox.1.gz]
    completions:
      bash: completions/timebox.bash
      fish: completions/timebox.fish
      zsh: completions/timebox.zsh
    # The binary is not notarised, so macOS refuses to start it while it is in quarantine. GoReleaser's own hooks write
    # the stanza "postflight", which Homebrew has deprecated. The inner braces are Homebrew's to fill.
    custom_block: |
      postflight_steps do
        on_macos do
          run "/usr/bin/xattr", args: ["-dr", "com.apple.quarantine", "{{ "{{staged_path}}" }}/timebox"]
        end
      end
    repository: {owner: timebox, name: homebrew-tap, token: "{{ .Env.TAP_TOKEN }}"}
    skip_upload: &without-token '{{ if isEnvSet "TAP_TOKEN" }}auto{{ else }}true{{ end }}'

scoops:
  - ids: [archive]
    homepage: *homepage
    description: *description
    license: MIT
    repository: {owner: timebox, name: scoop-bucket, token: "{{ .Env.TAP_TOKEN }}"}
    skip_upload: *without-token

release:
  github: {owner: timebox, name: timebox}
  prerelease: auto
