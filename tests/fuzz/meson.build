# run.sh makes the build that has libFuzzer. In any other, the targets replay the corpus as tests.
has_libfuzzer = '-fsanitize=fuzzer-no-link' in get_option('c_args')

sample = []
foreach name, file : {'log': 'run.enclog', 'signers': 'allowed_signers'}
  sample += custom_target(
    input: '../samples/format-1' / file,
    output: f'sample_@name@.h',
    command: ['sh', '-c', 'od -An -v -tu1 "$0" | sed "s/[0-9][0-9]*/&,/g"', '@INPUT@'],
    capture: true,
  )
endforeach

fuzz_entry = static_library(
  'fuzz_entry', 'fuzz.c', has_libfuzzer ? [] : 'replay.c', dependencies: verifier,
)
fuzz_reports = static_library('fuzz_reports', 'reports.c', dependencies: verifier)

foreach name, more : {
  'hello': [], 'log': sample, 'pins': [], 'policy': [], 'proxy': [], 'records': 'forge.c',
  'request': [], 'requirements': [], 'signature': [], 'signers': [], 'text': [],
}
  target = executable(
    'fuzz_' + name, name + '.c', more,
    link_whole: fuzz_entry,
    link_with: fuzz_reports,
    link_args: has_libfuzzer ? '-fsanitize=fuzzer' : [],
    dependencies: [launcher, verifier],
  )
  if not has_libfuzzer
    test('fuzz_' + name, target, args: meson.current_source_dir() / 'corpus' / name, timeout: 120)
  endif
endforeach
