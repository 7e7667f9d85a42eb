profiles_sources = files('profiles.c')
foreach name : [
  'claude', 'codex', 'gemini', 'opencode', 'c', 'go', 'gradle', 'java', 'node', 'python', 'rust',
  'github', 'gitlab',
]
  profiles_sources += custom_target(
    input: name + '.yml',
    output: name + '_profile.c',
    command: [embed, name + '_profile', '@INPUT@'],
    capture: true,
  )
endforeach
