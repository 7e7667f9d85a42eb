foreach page : ['auditverify.1'] + (get_option('launcher') ? ['enclos.1', 'enclos-policy.5'] : [])
  install_man(
    configure_file(
      input: page + '.in', output: page, configuration: {'VERSION': meson.project_version()},
    ),
  )
endforeach
