protobuf_c = dependency('libprotobuf-c', static: static)

schema = custom_target(
  input: 'enclog.proto',
  output: ['enclog.pb-c.c', 'enclog.pb-c.h'],
  command: [
    find_program('protoc-c', 'protoc'),
    '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@',
  ],
)

# Generated code is not held to the project's warnings.
proto_lib = static_library('proto', schema, dependencies: protobuf_c, c_args: '-w')
proto = declare_dependency(link_with: proto_lib, sources: schema[1], dependencies: protobuf_c)

install_data('enclog.proto')
