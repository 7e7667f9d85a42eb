# Java, Maven, Gradle and Maven Central; needs build
optional: true
build: true
tools: [java, javac, mvn, gradle]
net: [repo.maven.apache.org, repo1.maven.org, plugins.gradle.org]
env:
  - >-
    JAVA_TOOL_OPTIONS=-Duser.home="%{home}" -Djava.io.tmpdir="%{tmpdir}" -XX:-UsePerfData
    -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=%{proxy_port}
