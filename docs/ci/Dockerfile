# An image for the CI jobs, to be built in build/dist. See ../guides/maintainers.md.
# Any base will do that has a shell, and git in /usr/bin or /usr/local/bin.
FROM debian:12-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates git \
    && rm -rf /var/lib/apt/lists/*
COPY --chmod=755 auditverify-*-linux-x86_64 /usr/local/bin/auditverify
