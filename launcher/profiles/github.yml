# git over HTTPS and gh, with the token in GH_TOKEN or GITHUB_TOKEN
optional: true
tools: gh
credentials:
  GH_TOKEN: &hosts [github.com, api.github.com, uploads.github.com]
  GITHUB_TOKEN: *hosts
net:
  - codeload.github.com                     # archives
  - objects.githubusercontent.com           # these two serve the files of releases
  - release-assets.githubusercontent.com
env: [GH_NO_UPDATE_NOTIFIER=1, GH_TELEMETRY=0]
