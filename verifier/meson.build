embedded = []
foreach path : ['advisories.yml', 'report/page.css', 'report/page.js']
  name = path.split('/')[-1]
  embedded += custom_target(
    input: path,
    output: name + '.c',
    command: [embed, name.underscorify(), '@INPUT@'],
    capture: true,
  )
endforeach

verifier_needs = [audit, cli['auditverify'], landlock, dependency('jansson', static: static)]
verifier_lib = static_library(
  'verifier',
  'advisories.c', 'confine.c', 'inputs.c', 'request.c',
  'model/checks.c', 'model/commands.c', 'model/omissions.c',
  'model/code.c', 'model/denials.c', 'model/held.c', 'model/hosts.c', 'model/log.c', 'model/model.c',
  'model/quote.c', 'model/range.c', 'model/records.c', 'model/run.c', 'model/values.c',
  'report/activity.c', 'report/codequality.c', 'report/html.c', 'report/intoto.c',
  'report/json.c', 'report/junit.c',
  'report/markdown.c', 'report/report.c', 'report/sarif.c', 'report/text.c',
  embedded,
  dependencies: verifier_needs,
)
verifier = declare_dependency(link_with: verifier_lib, dependencies: verifier_needs)

# glibc warns of each function that would load a library. static.c replaces those that are linked.
executable(
  'auditverify', 'main.c', static ? 'static.c' : [],
  dependencies: verifier,
  link_args: static ? ['-static-pie', '-Wl,--fatal-warnings,--wrap=dlopen'] : [],
  install: true,
)
