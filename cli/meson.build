# Fills in a template from table.py. It needs only Python's standard library, as meson does.
generate = [
  find_program('python3'), '-B', files('generate.py'), '@INPUT@',
  'VERSION=' + meson.project_version(),
]
generator_files = files('model.py', 'table.py', 'to_c.py', 'to_manual.py', 'to_shells.py')
from_table = {'command': generate, 'depend_files': generator_files, 'capture': true}

generated = {}
foreach name : ['auditverify.c', 'auditverify.h', 'enclos.c', 'enclos.h', 'keys.h']
  generated += {name: custom_target(input: name + '.in', output: name, kwargs: from_table)}
endforeach

cli = {}
foreach program, headers : {
  'auditverify': [generated['auditverify.h']],
  'enclos': [generated['enclos.h'], generated['keys.h']],
}
  library = static_library(
    program + '_cli', generated[program + '.c'], headers, include_directories: top,
  )
  cli += {program: declare_dependency(link_with: library, sources: headers)}
endforeach
