# Rust and crates.io; needs build
optional: true
build: true
tools: [cargo, rustc]
net: [index.crates.io, static.crates.io]
