# docs/pull.md explains these values.

# The file that `swell join --pull` wrote: --set-file joinFile=edge.join
joinFile: ""
# Or the name of a Secret that has it under the key "join".
joinSecret: ""

# `make image PUSH=REPOSITORY:TAG` builds it, and pushes it to a registry of yours.
image: swell:0.2.0
imagePullSecrets: []

# The only namespaces that the agent may read and write. They must exist. If empty, it may write anything.
namespaces: []

# Such as --concurrent-work-syncs=10 or --proxy-url=http://proxy.example.com:3128.
extraArgs: []
extraEnv: []
resources:
  requests: {cpu: 20m, memory: 64Mi}
priorityClassName: ""
nodeSelector: {}
tolerations: []
