# Java, Gradle and its plugin portal; needs build
optional: true
profiles: [java]
tools: [gradle]
net: [plugins.gradle.org, plugins-artifacts.gradle.org, services.gradle.org]
