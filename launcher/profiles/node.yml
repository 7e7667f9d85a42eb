# Node.js and the npm registry; needs build
optional: true
build: true
tools: [node, npm, npx, pnpm, yarn]
net: [registry.npmjs.org, registry.yarnpkg.com]
env: [NODE_USE_ENV_PROXY=1, NODE_EXTRA_CA_CERTS]
