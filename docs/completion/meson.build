datadir = get_option('datadir')

# Each script serves both programs. bash and fish look for it under the command's name.
scripts = [['zsh', '_enclos', 'zsh/site-functions']]
foreach name : ['auditverify'] + (get_option('launcher') ? ['enclos'] : [])
  scripts += [
    ['bash', name, 'bash-completion/completions'],
    ['fish', name + '.fish', 'fish/vendor_completions.d'],
  ]
endforeach
foreach script : scripts
  custom_target(
    script[1] + '-completion',
    input: 'enclos.@0@.in'.format(script[0]), output: script[1], kwargs: from_table,
    install: true, install_dir: datadir / script[2],
  )
endforeach
