# Java, Maven and Maven Central; needs build
optional: true
build: true
tools: [java, javac, mvn]
net: [repo.maven.apache.org, repo1.maven.org]
env:
  # Java ignores HOME, TMPDIR and https_proxy. Maven 3.9 ignores even Java's proxy unless told.
  - >-
    JAVA_TOOL_OPTIONS=-Duser.home="%{home}" -Djava.io.tmpdir="%{tmpdir}" -XX:-UsePerfData
    -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=%{proxy_port}
    -Daether.connector.http.useSystemProperties=true
