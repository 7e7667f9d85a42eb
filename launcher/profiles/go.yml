# Go and its module proxy; needs build
optional: true
build: true
tools: [go, gofmt]
net: [proxy.golang.org, sum.golang.org]
