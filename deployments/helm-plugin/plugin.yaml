# A post-renderer for Helm 4, which takes only plugins. It needs swell on the path. See docs/gitops.md.
apiVersion: v1
type: postrenderer/v1
name: swell-wrap
version: 0.2.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: swell
      args: [wrap]
