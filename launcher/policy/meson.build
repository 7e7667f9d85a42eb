portable_sources += files(
  'approval.c', 'decide.c', 'environment.c', 'install.c', 'load.c', 'network.c', 'overlap.c', 'own_names.c',
  'parse.c', 'policy.c', 'procfs.c', 'request_rule.c', 'rules.c', 'rules_words.c', 'schema.c', 'secrets.c', 'sources.c', 'spell.c',
  'credential.c', 'scripts.c', 'tools.c', 'trusted.c',
  'hidden.c', 'path_pattern.c', 'secret_files.c', 'tree_walk.c',
)
