foreach page : ['auditverify.1'] + (get_option('launcher') ? ['enclos.1', 'enclos-policy.5'] : [])
  custom_target(
    input: page + '.in', output: page, kwargs: from_table,
    install: true, install_dir: get_option('mandir') / 'man' + page.split('.')[-1],
  )
endforeach
