# Specs, and a part of the message with which the hub refuses each. Those without one are valid.
# Each is tried in both scopes. A propagation policy that has no selectors is given one.
propagation:
  least: {spec: {}}
  every field:
    spec:
      resourceSelectors:
      - {apiVersion: apps/v1, kind: Deployment, name: web}
      - apiVersion: v1
        kind: Service
        labelSelector:
          matchLabels: {app.kubernetes.io/name: Web_1.x, empty: ""}
          matchExpressions: [{key: tier, operator: NotIn, values: [a, ""]}, {key: a.b/c, operator: DoesNotExist}]
      association: true
      propagateDeps: true
      priority: -5
      dependentOverrides: [images]
      schedulerName: other
      conflictResolution: Overwrite
      activationPreference: Lazy
      preserveResourcesOnDeletion: true
      schedulePriority: {priorityClassSource: KubePriorityClass, priorityClassName: urgent}
      suspension: {dispatching: false, dispatchingOnClusters: {clusterNames: [east]}}
      failover:
        application: {decisionConditions: {tolerationSeconds: 0}, gracePeriodSeconds: 5}
        cluster: {purgeMode: Directly, statePreservation: {rules: [{aliasLabelName: example.io/job, jsonPath: "{.id}"}]}}
      placement:
        clusterAffinities:
        - {affinityName: main, clusterNames: [east], overflowAffinities: [{affinityName: spare, exclude: [west]}]}
        - {affinityName: backup, fieldSelector: {matchExpressions: [{key: zone, operator: In, values: [a]}]}}
        clusterTolerations: [{key: maintenance, operator: Exists}, {key: a, value: b}]
        spreadConstraints: [{spreadByField: region, minGroups: 2}, {maxGroups: 3}, {spreadByLabel: rack}, {spreadByLabel: row}]
        replicaScheduling: {weightPreference: {dynamicWeight: AvailableReplicas}}
        workloadAffinity: {affinity: {groupByLabelKey: a}, antiAffinity: {groupByLabelKey: b}}
  wildcards and exclusions:
    spec:
      resourceSelectors: [{apiVersion: "*", kind: "*", namespace: "team-*"}, {apiVersion: apps/*, kind: "*"}]
      excludedResources: [{kind: Secret}, {name: "*-test", labelSelector: {matchLabels: {a: b}}}]
  empty exclusion: {spec: {excludedResources: [{}]}, refused: at least 1 properties}
  bad label in an exclusion: {spec: {excludedResources: [{labelSelector: {matchLabels: {"a b": c}}}]}, refused: valid label key}
  preemption by name: {spec: {preemption: Always, resourceSelectors: [{apiVersion: v1, kind: Service, name: web}]}}
  failover of an import, which implies propagateDeps:
    spec:
      resourceSelectors: [{apiVersion: multicluster.x-k8s.io/v1alpha1, kind: ServiceImport}]
      failover: {application: {decisionConditions: {}}}
  aggregated overflow:
    spec: {placement: {clusterAffinities: &overflow [{affinityName: a, exclude: [b], overflowAffinities: [{affinityName: b}]}], replicaScheduling: &aggregated {replicaDivisionPreference: Aggregated}}}
  spread by label alone: {spec: {placement: {spreadConstraints: [{spreadByLabel: rack}]}}}
  empty list beside clusterAffinity: {spec: {placement: {clusterAffinity: {}, clusterAffinities: []}}}

  no selectors: {spec: {resourceSelectors: []}, refused: at least 1 items}
  selector without a kind: {spec: {resourceSelectors: [{apiVersion: v1}]}, refused: "kind: Required"}
  preemption without a name: {spec: {preemption: Always}, refused: every selector needs a name}
  bad label key:
    spec: {resourceSelectors: [{apiVersion: v1, kind: Service, labelSelector: {matchLabels: {"a b": c}}}]}
    refused: valid label key
  bad label value:
    spec: {resourceSelectors: [{apiVersion: v1, kind: Service, labelSelector: {matchLabels: {a: "b c"}}}]}
    refused: matchLabels.a in body should match
  unknown operator:
    spec: {resourceSelectors: [{apiVersion: v1, kind: Service, labelSelector: {matchExpressions: [{key: a, operator: Like, values: [b]}]}}]}
    refused: 'Unsupported value: "Like"'
  In without values:
    spec: {resourceSelectors: [{apiVersion: v1, kind: Service, labelSelector: {matchExpressions: [{key: a, operator: In}]}}]}
    refused: In and NotIn need values
  Exists with values:
    spec: {resourceSelectors: [{apiVersion: v1, kind: Service, labelSelector: {matchExpressions: [{key: a, operator: Exists, values: [b]}]}}]}
    refused: take none
  bad key in an expression:
    spec: {resourceSelectors: [{apiVersion: v1, kind: Service, labelSelector: {matchExpressions: [{key: a/b/c, operator: Exists}]}}]}
    refused: key in body should match
  bad value in an expression:
    spec: {resourceSelectors: [{apiVersion: v1, kind: Service, labelSelector: {matchExpressions: [{key: a, operator: In, values: ["*"]}]}}]}
    refused: values[0] in body should match
  bad selector of clusters:
    spec: {placement: {clusterAffinity: {labelSelector: {matchExpressions: [{key: a, operator: In}]}}}}
    refused: In and NotIn need values
  both kinds of suspension:
    spec: {suspension: {dispatching: true, dispatchingOnClusters: {clusterNames: [a]}}}
    refused: dispatching or dispatchingOnClusters
  failover without dependencies: {spec: {failover: {application: {decisionConditions: {}}}}, refused: needs propagateDeps}
  negative toleration:
    spec: {propagateDeps: true, failover: {application: {decisionConditions: {tolerationSeconds: -1}}}}
    refused: greater than or equal to 0
  grace without a graceful purge:
    spec: {propagateDeps: true, failover: {application: {decisionConditions: {}, purgeMode: Never, gracePeriodSeconds: 5}}}
    refused: needs purgeMode Gracefully
  no grace:
    spec: {propagateDeps: true, failover: {application: {decisionConditions: {}, gracePeriodSeconds: 0}}}
    refused: greater than or equal to 1
  bad alias:
    spec: {failover: {cluster: {statePreservation: {rules: [{aliasLabelName: "-a", jsonPath: "{.a}"}]}}}}
    refused: aliasLabelName in body should match
  both kinds of affinity:
    spec: {placement: {clusterAffinity: {}, clusterAffinities: [{affinityName: a}]}}
    refused: clusterAffinity or clusterAffinities
  affinity named twice: {spec: {placement: {clusterAffinities: [{affinityName: a}, {affinityName: a}]}}, refused: must be unique}
  bad affinity name: {spec: {placement: {clusterAffinities: [{affinityName: a b}]}}, refused: affinityName in body should match}
  overflow without division: {spec: {placement: {clusterAffinities: *overflow}}, refused: overflowAffinities need}
  overflow with static weights: {spec: {placement: {clusterAffinities: *overflow, replicaScheduling: {}}}, refused: overflowAffinities need}
  overflow named as its group:
    spec: {placement: {clusterAffinities: [{affinityName: a, exclude: [b], overflowAffinities: [{affinityName: a}]}], replicaScheduling: *aggregated}}
    refused: must be unique
  overflow named twice:
    spec: {placement: {clusterAffinities: [{affinityName: a, exclude: [b], overflowAffinities: [{affinityName: b}, {affinityName: b}]}], replicaScheduling: *aggregated}}
    refused: must be unique
  overflow from nowhere:
    spec: {placement: {clusterAffinities: [{affinityName: a, overflowAffinities: [{affinityName: b}]}], replicaScheduling: *aggregated}}
    refused: clusters of its own
  unknown cluster field:
    spec: {placement: {clusterAffinity: {fieldSelector: {matchExpressions: [{key: rack, operator: In, values: [a]}]}}}}
    refused: 'Unsupported value: "rack"'
  unknown field operator:
    spec: {placement: {clusterAffinity: {fieldSelector: {matchExpressions: [{key: zone, operator: Exists}]}}}}
    refused: 'Unsupported value: "Exists"'
  numeric toleration: {spec: {placement: {clusterTolerations: [{key: a, operator: Gt, value: "1"}]}}, refused: Exists or Equal}
  spread by field and label:
    spec: {placement: {spreadConstraints: [{spreadByField: cluster, spreadByLabel: a}]}}
    refused: spreadByField or spreadByLabel
  negative groups: {spec: {placement: {spreadConstraints: [{minGroups: -1}]}}, refused: greater than or equal to 0}
  most below fewest: {spec: {placement: {spreadConstraints: [{minGroups: 3, maxGroups: 2}]}}, refused: below minGroups}
  cluster spread twice, once by default:
    spec: {placement: {spreadConstraints: [{spreadByField: cluster}, {maxGroups: 2}]}}
    refused: may appear once
  region without cluster: {spec: {placement: {spreadConstraints: [{spreadByField: region}]}}, refused: by cluster too}
  one key for both workload affinities:
    spec: {placement: {workloadAffinity: {affinity: {groupByLabelKey: a}, antiAffinity: {groupByLabelKey: a}}}}
    refused: different label keys
  bad workload key:
    spec: {placement: {workloadAffinity: {affinity: {groupByLabelKey: ""}}}}
    refused: groupByLabelKey in body should match

override:
  least: {spec: {}}
  older spelling: {spec: {targetCluster: {clusterNames: [a]}, overriders: &patch {plaintext: [{path: /spec/replicas, operator: replace, value: 2}]}}}
  every overrider:
    spec:
      overriders: {}
      overrideRules:
      - targetCluster: {labelSelector: {matchLabels: {env: prod}}}
        overriders:
          <<: *patch
          imageOverrider: [{predicate: {path: /spec/image}, component: Tag, operator: replace, value: v2}]
          commandOverrider: [{containerName: app, operator: add, value: [-v]}]
          argsOverrider: [{containerName: app, operator: remove, value: [-q]}]
          labelsOverrider: [{operator: add, value: {a: b}}]
          annotationsOverrider: [{operator: add, value: {Example.io/note: any text at all}}]
          fieldOverrider: [{fieldPath: /data/a, yaml: [{subPath: /b, operator: add, value: {c: [1]}}, {subPath: /d, operator: remove}]}]

  wildcards and exclusions: {spec: {resourceSelectors: [{apiVersion: "*", kind: "*"}], excludedResources: [{kind: Secret}]}}
  rules and a target: {spec: {targetCluster: {}, overrideRules: [{overriders: {}}]}, refused: overrideRules or targetCluster}
  rules and overriders: {spec: {overriders: *patch, overrideRules: [{overriders: {}}]}, refused: overrideRules or overriders}
  bad selector:
    spec: {resourceSelectors: [{apiVersion: v1, kind: Service, labelSelector: {matchLabels: {"a b": c}}}]}
    refused: valid label key
  bad label: {spec: {overrideRules: [{overriders: {labelsOverrider: [{operator: add, value: {a: b c}}]}}]}, refused: should match}
  bad annotation: {spec: {overrideRules: [{overriders: {annotationsOverrider: [{operator: add, value: {a b: c}}]}}]}, refused: valid annotation key}
  bad pointer:
    spec: {overrideRules: [{overriders: {imageOverrider: [{predicate: {path: spec}, component: Tag, operator: remove}]}}]}
    refused: path in body should match
  field without patches: {spec: {overrideRules: [{overriders: {fieldOverrider: [{fieldPath: /a}]}}]}, refused: exactly one of}
  add without a value:
    spec: {overrideRules: [{overriders: {fieldOverrider: [{fieldPath: /a, json: [{subPath: /b, operator: add}]}]}}]}
    refused: anyOf
  remove with a value:
    spec: {overrideRules: [{overriders: {fieldOverrider: [{fieldPath: /a, json: [{subPath: /b, operator: remove, value: 1}]}]}}]}
    refused: anyOf
