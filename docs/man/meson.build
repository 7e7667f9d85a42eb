foreach page : ['enclos.1', 'auditverify.1', 'enclos-policy.5']
  install_man(
    configure_file(
      input: page + '.in', output: page, configuration: {'VERSION': meson.project_version()},
    ),
  )
endforeach
