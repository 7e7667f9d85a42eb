ported_sources += files(
  'child.c', 'examine.c', 'features.c', 'fixture.c', 'host.c', 'probe.c', 'prober.c', 'records.c',
  'report.c', 'round.c', 'scene.c', 'try_code.c', 'try_files.c', 'try_kernel.c', 'try_network.c',
  'try_processes.c', 'worker.c',
)
