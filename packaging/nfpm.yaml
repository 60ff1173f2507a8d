name: intact
arch: ${ARCH}
version: ${VERSION}
version_schema: none
section: database
maintainer: The intact authors
description: Moves tables between databases, streams, APIs and files, exactly
license: Apache-2.0
recommends: [ca-certificates]
contents:
  - {src: "dist/linux_${ARCH}/intact", dst: /usr/bin/intact, expand: true}
  - {src: dist/share/completions/intact.bash, dst: /usr/share/bash-completion/completions/intact}
  - {src: dist/share/completions/intact.zsh, dst: /usr/share/zsh/vendor-completions/_intact}
  - {src: dist/share/completions/intact.fish, dst: /usr/share/fish/vendor_completions.d/intact.fish}
  - {src: dist/share/manifest.schema.json, dst: /usr/share/intact/manifest.schema.json}
  - {src: LICENSE, dst: /usr/share/doc/intact/copyright}
  - {src: README.md, dst: /usr/share/doc/intact/README.md}
  - {src: dist/share/docs, dst: /usr/share/doc/intact/docs, type: tree}
  - {src: dist/share/examples, dst: /usr/share/doc/intact/examples, type: tree}
