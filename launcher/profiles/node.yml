# Node.js and the npm registry; needs build
optional: true
build: true
tools: [node, npm, npx, pnpm, yarn]
net: [registry.npmjs.org, registry.yarnpkg.com]
env:
  - NODE_USE_ENV_PROXY=1
  - NODE_EXTRA_CA_CERTS
  - YARN_HTTPS_PROXY=http://127.0.0.1:%{proxy_port}   # Yarn 2 and later ignore https_proxy
  - XDG_RUNTIME_DIR=%{tmpdir}                         # or pnpm 12 shares locks with yours in /tmp
