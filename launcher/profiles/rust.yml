# Rust and crates.io; needs build
optional: true
build: true
tools: [cargo, rustc, cc]    # cc links
net: [index.crates.io, static.crates.io]
env: [RUSTUP_TOOLCHAIN]
