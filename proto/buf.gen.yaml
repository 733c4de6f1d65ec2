version: v2
plugins:
  - local: protoc-gen-go
    out: ..
    opt: module=github.com/swell-io/swell
