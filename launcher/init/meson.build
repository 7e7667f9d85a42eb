portable_sources += files(
  'ci_job.c', 'file_edit.c', 'hook.c', 'policy_lines.c', 'terms.c', 'test_command.c', 'yaml_list.c',
)
foreach name, file : {
  'github_job': 'enclos.yml', 'github_trigger': 'enclos-request.yml', 'pre_push_hook': 'pre-push',
}
  portable_sources += custom_target(
    input: 'templates' / file,
    output: name + '.c',
    command: [embed, name, '@INPUT@'],
    capture: true,
  )
endforeach
