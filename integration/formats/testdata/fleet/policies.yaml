# The policies of a release's sample. recordRelease creates them before the templates.
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: v1
kind: Namespace
metadata: {name: bulk}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {namespace: shop, name: storefront}
spec:
  priority: 10
  propagateDeps: true
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment, labelSelector: {matchLabels: {tier: front}}}
    - {apiVersion: v1, kind: Service}
    - {apiVersion: batch/v1, kind: Job}
    - {apiVersion: example.com/v1, kind: Widget}
  placement:
    clusterAffinities:
      - {affinityName: production, labelSelector: {matchLabels: {env: prod}}}
    replicaScheduling:
      replicaSchedulingType: Divided
      replicaDivisionPreference: Weighted
      weightPreference:
        staticWeightList:
          - {targetCluster: {clusterNames: [east]}, weight: 2}
          - {targetCluster: {clusterNames: [west]}, weight: 1}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {namespace: shop, name: in-east}
spec:
  propagateDeps: true
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment}
    - {apiVersion: apps/v1, kind: StatefulSet}
    - {apiVersion: v1, kind: ConfigMap, labelSelector: {matchLabels: {policy: in-east}}}
  placement: {clusterAffinity: {clusterNames: [east]}}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {namespace: shop, name: preserve}
spec:
  preserveResourcesOnDeletion: true
  resourceSelectors: [{apiVersion: v1, kind: ConfigMap, labelSelector: {matchLabels: {policy: preserve}}}]
  placement: {clusterAffinity: {clusterNames: [east]}}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {namespace: shop, name: suspend}
spec:
  suspension: {dispatching: true}
  resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: suspended}]
  placement: {clusterAffinity: {clusterNames: [east]}}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {namespace: shop, name: nowhere}
spec:
  resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: unplaced}]
  placement: {clusterAffinity: {clusterNames: [north]}}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {namespace: shop, name: needs-override}
spec:
  dependentOverrides: [absent]
  resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: pending}]
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {namespace: bulk, name: all}
spec:
  resourceSelectors: [{apiVersion: v1, kind: ConfigMap}]
  placement: {clusterAffinity: {clusterNames: [east, west]}}
---
apiVersion: policy.karmada.io/v1alpha1
kind: ClusterPropagationPolicy
metadata: {name: shop-roles}
spec:
  resourceSelectors: [{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, name: shop-viewer}]
---
apiVersion: policy.karmada.io/v1alpha1
kind: OverridePolicy
metadata: {namespace: shop, name: registries}
spec:
  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]
  overrideRules:
    - targetCluster: {clusterNames: [west]}
      overriders:
        imageOverrider: [{component: Registry, operator: replace, value: west.example.com}]
---
# Its value stays out of the log, since it is for a Secret.
apiVersion: policy.karmada.io/v1alpha1
kind: OverridePolicy
metadata: {namespace: shop, name: west-key}
spec:
  resourceSelectors: [{apiVersion: v1, kind: Secret, name: web-key}]
  overrideRules:
    - targetCluster: {clusterNames: [west]}
      overriders:
        plaintext: [{path: /data/API_KEY, operator: replace, value: d2VzdA==}]
---
apiVersion: policy.karmada.io/v1alpha1
kind: OverridePolicy
metadata: {namespace: shop, name: broken}
spec:
  resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: failing}]
  overrideRules:
    - overriders:
        plaintext: [{path: /no/such/field, operator: replace, value: x}]
---
apiVersion: policy.karmada.io/v1alpha1
kind: ClusterOverridePolicy
metadata: {name: sides}
spec:
  resourceSelectors: [{apiVersion: v1, kind: Service}]
  overrideRules:
    - targetCluster: {clusterNames: [east]}
      overriders:
        labelsOverrider: [{operator: add, value: {side: east}}]
