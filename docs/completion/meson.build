datadir = get_option('datadir')

# Each file serves both programs. bash and fish look for it under the command's name.
foreach name : ['auditverify'] + (get_option('launcher') ? ['enclos'] : [])
  install_data('enclos.bash', rename: name, install_dir: datadir / 'bash-completion/completions')
  install_data(
    'enclos.fish', rename: name + '.fish', install_dir: datadir / 'fish/vendor_completions.d',
  )
endforeach
install_data('enclos.zsh', rename: '_enclos', install_dir: datadir / 'zsh/site-functions')
