name: timebox
arch: ${GOARCH}
version: ${VERSION}
section: utils
maintainer: The timebox authors
license: MIT
description: Run a command under a time limit, and say why it hung
contents:
  - {src: "${STAGE}/timebox", dst: /usr/bin/timebox, expand: true}
  - {src: "${STAGE}/timebox.1.gz", dst: /usr/share/man/man1/timebox.1.gz, expand: true}
  - {src: "${STAGE}/completions/timebox.bash", dst: /usr/share/bash-completion/completions/timebox, expand: true}
  - {src: "${STAGE}/completions/timebox.fish", dst: /usr/share/fish/vendor_completions.d/timebox.fish, expand: true}
  - {src: "${STAGE}/completions/timebox.zsh", dst: /usr/share/zsh/vendor-completions/_timebox, packager: deb, expand: true}
  - {src: "${STAGE}/completions/timebox.zsh", dst: /usr/share/zsh/site-functions/_timebox, packager: rpm, expand: true}
  - {src: LICENSE, dst: /usr/share/doc/timebox/copyright}
