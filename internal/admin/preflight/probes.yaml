# Each is the spec of a workload that starts no pod, whatever controllers run, and yet gets a status from its own.
- {group: apps, kind: Deployment, resource: deployments, spec: {replicas: 0, paused: true, selector: &selector {matchLabels: &labels {swell.io/probe: "1"}},
   template: &template {metadata: {labels: *labels}, spec: {containers: &containers [{name: none, image: none.invalid/none}]}}}}
- {group: apps, kind: ReplicaSet, resource: replicasets, spec: {replicas: 0, selector: {matchLabels: &own {swell.io/probe: "2"}},
   template: {metadata: {labels: *own}, spec: {containers: *containers}}}}
- {group: apps, kind: StatefulSet, resource: statefulsets, spec: {replicas: 0, serviceName: none, selector: *selector, template: *template}}
- group: apps
  kind: DaemonSet
  resource: daemonsets
  spec:
    selector: *selector
    template:
      metadata: {labels: *labels}
      spec:
        containers: *containers
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
              - matchExpressions: [{key: swell.io/probe, operator: Exists}, {key: swell.io/probe, operator: DoesNotExist}]
- {group: batch, kind: Job, resource: jobs, spec: {suspend: true, parallelism: 0, template: {spec: {restartPolicy: Never, containers: *containers}}}}
